import json
import subprocess

import pandas as pd
import pytest

from phytolab.runs import Run, find_runs
from phytolab.tracking import wandb_runs
from phytolab.training.classifier import Classifier


@pytest.fixture
def train(phytolab, tiny, leaves, tmp_path, monkeypatch):
    monkeypatch.setattr("phytolab.jobs.sweep.write_run_report", lambda run: run.report)  # slow, and not W&B's

    def command(*overrides, fails=False):
        where = (f"data.root={leaves}", f"output_dir={tmp_path / 'out'}")
        return phytolab("train", *tiny, "logger=wandb", *where, *overrides, fails=fails).output

    return command


def test_a_sweep_logs_one_run_per_job_in_one_group(logged_sweep, offline_runs):
    folder, output = logged_sweep
    logged = offline_runs(folder)
    assert [each.run.run_id for each in logged] == [run.status["wandb_id"] for run in find_runs([folder])]
    assert len({each.run.run_id for each in logged}) == 2
    [group] = {each.run.run_group for each in logged}
    assert group.startswith(folder.name)
    assert [each.config["swept"] for each in logged] == [{"optimizer": "adam"}, {"optimizer": "adamw"}]
    assert [each.of("exit")[0].exit_code for each in logged] == [0, 0]

    paths = output.partition("wandb sync ")[2].splitlines()[0]
    expanded = subprocess.run(f"printf '%s\\n' {paths}", shell=True, capture_output=True, text=True).stdout
    assert sorted(expanded.splitlines()) == sorted(str(each.folder) for each in logged)


def test_config_curves_and_tables_are_those_of_the_run_folder(logged_sweep, offline_runs):
    for run in find_runs([logged_sweep[0]]):
        [logged] = offline_runs(run.folder)
        assert {key: logged.config[key] for key in run.config} == run.config
        pd.testing.assert_frame_equal(pd.DataFrame(logged.curves)[list(run.history)], run.history)
        assert logged.summary["held_out/accuracy"] == run.metrics["accuracy"]
        assert logged.summary["validation/accuracy"] == run.metrics["validation"]["accuracy"]
        per_class = {row.pop("class"): row for row in logged.table("held_out/per_class")}
        assert per_class == run.metrics["per_class"]
        label, predicted = run.predictions["label"], run.predictions["predicted"]
        assert logged.table("held_out/confusion") == [
            {"label": a} | {f"as {b}": ((label == a) & (predicted == b)).sum() for b in per_class}
            for a in per_class
        ]


def test_only_tables_are_uploaded_and_no_photo_is_named(logged_sweep, offline_runs, leaves):
    names = {photo.name for photo in leaves.rglob("*.*")}
    for logged in offline_runs(logged_sweep[0]):
        stored = [path for path in (logged.folder / "files").rglob("*") if path.is_file()]
        assert [path.name.partition(".")[2] for path in stored] == ["table.json"] * 2
        assert {artifact.type for artifact in logged.of("artifact")} == {"run_table"}
        assert not logged.of("output_raw") and not logged.of("stats")
        everything = str(logged.records) + "".join(path.read_text() for path in stored)
        assert not [name for name in names if name in everything]


def test_a_resumed_job_is_one_run_with_its_id_and_all_its_epochs(train, offline_runs, tmp_path, monkeypatch):
    start_epoch = Classifier.on_train_epoch_start

    def fail_in_the_third(module):
        if module.current_epoch == 2:
            raise MemoryError
        start_epoch(module)

    with monkeypatch.context() as patch:
        patch.setattr(Classifier, "on_train_epoch_start", fail_in_the_third)
        train("trainer.max_epochs=3", fails=True)
    [failed] = offline_runs(tmp_path)
    assert failed.of("exit")[0].exit_code == 1

    train("trainer.max_epochs=3", "logger.upload_checkpoint=true")
    [resumed] = offline_runs(tmp_path)
    assert resumed.run.run_id == failed.run.run_id
    assert [scores["epoch"] for scores in resumed.curves] == [1, 2, 3]
    [model] = [artifact for artifact in resumed.of("artifact") if artifact.type == "model"]
    assert [entry.path for entry in model.manifest.contents] == ["best.ckpt"]


@pytest.mark.parametrize(
    "where", ["wandb.init", "wandb.Table", "pytorch_lightning.loggers.WandbLogger.log_metrics"]
)
def test_a_failing_logger_costs_no_run(train, tmp_path, monkeypatch, where):
    def fail(*_, **__):
        raise FileNotFoundError(2, "The filename or extension is too long")

    monkeypatch.setattr(where, fail)
    assert "the job goes on. The filename or extension is too long" in train("trainer.max_epochs=1")
    assert Run(tmp_path / "out").done


def test_a_final_model_logs_its_validation_tables(train, offline_runs, tmp_path):
    train("fold=none", "trainer.max_epochs=1")
    [logged] = offline_runs(tmp_path)
    assert len(logged.table("validation/per_class")) == 5
    assert not [key for key in logged.summary if key.startswith("held_out")]


def test_an_optimistic_run_is_tagged(train, offline_runs, tmp_path):
    train("protocol=paper", "split.copies=1", "trainer.max_epochs=1")
    [logged] = offline_runs(tmp_path)
    assert list(logged.of("run")[-1].tags) == ["optimistic"]
    assert logged.summary["optimistic"]


def test_without_a_key_it_logs_offline_and_asks_nothing(train, service, offline_runs, tmp_path, monkeypatch):
    monkeypatch.setattr("wandb.errors.term.can_use_terminput", lambda: True)
    monkeypatch.setattr("wandb.errors.term.terminput", lambda *_, **__: pytest.fail("It prompted."))
    assert "wandb sync" in train("trainer.max_epochs=1")
    assert len(offline_runs(tmp_path)) == 1
    assert not service.requests


def test_with_a_key_it_says_so_first_and_goes_online(train, logged_in, offline_runs, tmp_path, monkeypatch):
    said = []
    monkeypatch.setattr(
        "phytolab.output.terminal.say", lambda text: said.append((text, len(logged_in.requests)))
    )
    train("logger.project=leaves")
    assert [requests for text, requests in said if "Logging online" in text] == [0]
    assert not offline_runs(tmp_path)
    opened = logged_in.sent("upsertBucket")[0]
    assert (opened["project"], opened["name"]) == ("leaves", Run(tmp_path / "out").status["wandb_id"])
    streams = [request.get("files", {}).get("wandb-history.jsonl", {}) for request in logged_in.requests]
    rows = [json.loads(line) for stream in streams for line in stream.get("content", ())]
    assert [row["epoch"] for row in rows if "train_loss" in row] == [1, 2]


def test_a_key_is_not_used_when_offline_is_asked_for(train, logged_in):
    assert "wandb sync" in train("trainer.max_epochs=1", "logger.offline=true")
    assert not logged_in.requests


@pytest.mark.slow
def test_a_server_that_is_down_is_waited_for_once(train, logged_in, offline_runs, tmp_path, monkeypatch):
    logged_in.status = 503
    monkeypatch.setattr(wandb_runs, "CONNECT_SECONDS", 1)
    output = train("-m", "seed=0,1", "trainer.max_epochs=1")
    assert output.count("could not be reached") == 1
    assert [len(logged.curves) for logged in offline_runs(tmp_path)] == [1, 1]
