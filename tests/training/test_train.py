from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
import torch
from pytorch_lightning.utilities.exceptions import MisconfigurationException
from sklearn import metrics
from torch.multiprocessing import ProcessRaisedException

from phytolab.models.builder import build
from phytolab.models.checkpoint import load_model
from phytolab.models.objectives import class_weights


def probabilities(table):
    return table.filter(regex="^p_").to_numpy()


def label_table(leaves):
    paths = sorted(path.relative_to(leaves).as_posix() for path in leaves.rglob("*.*"))
    return pd.DataFrame({"path": paths, "label": [path.partition("/")[0] for path in paths]})


def test_a_run_folder_holds_what_the_manual_says(trained):
    names = {"config.yaml", "status.json", "metrics.json", "split.csv", "predictions.csv", "validation.csv"}
    assert names | {"history.csv", "best.ckpt", "last.ckpt", "report.html"} <= {
        p.name for p in trained.folder.iterdir()
    }
    assert trained.status["versions"]["torch"] == torch.__version__.partition("+")[0]
    assert set(trained.predictions["path"]) == set(trained.split.query("role == 'test'")["path"])
    assert trained.split.groupby("group")["role"].nunique().max() == 1
    for checkpoint in (trained.checkpoint, trained.last_checkpoint):
        assert torch.load(checkpoint, weights_only=True)["format"] >= 2
    assert trained.metrics["accuracy"] > 0.35  # chance is 0.2


def test_the_scores_are_scikit_learns(trained):
    table, ours = trained.predictions, trained.metrics
    truth, predicted = table["label"], table["predicted"]
    assert ours["accuracy"] == pytest.approx(metrics.accuracy_score(truth, predicted))
    assert ours["macro_f1"] == pytest.approx(metrics.f1_score(truth, predicted, average="macro"))
    assert ours["auroc"] == pytest.approx(
        metrics.roc_auc_score(truth, probabilities(table), multi_class="ovr")
    )
    assert ours["confusion"] == metrics.confusion_matrix(truth, predicted).tolist()


def test_an_epochs_scores_are_scikit_learns_over_the_classes_that_validation_has(train, leaves, tmp_path):
    table = label_table(leaves).assign(split=lambda t: np.array(["train", "val", "test"])[t.index % 3])
    table.loc[(table["split"] == "val") & (table.index < 72), "split"] = "train"
    table.to_csv(labels := tmp_path / "two_classes_to_validate.csv", index=False)
    run = train(f"data.labels={labels}", "trainer.max_epochs=1")
    [epoch], table = torch.load(run.last_checkpoint)["callbacks"]["History"]["rows"], run.validation
    assert set(table["predicted"]) - set(table["label"])
    truth, predicted = table["label"], table["predicted"]
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        truth, predicted, labels=truth.unique(), average="macro", zero_division=0
    )
    specificity = [metrics.recall_score(truth != name, predicted != name) for name in truth.unique()]
    expected = {
        "val_accuracy": metrics.accuracy_score(truth, predicted),
        "val_macro_precision": precision,
        "val_macro_recall": recall,
        "val_macro_f1": f1,
        "val_macro_specificity": np.mean(specificity),
    }
    assert {name: epoch[name] for name in expected} == pytest.approx(expected)


def test_the_kept_epochs_row_has_the_scores_of_the_saved_model_with_all_its_views(train):
    run = train("+model.views=4", "optimizer.lr=0.02", "trainer.max_epochs=3")
    row, table = run.history.iloc[run.metrics["best_epoch"] - 1], run.validation
    assert row["val_accuracy"] == pytest.approx((table["label"] == table["predicted"]).mean(), abs=1e-12)
    assert row["val_macro_f1"] == pytest.approx(run.metrics["validation"]["macro_f1"], abs=1e-12)


@pytest.mark.parametrize("optimizer", ["adamw", "adam", "adagrad", "sgd", "rmsprop"])
@pytest.mark.slow
def test_every_optimizer_learns_at_its_default_rate(train, optimizer):
    losses = train(f"optimizer={optimizer}", "trainer.max_epochs=5", "data.batch_size=4").history[
        "train_loss"
    ]
    assert losses.iloc[-1] < losses.iloc[0] - 0.01


@pytest.mark.parametrize(
    ("scheduler", "shares"),
    [
        ("constant", [1, 1, 1, 1]),
        ("poly", [1, 0.75, 0.5, 0.25]),
        ("cosine", [1, 0.8536, 0.5, 0.1464]),
        ("exponential", [1, 0.3162, 0.1, 0.0316]),
        ("step", [1, 1, 0.1, 0.1]),
    ],
)
@pytest.mark.slow
def test_a_schedule_spans_the_run(train, scheduler, shares):
    history = train(f"scheduler={scheduler}", "optimizer.lr=0.01", "trainer.max_epochs=4").history
    assert list(history["lr"] / 0.01) == pytest.approx(shares, abs=1e-3)


def test_one_cycle_rises_and_falls(trained):
    rates = trained.history["lr"]
    assert rates.iloc[0] < rates.max() / 10 > rates.iloc[-1]
    assert rates.max() == pytest.approx(0.02, rel=0.05)


