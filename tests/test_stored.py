"""Runs and bundles that earlier releases wrote work as they did then. stored/README.md says how they came."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
import yaml

from phytolab.runs import Run

RELEASES = sorted(path for path in Path(__file__).with_name("stored").iterdir() if path.is_dir())
TRAINED, FUSED, NEW = Run(Path("trained")), Run(Path("fused")), Run(Path("new"))
INTO_NEW = ("logger=csv", "output_dir=new")


@pytest.fixture(autouse=True, params=RELEASES, ids=lambda release: release.name)
def _in_a_copy_of_the_release(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "release"))


def assert_same_answers(found, expected, tolerance=1e-4):
    exact = ["path", "predicted", "verdict"] if tolerance <= 1e-4 else ["path"]
    found, expected = (table.set_index(exact).filter(regex="^p_") for table in (found, expected))
    pd.testing.assert_frame_equal(found, expected, atol=tolerance, rtol=0)


@pytest.fixture
def assert_predicts_as(phytolab):
    def check(model, stored, tolerance=1e-4):
        phytolab("predict", model, "photos", "--out", "today.csv")
        found, expected = pd.read_csv("today.csv"), pd.read_csv(f"predictions/{stored}.csv")
        # The verdicts' thresholds lie on validation photos, which another processor's rounding may tip.
        on_thresholds = found["path"].isin("photos/" + TRAINED.validation["path"])
        assert_same_answers(found[~on_thresholds], expected[~on_thresholds], tolerance)

    return check


def assert_keeps(config, stored):
    """Later releases may add keys."""
    for key, value in stored.items():
        if isinstance(value, dict):
            assert_keeps(config[key], value)
        elif key not in ("root", "run", "output_dir"):
            assert config[key] == value, key


@pytest.mark.parametrize("model", ["trained", "fused", "fused-bundle"])
def test_a_stored_model_predicts_as_it_did(assert_predicts_as, model):
    assert_predicts_as(model, model)


def test_a_stored_int8_bundle_predicts_as_it_did_up_to_the_processors_rounding(assert_predicts_as):
    assert_predicts_as("trained-bundle", "trained-bundle", tolerance=0.02)


@pytest.mark.parametrize("run", ["trained", "fused"])
def test_a_stored_run_exports_to_a_bundle_that_predicts_as_it_did(phytolab, assert_predicts_as, run):
    phytolab("export", run, "--out", "bundle", "--precision", "float")
    assert_predicts_as("bundle", run)


@pytest.mark.slow
@pytest.mark.parametrize("run", [TRAINED, FUSED], ids=["trained", "fused"])
def test_a_stored_run_explains_a_training_photo_by_that_photo(phytolab, run):
    path = run.split.query("role == 'train'")["path"].iloc[0]
    phytolab("predict", run.folder, Path("photos", path), "--explain")
    assert pd.read_csv("explained/neighbours.csv")["neighbour"][0] == path
    assert len(list(Path("explained").glob("*.jpg"))) == 6


@pytest.mark.slow
def test_a_stored_run_knows_its_photos_in_a_folder_that_has_grown(phytolab):
    first, second = (Path("photos", path) for path in TRAINED.split["path"][:2])
    shutil.copy(first, first.with_name("taken_later.jpg"))
    shutil.copytree(first.parent, "photos/new class")
    phytolab("report", "trained", "--photos", "photos")

    shutil.copy(first, second)
    assert "have changed" in phytolab("report", "trained", "--photos", "photos", fails=True).output


def test_stored_runs_are_reported_with_their_own_figures(phytolab):
    phytolab("report", "trained", "fused", "--out", "summary")
    rows = pd.read_csv("summary/summary.csv").set_index("folder")
    for run in TRAINED, FUSED:
        assert rows.loc[str(run.folder), "accuracy"] == pytest.approx(run.metrics["accuracy"])
        assert rows.loc[str(run.folder), "latency_ms"] > 0
        assert f"{100 * run.metrics['accuracy']:.1f}" in run.report.read_text(encoding="utf-8")


@pytest.mark.parametrize(("verb", "run"), [("train", TRAINED), ("fuse", FUSED)])
def test_again_keeps_every_setting_of_a_stored_run(phytolab, verb, run):
    shown = phytolab(verb, "--again", run.folder, "logger=csv", "--show-config").output
    assert_keeps(yaml.safe_load(shown), run.config)


@pytest.mark.slow
def test_a_stored_run_trains_again_as_it_did(phytolab):
    phytolab("train", "--again", "trained", "trainer.accelerator=cpu", *INTO_NEW)
    assert NEW.split.equals(TRAINED.split)
    assert list(NEW.history["lr"]) == pytest.approx(list(TRAINED.history["lr"]))
    # Only at first: training magnifies the rounding, which differs between processors.
    assert list(NEW.history["train_loss"][:5]) == pytest.approx(
        list(TRAINED.history["train_loss"][:5]), rel=1e-3
    )


def test_a_stored_fusion_is_made_again_as_it_was(phytolab):
    phytolab("fuse", "--again", "fused", *INTO_NEW)
    assert NEW.metrics["fusion"]["picked"] == FUSED.metrics["fusion"]["picked"]
    assert_same_answers(NEW.predictions, FUSED.predictions, tolerance=0.005)  # the SVM stops at 0.001


@pytest.mark.slow
def test_a_stored_run_is_fused_with_todays_defaults_on_its_own_split_and_network(phytolab):
    phytolab("fuse", "run=trained", *INTO_NEW)
    assert NEW.split.equals(TRAINED.split)
    assert NEW.metrics["fusion"]["deep_features"] == FUSED.metrics["fusion"]["deep_features"]
    assert_keeps(NEW.config["model"], TRAINED.config["model"])
