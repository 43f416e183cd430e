import shutil

import pandas as pd
import pytest
import torch
from filelock import FileLock

from phytolab.runs import Run, find_runs


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


@pytest.fixture
def train(phytolab, tiny, leaves, tmp_path):
    def command(*overrides, fails=False):
        where = (f"data.root={leaves}", f"output_dir={tmp_path / 'out'}")
        return phytolab("train", *tiny, "trainer.max_epochs=1", *where, *overrides, fails=fails).output

    return command


@pytest.mark.slow
def test_five_folds_hold_every_photo_out_once_and_are_pooled_and_fused(train, phytolab, tmp_path):
    train("-m", "fold=0,1,2,3,4")
    runs = find_runs([tmp_path / "out"])
    held_out = pd.concat(run.predictions for run in runs)
    assert sorted(held_out["path"]) == sorted(runs[0].split["path"])
    [row] = pd.read_csv(tmp_path / "out" / "summary.csv").to_dict("records")
    assert row["accuracy"] == pytest.approx((held_out["label"] == held_out["predicted"]).mean(), abs=1e-4)
    assert sum(run.report.exists() for run in runs) == 1

    phytolab(
        "fuse", f"run={tmp_path / 'out'}", "features=deep", "logger=csv", f"output_dir={tmp_path / 'fused'}"
    )
    fused = {run.metrics["fold"]: run for run in find_runs([tmp_path / "fused"])}
    assert all(fused[run.metrics["fold"]].split.equals(run.split) for run in runs)
    assert len(pd.read_csv(tmp_path / "fused" / "summary.csv")) == 1


def test_failed_jobs_are_listed_with_their_cause_and_the_others_go_on(train, tmp_path):
    output = train("-m", "optimizer=sgd", "optimizer.lr=1e30,-1,0.01", fails=True)
    states = {run.config["optimizer"]["lr"]: run.status for run in find_runs([tmp_path / "out"])}
    assert [states[lr]["state"] for lr in (1e30, -1, 0.01)] == ["failed", "failed", "done"]
    summary = (tmp_path / "out" / "summary.csv").read_text()
    assert "not finite" in summary
    assert "greater than 0" in summary
    assert "2 of 3 jobs failed" in output


@pytest.mark.slow
def test_a_job_that_ran_out_of_memory_is_tried_again_and_a_grown_grid_runs_only_what_is_new(
    train, tmp_path, monkeypatch
):
    train("-m", "seed=1")
    [first] = find_runs([tmp_path / "out"])
    before = contents(first.folder)
    with monkeypatch.context() as patch:
        patch.setattr("phytolab.training.classifier.Classifier.training_step", lambda *_: bytearray(2**60))
        assert "Out of memory" in train("-m", "seed=0,1", fails=True)
    assert train("-m", "seed=0,1").count("Finished already") == 1
    assert [run.done for run in find_runs([tmp_path / "out"])] == [True, True]
    assert contents(first.folder) == before


def test_other_settings_or_other_photos_never_reuse_or_overwrite_a_run(train, leaves, tmp_path):
    photos = f"data.root={shutil.copytree(leaves, tmp_path / 'photos')}"
    train(photos)
    before = contents(tmp_path / "out")
    assert "finished already" in train(photos)
    assert "other settings" in train(photos, "seed=1", fails=True)
    assert "holds a single run" in train(photos, "-m", "seed=1,2", fails=True)
    next((tmp_path / "photos").rglob("*.*")).unlink()
    assert "photos have changed" in train(photos, fails=True)
    assert contents(tmp_path / "out") == before


def test_a_sweep_whose_photos_have_changed_shows_none_of_its_earlier_scores(train, leaves, tmp_path):
    photos = f"data.root={shutil.copytree(leaves, tmp_path / 'photos')}"
    by_count = "trainer.max_epochs=auto", "trainer.auto_epochs.scale=26"  # 2 for 120 photos, 3 for 96
    assert "Held-out" in train("-m", photos, *by_count)
    shutil.rmtree(next((tmp_path / "photos").iterdir()))
    output = train("-m", photos, *by_count, "fold=0,1", fails=True)
    assert "accuracy" not in output.lower()
    assert len(find_runs([tmp_path / "out"])) == 1
    assert output.endswith("Give a new output_dir.\n")


