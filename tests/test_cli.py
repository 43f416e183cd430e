import subprocess
import sys

import pytest


def test_help_lists_every_verb_and_loads_no_heavy_library():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "phytolab", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    verbs = ("train", "fuse", "audit", "report", "export", "predict", "evaluate", "dashboard")
    assert all(verb in done.stdout for verb in verbs)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "cyclopts" in imported
    assert not imported & {"torch", "numpy", "pandas", "hydra"}


@pytest.mark.parametrize(
    ("typed", "answer"),
    [
        ("optimiser=adam", "Did you mean optimizer?"),
        ("optimizer=adamww", "Did you mean adamw?"),
        ("model=mobilechillinet", "Did you mean mobilechilinet?"),
        ("experiment=dmeo", "Did you mean demo?"),
        ("trainer.max_epoch=3", "Did you mean trainer.max_epochs?"),
        ("epochs=3", "Did you mean trainer.max_epochs?"),
        ("lr=0.1", "Did you mean optimizer.lr?"),
        ("protocol=groupd", "Did you mean grouped?"),
        ("+trainer.speed=3", "There is no key trainer.speed"),
        ("trainer.max_epochs=0", "trainer.max_epochs=0: input should be greater than 0"),
        ("optimizer.lr=fast", "optimizer.lr=fast"),
        ("model.stages=[[1,16,1,1],[6,24,0,2]]", "stage 2, [6, 24, 0, 2]"),
        ("model.stages=[[1,16,1,3]]", "stage 1, [1, 16, 1, 3], has stride 3"),
        ("model.stages=[[1,16,1]]", "must be four whole numbers"),
        ("model.stages=[[1,16", "cannot be read"),
        ("fold=0,1", "Add -m"),
        ("logger=null", "It is one of csv, custom, mlflow, tensorboard, wandb"),
        ("augment=false", "It is one of colour, custom, field, none, standard"),
        ("data=../..", "write data.root=../.."),
        ("model.name=resnet18", "add model=timm"),
        ("output_dir=null", "needs a folder"),
        ("data.root=~no such user/photos", "no such user"),
        ("photos", "Expected KEY=VALUE"),
        ("=3", "Expected KEY=VALUE"),
        ("~fold", "lacks fold"),
        ("data=chili", "doi.org/10.17632/tf9dtfz9m6.2"),
        ("data.root=no such folder", "no such folder"),
    ],
)
def test_a_mistake_gets_a_line_that_says_what_to_do_and_leaves_nothing(phytolab, tmp_path, typed, answer):
    output = phytolab("train", typed, f"output_dir={tmp_path / 'run'}", fails=True).output
    assert answer in output
    assert len(output.splitlines()) <= 2
    assert not (tmp_path / "run").exists()
