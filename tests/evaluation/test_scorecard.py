"""Each kind of target's scores agree with scikit-learn or a case on paper, and so do their intervals."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from phytolab.data.changes import CHANGES
from phytolab.data.target import Amount, Tags, Targets
from phytolab.evaluation.headline import headline
from phytolab.evaluation.metrics import score
from phytolab.evaluation.robustness import under_changes
from phytolab.evaluation.scorecard import Scorecard
from phytolab.runs import Run, targets_of


def reference(table, targets):
    """By target and score, from scikit-learn and the textbook's formula."""
    _, severity, _, tags = targets
    known = {each.name: table[table[each.truth_column] != ""] for each in targets}
    labels = known["stress"]["true_stress"], known["stress"]["predicted_stress"]
    grades = [
        known["severity"][f"{what}_severity"].map(severity.classes.index) for what in ("true", "predicted")
    ]
    x, y = known["area"]["true_area"].astype(float), known["area"]["predicted_area"]
    present = np.array(
        [[tag in cell.split(";") for tag in tags.classes] for cell in known["tags"]["true_tags"]]
    )
    called, chances = (
        known["tags"][[f"{what}_{tag}" for tag in tags.classes]] for what in ("predicted", "p")
    )
    return {
        ("stress", "balanced_accuracy"): metrics.balanced_accuracy_score(*labels),
        ("severity", "kappa"): metrics.cohen_kappa_score(*grades, weights="quadratic", labels=range(4)),
        ("severity", "mean_error"): np.mean(np.abs(grades[0] - grades[1])),
        ("area", "concordance"): 2
        * np.cov(x, y, ddof=0)[0, 1]
        / (np.var(x) + np.var(y) + (x - y).mean() ** 2),
        ("area", "mean_error"): np.mean(np.abs(x - y)),
        ("tags", "macro_f1"): metrics.f1_score(present, called, average="macro"),
        ("tags", "macro_average_precision"): metrics.average_precision_score(present, chances),
    }


@pytest.mark.parametrize("seed", range(3))
def test_scores_agree_with_scikit_learn_on_the_photos_whose_truth_is_known(all_kinds, answered, seed):
    table = answered(150, seed)
    scores, expected = Scorecard.from_table(table, all_kinds).scores, reference(table, all_kinds)
    found = scores["targets"]

    assert {(name, key): found[name][key] for name, key in expected} == pytest.approx(expected)
    assert scores["score"] == pytest.approx(
        np.mean([expected[name, own["leading"]] for name, own in found.items()])
    )
    rows, grade = table[table["true_severity"] != ""], all_kinds.each[1]
    truth, answers = (rows[f"{what}_severity"].map(grade.classes.index) for what in ("true", "predicted"))
    assert found["severity"]["photos"] == len(rows) < 150
    assert found["severity"]["confusion"] == metrics.confusion_matrix(truth, answers).tolist()
    assert found["severity"]["accuracy"] == pytest.approx(metrics.accuracy_score(truth, answers))
    assert found["severity"]["within_one"] == pytest.approx(np.mean(abs(truth - answers) <= 1))


def test_a_label_among_other_targets_scores_as_it_does_alone(all_kinds, answered):
    table, label = answered(150).query("true_stress != ''"), all_kinds.each[0]
    alone = score(
        table["true_stress"].map(label.classes.index), table[label.probability_columns], label.classes
    )
    found = Scorecard.from_table(table, all_kinds).scores["targets"]["stress"]

    assert found["confusion"] == alone.pop("confusion")
    assert found["per_class"] == {name: pytest.approx(row) for name, row in alone.pop("per_class").items()}
    assert {key: found[key] for key in alone} == pytest.approx(alone)


def test_intervals_agree_with_scoring_each_resample_of_the_groups_afresh(all_kinds, answered):
    table, random = answered(450), np.random.default_rng(1)
    members = list(table.groupby("group").indices.values())
    draws = (np.concatenate([members[n] for n in random.integers(150, size=150)]) for _ in range(80))
    resampled = pd.DataFrame([reference(table.iloc[rows], all_kinds) for rows in draws])
    card = Scorecard.from_table(table, all_kinds)
    found = json.loads(json.dumps(card.metrics, allow_nan=False))

    for (name, key), values in resampled.items():
        low, high = found["targets"][name]["intervals"][key]
        assert high - low == pytest.approx(2 * 1.96 * values.std(), rel=0.25), key
        assert (low + high) / 2 == pytest.approx(values.mean(), abs=0.5 * values.std()), key
    spread = resampled[[(name, own["leading"]) for name, own in found["targets"].items()]].mean(axis=1).std()
    assert np.diff(found["intervals"]["score"]) == pytest.approx(2 * 1.96 * spread, rel=0.25)
    by_group = pd.Series(card.contributions).groupby(card.groups).mean()
    assert (by_group.mean(), by_group.sem()) == (pytest.approx(card.score), pytest.approx(spread, rel=0.25))


