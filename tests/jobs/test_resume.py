import errno
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
import torch

from phytolab.runs import Run, find_runs


def assert_same_outcome(run, undisturbed):
    pd.testing.assert_frame_equal(run.predictions, undisturbed.predictions, check_exact=True)
    curves = [each.history.drop(columns="seconds") for each in (run, undisturbed)]
    pd.testing.assert_frame_equal(*curves, check_exact=True)


@pytest.mark.slow
def test_a_sweep_that_is_stopped_again_and_again_ends_as_an_undisturbed_one(phytolab, tiny, leaves, tmp_path):
    grid = (
        "train",
        "-m",
        *tiny,
        f"data.root={leaves}",
        "trainer.max_epochs=12",
        "scheduler=onecycle,plateau",
    )
    sweep = tmp_path / "stopped"

    def epochs_done():
        return sum(len(path.read_text().splitlines()) - 1 for path in sweep.glob("*/history.csv"))

    for stop, after in ((signal.SIGKILL, 3), (signal.SIGTERM, 8), (signal.SIGINT, 16)):
        process = subprocess.Popen(
            [sys.executable, "-m", "phytolab", *grid, f"output_dir={sweep}"],
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background shell ignores it
        )
        while epochs_done() < after and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(stop)
        assert "Traceback" not in process.communicate()[1]
        assert process.returncode != 0
        assert all(torch.load(path, weights_only=True)["format"] for path in sweep.glob("*/[!.]*.ckpt"))

    assert "Resuming" in phytolab(*grid, f"output_dir={sweep}").output
    phytolab(*grid, f"output_dir={tmp_path / 'calm'}")
    assert not list(sweep.rglob(".partial*"))
    for run, undisturbed in zip(find_runs([sweep]), find_runs([tmp_path / "calm"]), strict=True):
        assert_same_outcome(run, undisturbed)


def test_a_full_disk_costs_one_epoch_and_leaves_no_half_file(phytolab, tiny, leaves, tmp_path, monkeypatch):
    command = ("train", *tiny, f"data.root={leaves}", "trainer.max_epochs=3")
    run, write = Run(tmp_path / "full"), Path.write_bytes

    def fill_up(path, content):
        if not run.last_checkpoint.exists():
            return write(path, content)
        write(path, content[:100])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", fill_up)
        assert "No space left" in phytolab(*command, f"output_dir={run.folder}", fails=True).output
    assert not list(run.folder.glob(".partial*"))
    assert (run.status["state"], len(run.history)) == ("failed", 1)
    phytolab(*command, f"output_dir={run.folder}")
    phytolab(*command, f"output_dir={tmp_path / 'calm'}")
    assert_same_outcome(run, Run(tmp_path / "calm"))


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
@pytest.mark.slow
def test_two_processes_train_one_run_inside_a_sweep(phytolab, tiny, leaves, tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    phytolab(
        "train",
        "-m",
        *tiny,
        "logger=wandb",
        f"data.root={leaves}",
        "trainer.devices=1,2",
        f"output_dir={tmp_path}",
    )
    alone, shared = find_runs([tmp_path])
    assert list(shared.predictions["path"]) == list(alone.predictions["path"])
    assert list(shared.history["epoch"]) == [1, 2]
    steps = [torch.load(run.last_checkpoint, weights_only=True)["global_step"] for run in (alone, shared)]
    assert steps[0] == 2 * steps[1]
    assert len(list(shared.folder.glob("wandb/offline-run-*"))) == 1
