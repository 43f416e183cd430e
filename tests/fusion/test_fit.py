"""`phytolab fit`, through the command."""

import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, f1_score

import phytolab as api
from phytolab.data.changes import CHANGES
from phytolab.fusion.blend import frozen, patch_heads
from phytolab.runs import Run


def probabilities(table):
    return table.filter(regex="^p_").to_numpy()


@pytest.fixture
def fit_table(phytolab, tiny_fit, leaves, tmp_path):
    def fit(name, table, *options, root=leaves):
        table.to_csv(labels := tmp_path / f"{name}.csv", index=False)
        place = f"data.root={root}", f"data.labels={labels}", f"output_dir={tmp_path / name}"
        phytolab("fit", *tiny_fit, *place, *options)
        return Run(tmp_path / name)

    return fit


def test_every_photo_is_predicted_once_and_the_scores_are_pooled(fitted, trained):
    table, metrics = fitted.predictions, fitted.metrics
    assert list(table["path"]) == list(trained.split["path"])
    assert list(table) == list(trained.predictions)
    assert set(metrics) >= set(trained.metrics) - {"best_epoch"}
    assert metrics["accuracy"] == pytest.approx(accuracy_score(table["label"], table["predicted"]))
    assert metrics["macro_f1"] == pytest.approx(f1_score(table["label"], table["predicted"], average="macro"))
    assert metrics["accuracy"] > 0.3  # chance is 0.2
    assert list(metrics["changes"]) == list(CHANGES)
    assert list(table["path"][table["fold"] == 0]) == list(trained.predictions["path"])
    assert list(fitted.split["fold"]) == list(table["fold"])


def test_the_final_model_is_the_blend_that_was_scored_and_knows_all_its_photos(
    phytolab, fitted, leaves, tmp_path
):
    phytolab("predict", fitted.folder, leaves, "--out", tmp_path / "p.csv")
    final = pd.read_csv(tmp_path / "p.csv").sort_values("path")
    assert np.corrcoef(probabilities(final).ravel(), probabilities(fitted.predictions).ravel())[0, 1] > 0.6
    assert np.mean(final["predicted"].to_numpy() == fitted.predictions["label"]) > fitted.metrics["accuracy"]


def test_relabelling_a_fold_moves_none_of_its_probabilities(fit_table, fitted):
    table = fitted.split[["path", "label", "fold"]]
    held_out = table["fold"] == 2
    relabelled = table.copy()
    relabelled.loc[held_out, "label"] = np.roll(table["label"][held_out], 7)
    runs = fit_table("true", table), fit_table("wrong", relabelled)
    pd.testing.assert_frame_equal(*(run.teacher.query("fold == 2") for run in runs), check_exact=True)
    true, wrong = (run.predictions for run in runs)
    pd.testing.assert_frame_equal(
        wrong[held_out].drop(columns="label"), true[held_out].drop(columns="label"), check_exact=True
    )
    assert not np.allclose(probabilities(wrong[~held_out]), probabilities(true[~held_out]), atol=0.01)


def test_a_given_test_part_is_scored_alone_without_its_copies_or_its_labels(
    fit_table, trained, leaves, tmp_path
):
    table = trained.split[["path", "label", "role"]].rename(columns={"role": "split"})
    test = table[table["split"] == "test"]
    root = shutil.copytree(leaves, tmp_path / "photos")
    shutil.copy(root / test["path"].iloc[0], root / "copy.jpg")
    table.loc[len(table)] = "copy.jpg", test["label"].iloc[0], "train"
    true = fit_table("true", table, root=root)
    assert list(true.predictions["path"]) == list(test["path"])
    assert list(true.metrics["dropped"]) == ["copy.jpg"]
    assert not true.metrics["optimistic"]

    table.loc[test.index, "label"] = np.roll(test["label"], 7)
    wrong = fit_table("wrong", table, root=root)
    assert np.array_equal(probabilities(wrong.predictions), probabilities(true.predictions))


@pytest.mark.slow
def test_a_stopped_fit_carries_on_and_ends_the_same(fitted, tiny_fit, leaves, tmp_path, monkeypatch):
    monkeypatch.setenv("PHYTOLAB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    settings = *tiny_fit, f"data.root={leaves}", f"output_dir={tmp_path / 'run'}"
    train, finished = patch_heads.PatchTrainer.train, []

    def stopping(*arguments):
        if len(finished) == 6:
            raise KeyboardInterrupt
        finished.append(head := train(*arguments))
        return head

    monkeypatch.setattr(patch_heads.PatchTrainer, "train", stopping)
    with pytest.raises((KeyboardInterrupt, SystemExit)):
        api.fit(*settings)
    monkeypatch.setattr(
        frozen, "_describe", lambda *_: pytest.fail("a photo went through the backbones again")
    )
    finished.append(None)
    run = Run(api.fit(*settings))
    assert len(finished) == 1 + 10
    pd.testing.assert_frame_equal(run.predictions, fitted.predictions, atol=1e-4)


def test_a_fit_made_again_is_the_same_run(phytolab, fitted):
    assert (
        "finished already" in phytolab("fit", "--again", fitted.folder, f"output_dir={fitted.folder}").output
    )


def test_fits_on_other_folds_are_not_ranked_against_each_other(phytolab, fitted, tmp_path):
    runs = [Run(shutil.copytree(fitted.folder, tmp_path / name)) for name in "ab"]
    runs[1].write_table("split", fitted.split.assign(fold=np.roll(fitted.split["fold"], 1)))
    runs[1].update_status(configuration="that of another split.seed")
    output = phytolab("report", *(run.folder for run in runs), "--out", tmp_path / "summary").output
    assert "not ranked against each other" in output
    assert "5 folds pooled" in output
    assert "fold None" not in (tmp_path / "summary" / "summary.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("fold=1", "Leave out fold"),
        ("trainer.max_epochs=3", "belongs to `phytolab train`"),
        ("protocol=paper", "no validation part"),
        ("budget=0", "budget=0"),
        ("model.members.tokens.depths=[9]", "depths of test_vit"),
        ("blend.tuned_head.network.frozen_stages=3", "blend.tuned_head.network: the tuned network is"),
    ],
)
def test_a_setting_that_fit_cannot_follow_is_refused(phytolab, tiny_fit, leaves, tmp_path, setting, message):
    result = phytolab("fit", *tiny_fit, f"data.root={leaves}", setting, f"output_dir={tmp_path}", fails=True)
    assert message in result.output