def test_plateau_cuts_the_rate_when_the_loss_stalls(train):
    stalled = ("scheduler=plateau", "+scheduler.threshold=0.9", "optimizer.lr=0.01", "trainer.max_epochs=4")
    assert list(train(*stalled).history["lr"]) == pytest.approx([0.01, 0.01, 0.01, 0.003])


@pytest.mark.slow
def test_the_seed_decides_the_result_and_neither_it_nor_the_workers_the_split(train):
    first, again, other = train("seed=0"), train("seed=0", "trainer.workers=1"), train("seed=1")
    assert np.allclose(probabilities(first.predictions), probabilities(again.predictions), atol=1e-6, rtol=0)
    assert not np.allclose(
        probabilities(first.predictions), probabilities(other.predictions), atol=1e-6, rtol=0
    )
    assert first.split.equals(other.split)


def test_relabelling_the_held_out_photos_changes_no_probability(train, leaves, tmp_path):
    table = label_table(leaves).assign(split=lambda t: np.where(t.index % 4 == 0, "test", "train"))
    table.to_csv(tmp_path / "true.csv", index=False)
    held_out = table["split"] == "test"
    table.loc[held_out, "label"] = table["label"][held_out].to_numpy()[::-1]
    table.to_csv(tmp_path / "wrong.csv", index=False)
    true, wrong = (train(f"data.labels={tmp_path / name}").predictions for name in ("true.csv", "wrong.csv"))
    assert (true["label"] != wrong["label"]).any()
    assert np.array_equal(probabilities(true), probabilities(wrong))


def test_a_loss_that_is_not_finite_fails_the_run(train):
    run = train("optimizer=sgd", "optimizer.lr=1e30", fails=True)
    assert run.status["state"] == "failed"
    assert "not finite" in run.status["error"]
    assert not run.checkpoint.exists()


def test_rare_classes_weigh_more(train, leaves, tmp_path):
    assert (class_weights(np.array([90, 10]), 1) * torch.tensor([90, 10])).tolist() == pytest.approx([50, 50])
    table = label_table(leaves).iloc[:30]  # 24 of one class and 6 of the next
    table.to_csv(labels := tmp_path / "skewed.csv", index=False)
    plain, balanced = (
        train(f"data.labels={labels}", f"trainer.class_balance={balance}", "optimizer.lr=0.05")
        for balance in (0, 1)
    )
    plain_bias, balanced_bias = (load_model(run.checkpoint).network.head.bias for run in (plain, balanced))
    assert balanced_bias[1] - balanced_bias[0] > plain_bias[1] - plain_bias[0]


def test_an_automatic_length_follows_the_number_of_photos(train):
    run = train("trainer.max_epochs=auto", "trainer.auto_epochs.scale=33")  # 33 / √120
    assert len(run.history) == run.config["trainer"]["max_epochs"] == 3


def test_the_final_model_holds_nothing_out(train):
    run = train("fold=none")
    assert set(run.split["role"]) == {"train", "val"}
    assert run.predictions is None
    assert "accuracy" not in run.metrics


def test_the_paper_protocol_enlarges_then_splits_and_reports_its_best_epoch(train):
    run = train("protocol=paper")
    assert run.split["role"].value_counts().to_dict() == pytest.approx({"train": 384, "test": 96}, abs=2)
    assert run.split.groupby("path")["role"].nunique().max() == 2
    assert run.metrics["optimistic"]
    assert run.metrics["accuracy"] == pytest.approx(run.history["val_accuracy"].max())


@pytest.mark.slow
def test_frozen_stages_keep_their_weights_and_statistics(phytolab, leaves, tmp_path):
    quick = ("data.size=48", "trainer.max_epochs=1", "logger=csv")
    phytolab("train", *quick, f"data.root={leaves}", f"output_dir={tmp_path}")
    model = load_model(tmp_path / "best.ckpt")
    before = build(model.architecture, 5, 48).backbone.features
    unchanged = [
        all(map(torch.equal, old.state_dict().values(), new.state_dict().values()))
        for old, new in zip(before, model.network.backbone.features, strict=True)
    ]
    frozen = 1 + model.architecture.frozen_stages
    assert unchanged == [True] * frozen + [False] * (len(before) - frozen)


@pytest.mark.parametrize(
    ("error", "told"),
    [
        (MisconfigurationException("You requested gpu: [0, 1]\n But your machine only has: [0]"), "only has"),
        (ProcessRaisedException("Traceback:\n  ...\nDiverged: The loss was not finite.", 0, 1), "not finite"),
    ],
)
def test_a_failure_on_several_devices_is_one_line(train, monkeypatch, error, told):
    monkeypatch.setattr("pytorch_lightning.Trainer.fit", Mock(side_effect=error))
    [line] = train(fails=True).status["error"].splitlines()
    assert told in line


def test_a_batch_too_small_for_batch_norm_names_the_keys(train):
    shrinking = "model.stages=[[1,8,1,2],[1,8,1,2],[1,8,1,2]]"
    run = train(shrinking, "data.size=16", "data.batch_size=1", fails=True)
    assert "data.batch_size" in run.status["error"]
