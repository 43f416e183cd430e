import json
import math
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phytolab.config.command import Axis, Bounds
from phytolab.evaluation.sweeps.configurations import pool
from phytolab.jobs.search.proposals import dimension, propose
from phytolab.jobs.search.trials import Scores, Trial, Trials
from phytolab.runs import Run, find_runs

PHOTOS = Path(__file__).parents[1] / "stored" / "0.3.0" / "photos"
SMALL = "data.size=32", "data.batch_size=2", "split.folds=2", "split.validation=0.4", "augment=none"
RATES = "optimizer.lr=interval(1e-4,1e-1)"
SEARCH = "trainer.max_epochs=6", "search.trials=4", "search.startup=2", "search.prune=1", RATES, "fold=0,1"


@pytest.fixture(scope="module")
def search(phytolab, tiny):
    def command(folder, *overrides, fails=False):
        where = f"data.root={PHOTOS}", f"output_dir={folder}"
        return phytolab("train", "search=optuna", *tiny, *SMALL, *where, *overrides, fails=fails).output

    return command


@pytest.fixture(scope="module")
def searched(search, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "search"
    return folder, search(folder, *SEARCH)


def trials(folder):
    return json.loads((folder / "search.json").read_text())["trials"]


def runs_of(folder, trial):
    return [run for run in find_runs([folder]) if run.status["search"]["trial"] == trial["number"]]


def test_the_summary_ranks_the_finished_trials_on_all_folds_and_lists_the_pruned(searched):
    folder, output = searched
    summary = pd.read_csv(folder / "summary.csv")
    ranked = summary[summary["state"] == "done"].set_index("optimizer.lr")
    done = [trial for trial in trials(folder) if trial["state"] == "done"]
    assert 2 <= len(done) == len(ranked) == 4 - (summary["state"] == "pruned").sum() < 4
    assert set(ranked["ranking"]) == {"photos, grouped protocol, folds 0, 1"}
    for trial in done:
        answers = pd.concat(run.validation for run in runs_of(folder, trial))
        right = (answers["label"] == answers["predicted"]).mean()
        assert Trial(**trial).mean("accuracy") == pytest.approx(right)
        assert ranked["val_accuracy"][float(trial["point"]["optimizer.lr"])] == pytest.approx(right)
    assert "held-out" not in output.partition("4 trials")[0].lower()
    assert "Optuna" in (folder / "summary.html").read_text(encoding="utf-8")


def test_a_pruned_trial_is_spared_its_other_epochs_and_folds(searched):
    folder, _ = searched
    for trial in trials(folder):
        epochs = sum(len(run.history) for run in runs_of(folder, trial) if run.history is not None)
        assert epochs == (12 if trial["state"] == "done" else 6 if trial["scores"] else 3)


@pytest.mark.slow
def test_a_fusion_that_is_behind_after_a_fold_is_spared_the_next_and_not_ranked(
    phytolab, tmp_path, no_summary
):
    fusion = "features=colour", "data.size=32", "classifier.C=50", "classifier.gamma=interval(1e-2,1e3)"
    search = "search=optuna", "search.trials=3", "search.startup=1", "search.prune=1", "fold=0,1"
    where = f"data.root={PHOTOS}", "split.validation=0.4", "logger=csv", f"output_dir={tmp_path}"
    phytolab("fuse", *fusion, *search, *where)
    pruned = [trial for trial in trials(tmp_path) if trial["state"] == "pruned"]
    configurations, left_out = pool(find_runs([tmp_path]))
    assert len(left_out) == len(pruned) == 3 - len(configurations) > 0
    for trial in pruned:
        assert trial["scores"][0]["balanced_accuracy"] < trials(tmp_path)[0]["scores"][0]["balanced_accuracy"]
        assert [run.checkpoint.exists() for run in runs_of(tmp_path, trial)] == [True, False]
    elsewhere = Run(shutil.copytree(runs_of(tmp_path, pruned[0])[0].folder, tmp_path / "other" / "run"))
    assert [elsewhere] in [[each.run for each in found.results] for found in pool(find_runs([tmp_path]))[0]]


@pytest.mark.slow
def test_a_stopped_search_goes_on_as_an_undisturbed_one_whatever_the_held_out_scores(
    search, searched, tmp_path, monkeypatch, no_summary
):
    write, written = Run.write_metrics, []

    def perverse(run, metrics):
        written.append(run)
        if len(written) == 7:
            raise KeyboardInterrupt
        write(run, metrics | dict.fromkeys(["accuracy", "balanced_accuracy", "macro_f1"], len(written) / 99))

    monkeypatch.setattr(Run, "write_metrics", perverse)
    with pytest.raises((KeyboardInterrupt, SystemExit)):
        search(tmp_path, *SEARCH, "search.trials=2")
    assert trials(tmp_path)[-1]["state"] == "running"
    search(tmp_path, *SEARCH, "search.trials=3")
    assert trials(tmp_path) == trials(searched[0])[:3]


@pytest.mark.slow
def test_other_settings_or_photos_do_not_continue_a_search(search, tmp_path, no_summary):
    photos = shutil.copytree(PHOTOS, tmp_path / "photos")
    command = tmp_path / "out", f"data.root={photos}", "search.trials=1", "trainer.max_epochs=1", RATES
    search(*command)
    for change in ("seed=1", "fold=0,1", "optimizer.lr=interval(0.1,1)"):
        assert "other settings" in search(*command, change, fails=True)
    next(photos.rglob("*.*")).unlink()
    assert "photos have changed" in search(*command, fails=True)


@pytest.mark.slow
def test_a_search_goes_past_a_failed_trial_and_ends_with_its_space(
    search, tmp_path, no_summary, offline_runs
):
    output = search(tmp_path, "optimizer.lr=-1,0.01", "trainer.max_epochs=1", "logger=wandb")
    assert "2 trials: 1 done, 0 pruned, 1 failed" in output
    [logged] = offline_runs(tmp_path)
    assert logged.config["swept"] == {"optimizer_lr": 0.01}
    assert trials(tmp_path)[logged.config["trial"] - 1]["state"] == "done"


@pytest.mark.slow
def test_a_search_whose_trials_all_fail_gives_up(search, tmp_path, no_summary):
    assert "5 trials: 0 done" in search(tmp_path, "optimizer.lr=interval(-2,-1)", fails=True)


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ((RATES, "protocol=paper"), "held-out photos validate"),
        (("split.seed=0,1",), "changes the validation photos"),
        (("fold=0,1",), "needs a key with several values"),
        (("optimizer.lr=interval(1,0.1)",), "to a larger one"),
        (("optimizer.lr=tag(log,interval(0,1))",), "above zero"),
        (("optimizer.lrr=interval(0.1,1)",), "Did you mean optimizer.lr?"),
        ((RATES, "optimizer=sgd,adam", "optimizer.momentum=0.5"), "no key optimizer.momentum"),
        ((RATES, "search.trials=0"), "search.trials=0"),
    ],
)
def test_what_cannot_be_searched_is_refused_before_any_job(search, tmp_path, overrides, cause):
    assert cause in search(tmp_path / "out", *overrides, fails=True)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("override", [RATES, "search.trials=3"])
