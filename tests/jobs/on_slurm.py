"""Against a real Slurm, and so outside `make test`: sudo scripts/with_slurm.sh .venv/bin/pytest THIS_FILE."""

import os
import subprocess
import sys
import time

import pandas as pd
import pytest
import torch

from phytolab.runs import Run, find_runs

PATIENCE_SECONDS = 600
LONG = "trainer.max_epochs=40"


@pytest.fixture(autouse=True)
def _never_on_a_shared_cluster():
    assert "PHYTOLAB_SLURM" in os.environ, "Run this under scripts/with_slurm.sh."


@pytest.fixture(autouse=True)
def _one_thread_a_job(monkeypatch):
    """Another thread count rounds sums differently, and training magnifies that."""
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    torch.set_num_threads(1)


@pytest.fixture
def submit(tiny, leaves, tmp_path):
    def command(*overrides):
        where = (f"data.root={leaves}", f"output_dir={tmp_path / 'slurm sweep'}")
        arguments = ["train", "launcher=slurm", "hydra.launcher.cpus_per_task=1", *tiny, *where, *overrides]
        return subprocess.Popen(
            [sys.executable, "-m", "phytolab", *arguments],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    return command


def slurm(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def outcome(process):
    output, _ = process.communicate(timeout=PATIENCE_SECONDS)
    assert "Traceback" not in output
    return process.returncode, output


def until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def in_training(folder, pattern="*"):
    return Run(until(lambda: next(folder.glob(f"*/{pattern}/history.csv"), None)).parent)


def test_five_folds_give_the_same_summary_under_all_three_launchers(phytolab, tiny, leaves, submit, tmp_path):
    folds = ("-m", "fold=0,1,2,3,4", "trainer.max_epochs=6", "optimizer.lr=0.02")
    for name, launcher in {"basic": (), "joblib": ("launcher=joblib",)}.items():
        phytolab("train", *tiny, *folds, *launcher, f"data.root={leaves}", f"output_dir={tmp_path / name}")
    code, output = outcome(submit(*folds))
    assert code == 0, output

    def summary(name):
        table = pd.read_csv(tmp_path / name / "summary.csv")
        return table.drop(columns=["folder", "train_seconds", "inference_ms_per_photo"])

    assert summary("basic")["runs"].tolist() == [5]
    for name in ("joblib", "slurm sweep"):
        pd.testing.assert_frame_equal(summary(name), summary("basic"), atol=1e-3)


def test_a_job_that_is_preempted_and_then_runs_out_of_time_ends_as_an_undisturbed_one(
    phytolab, tiny, leaves, submit, offline_runs, tmp_path
):
    process = submit(LONG, "logger=wandb")
    run = in_training(tmp_path)
    job = slurm("squeue", "--noheader", "--format=%i")
    slurm("srun", "--partition=urgent", "--exclusive", "true")
    epochs = len(run.history)
    until(lambda: len(run.history) > epochs)
    slurm("scancel", "--signal=USR2", job)  # what Slurm sends shortly before the time limit
    code, output = outcome(process)

    assert code == 0, output
    [log] = (tmp_path / "slurm sweep" / "slurm").glob("*/*_log.out")
    assert "DUE TO PREEMPTION" in log.read_text()
    assert log.read_text().count("Resuming") == 2
    [logged] = offline_runs(tmp_path)
    assert [scores["epoch"] for scores in logged.curves] == list(range(1, 41))
    phytolab("train", *tiny, LONG, f"data.root={leaves}", f"output_dir={tmp_path / 'calm'}")
    pd.testing.assert_frame_equal(run.predictions, Run(tmp_path / "calm").predictions, atol=1e-4)


def test_a_killed_job_is_listed_once_the_others_have_finished(submit, tmp_path):
    process = submit("trainer.max_epochs=1000,2", "hydra.launcher.array_parallelism=1")
    in_training(tmp_path, "max-epochs-1000_*")
    job = slurm("squeue", "--noheader", "--states=running", "--format=%i")
    slurm("scancel", "--signal=KILL", f"{job}.0")  # to its step, which then gets no SIGTERM first
    code, output = outcome(process)

    assert code == 1
    assert "Slurm ended 1 of 2 jobs early" in output
    assert [run.done for run in find_runs([tmp_path])] == [False, True]
    assert pd.read_csv(tmp_path / "slurm sweep" / "summary.csv")["state"].tolist() == ["done", "running"]


def test_a_request_that_slurm_refuses_gets_its_reason(submit):
    code, output = outcome(submit("hydra.launcher.partition=absent"))
    assert code == 1
    assert "invalid partition specified: absent" in output
