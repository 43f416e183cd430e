"""`train` on a label, a grade, an amount and tags, through the command."""

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import cohen_kappa_score, r2_score

from phytolab.jobs.search.pruning import halfway_score
from phytolab.models.checkpoint import load_model

MINE = """
from torch import nn
from torch.nn import functional

calls = set()

def loss(logits, labels):
    calls.add((logits.shape[1], labels.dtype, labels.ndim))
    return functional.cross_entropy(logits, labels, reduction="none", label_smoothing=0.1)

class Net(nn.Sequential):
    def __init__(self, num_classes):
        features = nn.Conv2d(3, 8, 5, stride=4), nn.BatchNorm2d(8), nn.ReLU(), nn.AdaptiveAvgPool2d(1)
        super().__init__(*features, nn.Conv2d(8, num_classes, 1), nn.Flatten())
"""


@pytest.fixture(autouse=True)
def _mine(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(MINE)
    monkeypatch.chdir(tmp_path)


def known(table, name):
    rows = table[table[f"true_{name}"] != ""]
    return rows[f"true_{name}"], rows[f"predicted_{name}"]


def test_one_network_learns_every_kind_and_keeps_the_epoch_with_the_best_score(trial_run):
    run, targets = trial_run, trial_run.metrics["targets"]
    assert targets["stress"]["accuracy"] > 0.6 and targets["severity"]["kappa"] > 0.5
    truth, predicted = known(run.predictions, "percent")
    assert r2_score(truth.astype(float), predicted) > 0.4 and targets["tags"]["macro_f1"] > 0.75

    epochs = pd.DataFrame(torch.load(run.last_checkpoint)["callbacks"]["History"]["rows"])
    kept = epochs.iloc[run.metrics["best_epoch"] - 1]
    kappa = cohen_kappa_score(
        *known(run.validation, "severity"), labels=["none", "low", "high"], weights="quadratic"
    )
    truth, predicted = known(run.validation, "percent")
    assert kept["val_score"] == epochs["val_score"].max()
    assert kept["val_score"] == pytest.approx(run.metrics["validation"]["score"], abs=1e-4)
    assert kept["val_kappa_severity"] == pytest.approx(kappa)
    assert kept["val_mean_error_percent"] == pytest.approx(
        (truth.astype(float) - predicted).abs().mean(), abs=1e-3
    )
    assert halfway_score(run) == run.history["val_score"][:10].max()


def test_an_own_loss_gets_class_numbers_and_a_resume_changes_nothing(
    train, interrupted, trial, assert_same_outcome
):
    own = (*trial.keys(), "loss._target_=mine.loss")
    assert_same_outcome(train(*own, into=interrupted(*own, after=1)), train(*trial.keys()))
    assert __import__("mine").calls == {(3, torch.int64, 1), (2, torch.int64, 1)}


def test_an_amounts_unit_changes_nothing_and_nor_does_a_held_out_truth(train, trial, tmp_path):
    table = trial.table[["image", "percent"]].query("percent != ''").astype({"percent": float})
    table = table.assign(split=np.array(["train", "train", "train", "val", "test"])[table.index % 5])
    other = table.assign(percent=table["percent"].mask(table["split"] == "test", 999) * 1024)
    weights = []
    for number, each in enumerate((table, other)):
        each.to_csv(labels := tmp_path / f"{number}.csv", index=False)
        run = train(*trial.keys("amount"), f"data.labels={labels}", "trainer.max_epochs=1")
        weights.append(load_model(run.checkpoint).network.head.weight)
    torch.testing.assert_close(1024 * weights[0], weights[1], rtol=1e-3, atol=1e-3)
    assert run.config["trainer"]["class_balance"] == run.config["trainer"]["label_smoothing"] == 0


@pytest.mark.slow
def test_an_own_network_gives_amounts_in_their_unit(phytolab, trial, tmp_path):
    own = ("model=custom", "model._target_=mine.Net", "data.size=32", "optimizer.lr=0.03", "logger=csv")
    phytolab("train", *own, *trial.keys("amount", "tags"), "loss=focal", f"output_dir={tmp_path / 'run'}")
    phytolab("predict", tmp_path / "run", trial.root, "--out", tmp_path / "answers.csv")
    amounts = pd.to_numeric(trial.table["percent"])
    assert pd.read_csv("answers.csv")["predicted_percent"].mean() == pytest.approx(amounts.mean(), rel=0.3)


@pytest.mark.parametrize(
    ("kind", "override", "message"),
    [
        ("amount", "loss=focal", "an amount is always learned by its squared error"),
        ("tags", "loss._target_=torch.nn.BCEWithLogitsLoss", "the two classes no and yes"),
        ("grade", "trainer.monitor=val_accuracy", "Use val_loss or val_score"),
    ],
)
def test_what_cannot_apply_is_refused_before_the_run(train, trial, kind, override, message):
    run = train(*trial.keys(kind), override, fails=True)
    assert message in " ".join(train.output.split()) and not run.folder.exists()