def test_a_grid_points_to_the_search(phytolab, override):
    assert "search=optuna" in phytolab("train", "-m", override, fails=True).output


def test_proposals_close_in_on_the_best_rate_and_away_from_failures():
    space = [dimension(Axis("lr", "", interval=Bounds(1e-6, 1.0, frozenset())))]
    record = Trials(space={}, config={})
    for number in range(25):
        trial = Trial(number=number, point=propose(space, record, startup=5, seed=0), state="failed")
        if (error := math.log10(float(trial.point["lr"])) + 3) < 1.5:
            score = dict.fromkeys(["accuracy", "balanced_accuracy"], 1 - abs(error) / 4)
            trial.state = "done"
            trial.scores.append(Scores(photos=9, baseline_accuracy=0, classes_present=2, **score))
        record.trials.append(trial)
    errors = [abs(math.log10(float(trial.point["lr"])) + 3) for trial in record.trials[10:]]
    assert np.median(errors) < 0.75  # drawn at random, it would be 1.5


@settings(max_examples=30)
@given(st.floats(-10, 10), st.floats(1e-6, 100), st.booleans(), st.integers(0, 99))
def test_a_proposal_lies_in_its_interval(low, width, whole, seed):
    low, high = (round(low), round(low) + math.ceil(width)) if whole else (low, low + width)
    space = [dimension(Axis("x", "", interval=Bounds(low, high, frozenset())))]
    value = json.loads(propose(space, Trials(space={}, config={}), startup=1, seed=seed)["x"])
    assert low <= value <= high
    assert isinstance(value, int) == whole


@pytest.mark.slow
def test_other_targets_are_ranked_and_pruned_by_their_validation_score(phytolab, tiny, trial, tmp_path):
    search = "search=optuna", "search.trials=4", "search.startup=1", "search.prune=1", "trainer.max_epochs=6"
    phytolab("train", *tiny, *trial.keys("grade", "amount"), *search, RATES, f"output_dir={tmp_path}")
    assert {trial["state"] for trial in trials(tmp_path)} == {"done", "pruned"}
    for each in trials(tmp_path):
        [run] = runs_of(tmp_path, each)
        assert each["halfway"] == pytest.approx(run.history["val_score"][:3].max())
        if each["state"] == "done":
            assert each["scores"][0]["score"] == run.metrics["validation"]["score"]
        else:
            assert len(run.history) == 3
