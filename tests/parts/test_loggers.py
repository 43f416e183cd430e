"""Each logger's own library reads back what was logged."""

import sys

import pandas as pd
import pytest
import yaml
from pytorch_lightning.loggers import CSVLogger

import phytolab as api
from phytolab.runs import Run
from phytolab.training.classifier import Classifier

pytestmark = pytest.mark.usefixtures("no_report")


@pytest.fixture
def train(phytolab, tiny, leaves, tmp_path, monkeypatch):
    """With the logger left open, in the folder of the run `out`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    settings = [*(each for each in tiny if each != "logger=csv"), f"data.root={leaves}", "output_dir=out"]

    def command(*overrides, fails=False):
        return phytolab("train", *settings, *overrides, fails=fails).output

    command.settings = settings
    return command


@pytest.fixture
def resumed(train, tmp_path, monkeypatch):
    """A run that failed in its second epoch, and was then finished."""
    start_epoch = Classifier.on_train_epoch_start

    def fail_in_the_second(module):
        if module.current_epoch == 1:
            raise MemoryError
        start_epoch(module)

    def run(logger):
        with monkeypatch.context() as patch:
            patch.setattr(Classifier, "on_train_epoch_start", fail_in_the_second)
            train(logger, fails=True)
        train(logger)
        return Run(tmp_path / "out")

    return run


def test_tensorboard_gets_each_epoch_once_and_the_scores(resumed):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    run = resumed("logger=tensorboard")
    events = EventAccumulator(str(run.folder / "tensorboard")).Reload()
    curve = events.Scalars("train_loss")
    assert [point.step for point in curve] == [1, 2]
    assert [point.value for point in curve] == pytest.approx(list(run.history["train_loss"]))
    assert [point.value for point in events.Scalars("held_out/accuracy")] == [
        pytest.approx(run.metrics["accuracy"])
    ]
    assert b"optimizer/lr" in events.PluginTagToContent("hparams")["_hparams_/session_start_info"]


@pytest.mark.slow
def test_mlflow_gets_the_config_each_epoch_and_the_scores(resumed, tmp_path):
    run = resumed("logger=mlflow")
    import mlflow

    client = mlflow.MlflowClient(f"sqlite:///{tmp_path / 'mlflow.db'}")
    attempts = client.search_runs([client.get_experiment_by_name("phytolab").experiment_id])
    assert [attempt.info.status for attempt in attempts] == ["FINISHED", "FAILED"]
    logged = client.get_run(run.status["mlflow_id"])
    curve = client.get_metric_history(logged.info.run_id, "train_loss")
    assert {point.step: point.value for point in curve} == pytest.approx(
        dict(enumerate(run.history["train_loss"], 1))
    )
    assert logged.data.metrics["held_out/accuracy"] == run.metrics["accuracy"]
    assert logged.data.params["optimizer/lr"] == str(run.config["optimizer"]["lr"])


@pytest.mark.parametrize("name", ["tensorboard", "mlflow"])
def test_a_missing_extra_is_named_before_anything_is_written(train, tmp_path, monkeypatch, name):
    monkeypatch.setitem(sys.modules, name, None)
    assert f'pip install ".[{name}]"' in train(f"logger={name}", fails=True)
    assert not list(tmp_path.iterdir())


def test_a_target_gets_its_arguments_and_the_runs_folder(train, tmp_path):
    train("logger._target_=pytorch_lightning.loggers.CSVLogger", "logger.name=mine")
    run, logs = Run(tmp_path / "out"), tmp_path / "out" / "mine" / "version_0"
    logged = pd.read_csv(logs / "metrics.csv")
    assert list(logged["train_loss"].dropna()) == pytest.approx(list(run.history["train_loss"]))
    assert list(logged["held_out/accuracy"].dropna()) == [pytest.approx(run.metrics["accuracy"])]
    assert yaml.safe_load((logs / "hparams.yaml").read_text()) == run.config


def test_python_gives_the_logger_itself(train):
    class Listing(CSVLogger):
        def log_metrics(self, metrics, step=None):
            self.rows.append(metrics)

    logger = Listing("elsewhere")
    logger.rows = []
    run = Run(api.train(*train.settings, logger=logger))
    assert [row.get("epoch") for row in logger.rows] == [1, 2, None]
    assert logger.rows[-1]["held_out/accuracy"] == run.metrics["accuracy"]


def test_what_is_no_logger_is_refused(train):
    assert "gives no pytorch_lightning.loggers.Logger" in train("logger._target_=builtins.object", fails=True)
