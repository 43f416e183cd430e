import os
import signal
import sys
import threading
import time
from multiprocessing import active_children
from pathlib import Path

import pandas as pd
import pytest
from hydra.core.config_store import ConfigStore
from joblib.externals.loky import get_reusable_executor

from phytolab.runs import find_runs


@pytest.fixture(scope="module")
def cold_cache(tmp_path_factory):
    """joblib keeps its workers, and their environment, from one sweep to the next."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PHYTOLAB_CACHE", str(folder := tmp_path_factory.mktemp("cache")))
        patch.delenv("OMP_NUM_THREADS", raising=False)
        yield folder
        get_reusable_executor(reuse=True).shutdown(kill_workers=True)


@pytest.fixture
def train(phytolab, tiny, leaves, tmp_path):
    def command(name, *overrides, fails=False):
        where = (f"data.root={leaves}", f"output_dir={tmp_path / name}")
        return phytolab("train", *tiny, *where, *overrides, fails=fails).output

    return command


def entries_in(cache):
    """But for the pictures of mistakes, which are each checkpoint's own."""
    return sorted(entry for entry in cache.glob("*/[!.]*") if not entry.name.startswith("mistakes-"))


def workers():
    return [process.pid for process in active_children() if process.name.startswith("Loky")]


@pytest.mark.slow
def test_two_workers_share_a_cold_cache_and_predict_as_one_process_does(train, cold_cache, tmp_path):
    assert not any(cold_cache.iterdir())
    train("joblib", "launcher=joblib", "fold=0,1", "trainer.workers=1")  # and without -m
    assert len(workers()) == 2
    if sys.platform == "linux":
        share = f"OMP_NUM_THREADS={max(len(os.sched_getaffinity(0)) // 2, 1)}"
        assert all(share in Path(f"/proc/{pid}/environ").read_text().split("\0") for pid in workers())
    entries = entries_in(cold_cache)
    assert all(file.suffix == ".in-use" for file in cold_cache.glob("*/.partial-*/*"))

    train("basic", "-m", "fold=0,1")
    assert entries_in(cold_cache) == entries
    together, alone = (find_runs([tmp_path / name]) for name in ("joblib", "basic"))
    assert [run.folder.name for run in together] == [run.folder.name for run in alone]
    for one, other in zip(together, alone, strict=True):
        pd.testing.assert_frame_equal(one.predictions, other.predictions, atol=1e-3)


@pytest.mark.slow
def test_a_killed_worker_leaves_a_summary_that_lists_its_job(train, cold_cache, tmp_path):
    def kill_in_training():
        while len(list(tmp_path.glob("out/*/last.ckpt"))) < 2:
            time.sleep(0.05)
        os.kill(workers()[0], signal.SIGKILL)

    threading.Thread(target=kill_in_training, daemon=True).start()
    output = train("out", "launcher=joblib", "fold=0,1", "trainer.max_epochs=1000", fails=True)
    assert "A worker was killed" in output
    summary = pd.read_csv(tmp_path / "out" / "summary.csv")
    assert summary["configuration"].tolist() == ["fold=0", "fold=1"]
    assert "done" not in summary["state"].tolist()


def test_a_launcher_without_its_extra_names_it(train, monkeypatch):
    import hydra_plugins.hydra_submitit_launcher.config  # noqa: F401

    monkeypatch.delitem(ConfigStore.instance().repo["hydra"]["launcher"], "submitit_slurm.yaml")
    assert 'pip install ".[slurm]"' in train("out", "launcher=slurm", fails=True)


def test_a_single_job_also_goes_to_slurm_which_must_be_there(train, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "sbatch" in train("out", "launcher=slurm", fails=True)
    assert not find_runs([tmp_path])


def test_launchers_are_not_swept(train):
    assert "one launcher" in train("out", "-m", "launcher=joblib,slurm", fails=True)