def test_an_amount_on_paper():
    # Means 2 and 3, variances 2/3 and 2, covariance 1: the concordance is 2 / (2/3 + 2 + 1).
    table = {
        "true_a": ["1", "2", "3", ""],
        "predicted_a": [2, 2, 5, 9],
        "low_a": [1, 1, 4, 0],
        "high_a": [3, 3, 9, 9],
    }
    scores = Scorecard.from_table(table, Targets((Amount((), "a"),))).scores
    expected = {"concordance": 6 / 11, "bias": 1, "mean_error": 1, "coverage": 2 / 3, "interval_width": 3}

    assert {key: scores["targets"]["a"][key] for key in expected} == pytest.approx(expected)
    assert headline(scores, "on 3 photos") == "Lin's concordance 0.545 for a on 3 photos. Mean error 1.00."


def test_tags_on_paper():
    table = {
        "true_t": ["a", "a;b", "b", "healthy", "healthy", "a"],
        "predicted_a": [1, 1, 1, 0, 0, 1],
        "predicted_b": [0, 0, 0, 1, 0, 0],
        "p_a": [0.9, 0.8, 0.85, 0.1, 0.1, 0.6],
        "p_b": [0.1, 0.4, 0.3, 0.7, 0.1, 0.1],
    }
    (tags,) = Scorecard.from_table(table, Targets((Tags(("a", "b"), "t", {"b": "Blight"}),))).each

    assert tags.scores["per_class"]["a"] == pytest.approx(
        {
            "f1": 6 / 7,
            "precision": 3 / 4,
            "recall": 1,
            "average_precision": (1 + 2 / 3 + 3 / 4) / 3,
            "support": 3,
        }
    )
    assert tags.scores["accuracy"] == 0.5
    assert tags.scores["confusion"] == [[3, 0, 0], [1, 0, 1], [0, 1, 1]]
    assert tags.most_confused(1) == [("Blight", "a", 1)]


@pytest.mark.filterwarnings("error")
def test_a_target_with_no_known_truth_has_no_scores_and_no_part_in_the_mean(all_kinds, answered):
    table = answered(60)
    whole = Scorecard.from_table(table, all_kinds).scores["targets"]
    for target in all_kinds:
        found = Scorecard.from_table(table.assign(**{target.truth_column: ""}), all_kinds).metrics
        own = found["targets"][target.name]

        assert (own["photos"], own[own["leading"]], own["intervals"][own["leading"]]) == (0, None, None)
        others = [each[each["leading"]] for name, each in whole.items() if name != target.name]
        assert found["score"] == pytest.approx(np.mean(others))
        assert f"{target.name}: no known truth" in headline(found)


def test_a_change_is_scored_against_the_same_photos_unchanged(all_kinds, answered):
    table = answered(90).assign(change="")
    spoiled = table[:45].assign(change=(change := next(iter(CHANGES))), predicted_area=0.0)
    found = under_changes(pd.concat([table, spoiled]), all_kinds)[change]["targets"]

    assert found["area"]["unchanged_score"] == pytest.approx(
        reference(table[:45], all_kinds)["area", "concordance"]
    )
    assert found["area"]["score"] == pytest.approx(0)
    assert found["tags"]["score"] == found["tags"]["unchanged_score"]


def test_a_table_scores_alike_once_it_has_been_stored(all_kinds, answered, tmp_path):
    table, run = answered(60), Run(tmp_path)
    run.write_table("predictions", table)
    scores = Scorecard.from_table(table, all_kinds).scores

    assert targets_of(scores) == all_kinds
    assert Scorecard.from_table(run.predictions, all_kinds).score == pytest.approx(scores["score"])


def test_scoring_needs_neither_scipy_nor_torch():
    code = "import sys, phytolab.evaluation.scorecard, phytolab.evaluation.display; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout

    assert not {"scipy", "torch", "sklearn"} & set(loaded.split())
