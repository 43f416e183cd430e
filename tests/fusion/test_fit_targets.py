"""`phytolab fit` on a label, a grade, an amount and tags at once."""

import numpy as np
import pandas as pd
import pytest

from phytolab.data.target import Amount, Tags, Targets
from phytolab.evaluation.answers import Answers
from phytolab.fusion.blend.blending import fit_shares
from phytolab.fusion.blend.frozen import FEATURES
from phytolab.fusion.blend.members import Members
from phytolab.runs import Run


@pytest.fixture(scope="module")
def fit_trial(phytolab, tiny_fit, trial, tmp_path_factory):
    def fit(table):
        folder = tmp_path_factory.mktemp("targets")
        table = table.drop(columns=table.filter(like="true_").columns).assign(fold=table.index % 5)
        table.to_csv(folder / "scores.csv", index=False)
        root, _, *roles = trial.keys()
        phytolab(
            "fit", *tiny_fit, root, f"data.labels={folder}/scores.csv", *roles, f"output_dir={folder}/run"
        )
        return Run(folder / "run")

    return fit


@pytest.fixture(scope="module")
def run(fit_trial, trial):
    return fit_trial(trial.table)


def test_every_target_is_learned_and_an_empty_cell_leaves_only_its_own_target(run, trial):
    scores = run.metrics["targets"]
    assert len(run.predictions) == len(trial.table)
    assert {name: own["photos"] for name, own in scores.items()} == {
        target.name: (trial.table[target.truth_column] != "").sum() for target in trial.targets
    }
    assert scores["stress"]["accuracy"] > scores["stress"]["baseline_accuracy"] + 0.1
    assert scores["severity"]["kappa"] > 0.4
    assert scores["percent"]["concordance"] > 0.4
    assert 0.8 < scores["percent"]["coverage"] <= 1
    assert scores["tags"]["macro_f1"] > 0.7


def test_the_final_model_answers_in_the_users_unit(phytolab, run, trial, tmp_path):
    phytolab("predict", run.folder, trial.root, "--out", tmp_path / "p.csv")
    final = pd.read_csv(tmp_path / "p.csv").sort_values("path")["predicted_percent"].to_numpy()
    error = np.nanmean(np.abs(final - pd.to_numeric(trial.table["percent"])))
    assert error < run.metrics["targets"]["percent"]["mean_error"]


@pytest.mark.slow
def test_other_truths_in_a_fold_move_none_of_its_answers(fit_trial, run, trial):
    table, held_out = trial.table.copy(), trial.table.index % 5 == 2
    for column in ("stress", "severity", "mosaic", "powdery_mildew"):
        table.loc[held_out, column] = np.roll(table[column][held_out], 1)
    table.loc[held_out, "percent"] = "9000"
    true, wrong = (
        each.predictions.filter(regex="^(predicted|p|low|high)_|verdict") for each in (run, fit_trial(table))
    )
    pd.testing.assert_frame_equal(wrong[held_out], true[held_out], check_exact=True)
    assert not wrong[~held_out].equals(true[~held_out])


@pytest.mark.parametrize("unit", [1e-3, 1, 1e4])
def test_each_target_has_the_weights_that_suit_it(unit):
    """Least squares gives the amount's. Only the second member knows the tag."""
    random = np.random.default_rng(0)
    amount, tag = random.normal(5, 1, 4000), random.random(4000) < 0.5
    guesses = amount + random.normal(0, [[0.2], [0.4]], (2, 4000))
    logits = np.stack([unit * guesses, random.normal(0, 1, (2, 4000)) + np.outer([0, 1], 2 * tag - 1)], -1)
    answers = Answers(pd.DataFrame(), np.column_stack([unit * amount, tag]), logits, np.zeros(4000))
    shares = fit_shares(answers, Targets((Amount((), "area"), Tags(("rust",), "tags"))))
    np.testing.assert_allclose(shares[:, 0], np.linalg.lstsq(guesses.T, amount)[0], atol=0.01)
    np.testing.assert_allclose(shares[:, 1], [0, 2], atol=0.15)


def test_many_healthy_plants_count_fully_in_the_ridge_of_an_amount(shelved):
    """The features tell nothing, so the best answer is the mean."""
    random, numbers = np.random.default_rng(0), np.arange(200)
    areas = np.where(numbers < 150, 0, random.uniform(20, 60, 200))
    frozen = shelved(FEATURES, features := random.normal(size=(200, 4)).astype(np.float32))
    rows = pd.DataFrame({"true_area": areas.astype(str), "change": ""})
    rows = rows.assign(variant=numbers, photo=numbers, group=numbers)
    members = Members(rows, frozen, Targets((Amount((), "area"),)), None, class_balance=0.5)
    (ridge,) = members.ridges(np.ones(200, bool))
    assert ridge.scores(features).mean() == pytest.approx(areas.mean(), rel=0.01)
