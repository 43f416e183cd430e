"""A sweep that 0.3.0 began is finished without repeating a job. tests/stored/README.md says how it came."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from phytolab.config.identity import identity
from phytolab.data.photo_set import find_groups
from phytolab.evaluation.sweeps.configurations import pool
from phytolab.runs import find_runs

RELEASE = Path(__file__).parents[1] / "stored" / "0.3.0"
CONFIGS = yaml.safe_load((RELEASE / "configs.yaml").read_text())
SWEEP = """train -m data.root=photos model=mobilechilinet model.stages=[[1,8,1,2],[2,8,1,2]]
    model.head_channels=16 data.size=32 data.batch_size=8 trainer.max_epochs=auto trainer.auto_epochs.scale=45
    split.folds=3 split.validation=0.25 trainer.accelerator=cpu logger=csv output_dir=sweep fold=0,1,2"""


@pytest.fixture
def release(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASE, tmp_path / "release"))
    for file in (*Path().glob("sweep*/*/config.yaml"), *Path().glob("sweep*/*/status.json")):
        file.write_text(file.read_text().replace("/release", Path.cwd().as_posix()))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


def test_a_stopped_sweep_and_its_fusions_are_finished_and_pooled(phytolab, release, no_summary, monkeypatch):
    (done, stopped), [fused] = find_runs([Path("sweep")]), find_runs([Path("sweep-fused")])
    before, epochs = [contents(done.folder), contents(fused.folder)], stopped.history

    def find_more_copies(*arguments):
        groups = find_groups(*arguments)
        return replace(groups, related=np.arange(len(groups.related)) // 2)

    monkeypatch.setattr("phytolab.data.photo_set.find_groups", find_more_copies)
    phytolab(*SWEEP.split())
    phytolab("fuse", "run=sweep", "features=deep", "logger=csv", "output_dir=sweep-fused")

    assert [contents(done.folder), contents(fused.folder)] == before
    assert list(stopped.history["seconds"][:3]) == pytest.approx(list(epochs["seconds"]))
    assert stopped.metrics["optimistic"]
    for folder in ("sweep", "sweep-fused"):
        runs = find_runs([Path(folder)])
        [configuration], left_out = pool(runs)
        assert (len(runs), len(configuration.folds), left_out) == (3, 3, [])
        assert sorted(pd.concat(run.predictions for run in runs)["path"]) == sorted(done.split["path"])


@pytest.mark.parametrize("command", CONFIGS)
def test_a_command_means_what_it_meant(phytolab, command):
    """A new key needs its `neutral` value in config/keys.py, and a key that has moved its `formerly`."""
    today, stored = yaml.safe_load(phytolab(*command.split(), "--show-config").output), CONFIGS[command]
    for config in (today, stored):
        if config.get("trainer", {}).get("max_epochs") == "auto":  # a run stores what this comes to
            config["trainer"]["max_epochs"] = 12
    assert identity(today) == identity(stored)