def test_a_folder_with_other_files_or_among_the_photos_is_refused(train, leaves, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "config.yaml").write_text("mine")
    assert "holds other files" in train(fails=True)
    assert (tmp_path / "out" / "config.yaml").read_text() == "mine"
    for flags in ((), ("-m",)):
        assert "among the photos" in train(*flags, f"output_dir={leaves / 'runs'}", fails=True)
    assert not (leaves / "runs").exists()


def test_k_fold_on_a_fixed_split_is_refused_before_any_job(train, leaves, tmp_path):
    for part in ("train", "test"):
        shutil.copytree(leaves, tmp_path / "given" / part)
    assert "split.refold=true" in train("-m", "fold=0,1", f"data.root={tmp_path / 'given'}", fails=True)
    assert not (tmp_path / "out").exists()


def test_two_processes_never_work_in_one_run(train, tmp_path):
    (tmp_path / "out").mkdir()
    with FileLock(tmp_path / "out" / ".lock"):
        assert "Another process" in train(fails=True)
    assert not Run(tmp_path / "out").exists


@pytest.mark.parametrize("key", ["fold=1", "protocol=random", "split.seed=1", "model=timm", "optimizer.lr=1"])
def test_fusing_a_run_refuses_keys_that_would_change_it(phytolab, trained, tmp_path, key):
    output = phytolab("fuse", f"run={trained.folder}", key, f"output_dir={tmp_path}", fails=True).output
    assert key.partition("=")[0] in output


@pytest.mark.slow
def test_a_key_that_only_the_swept_choices_have_can_be_set(train, tmp_path):
    output = train("-m", "optimizer=sgd,rmsprop", "optimizer.momentum=0.5")
    optimizers = [run.config["optimizer"] for run in find_runs([tmp_path / "out"])]
    assert [(each["name"], each["momentum"]) for each in optimizers] == [("RMSprop", 0.5), ("SGD", 0.5)]
    assert output.index(str(tmp_path / "out")) < output.index("Job 1")


def test_torch_running_out_of_memory_is_one_line_in_a_single_run(train, monkeypatch):
    monkeypatch.setattr(
        "phytolab.training.classifier.Classifier.training_step", lambda *_: torch.empty(2**58)
    )
    assert "Out of memory" in train(fails=True)


@pytest.mark.slow
def test_a_fusion_is_not_reused_for_a_run_trained_anew_or_for_other_settings(phytolab, trained, tmp_path):
    base, fusion = Run(shutil.copytree(trained.folder, tmp_path / "base")), Run(tmp_path / "fused")
    command = ("fuse", f"run={base.folder}", "features=deep", "logger=csv", f"output_dir={fusion.folder}")
    phytolab(*command)
    fusion.update_status(state="running")  # as a kill just before the end leaves it
    assert "other settings" in phytolab(*command, "seed=1", fails=True).output
    base.update_status(identity="of another recipe")
    assert "trained anew" in phytolab(*command, fails=True).output


@pytest.mark.slow
def test_a_job_that_cannot_be_resolved_is_listed_until_it_can(train, tmp_path, monkeypatch):
    rates = "-m", "optimizer.lr='${oc.decode:${oc.env:RATE}}',${nowhere}"
    assert "2 of 2 jobs failed" in train(*rates, fails=True)
    causes = pd.read_csv(tmp_path / "out" / "summary.csv")["error"]
    assert [causes.str.contains(word).sum() for word in ("RATE", "nowhere")] == [1, 1]
    monkeypatch.setenv("RATE", "0.01")
    train(*rates, fails=True)
    assert list(pd.read_csv(tmp_path / "out" / "summary.csv")["state"]) == ["done", "failed"]


@pytest.mark.slow
def test_the_label_column_can_be_swept(train, leaves, tmp_path, no_summary):
    photos = pd.DataFrame({"file": [path.relative_to(leaves) for path in leaves.glob("*/*")]})
    photos["disease"] = [path.parent.name for path in photos["file"]]
    photos["is sick"] = photos["disease"] != "healthy"
    photos.to_csv(tmp_path / "labels.csv", index=False)
    train("-m", f"data.labels={tmp_path / 'labels.csv'}", "data.columns.label=disease,is sick")
    assert [len(run.metrics["classes"]) for run in find_runs([tmp_path / "out"])] == [5, 2]


def test_a_finished_run_says_that_it_keeps_its_display_names(phytolab, trained):
    again = "train", "--again", trained.folder, f"output_dir={trained.folder}"

    assert "keeps its own data.display_names" in phytolab(*again, "data.display_names={rust: Rost}").output
    assert "display_names" not in phytolab(*again).output
