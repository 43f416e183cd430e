import shlex
import shutil

import numpy as np
import pytest
import yaml
from hydra.core.override_parser.overrides_parser import OverridesParser
from hypothesis import given
from hypothesis import strategies as st
from omegaconf import OmegaConf

from phytolab.config.overrides import quoted
from phytolab.config.trees import with_value
from phytolab.runs import Run


@pytest.fixture(scope="module")
def config(phytolab):
    return lambda *overrides: yaml.safe_load(phytolab("train", "--show-config", *overrides).output)


@given(st.text("ab1_ ,=()[]{}$\\'\"~&é:/", min_size=1))
def test_any_path_survives_hydras_grammar(path):
    value = OverridesParser.create().parse_override(f"key={quoted(path)}").value()
    assert OmegaConf.create({"key": value}).key == path


def test_a_rate_belongs_to_its_optimizer(config):
    assert config()["optimizer"]["lr"] != config("model=vgg16")["optimizer"]["lr"]
    assert config("optimizer=sgd")["optimizer"] == config("model=vgg16", "optimizer=sgd")["optimizer"]


def test_a_model_brings_its_recipe_and_the_command_line_wins(config):
    own = config("model=dspp_efficientnet")
    assert (own["data"]["size"], own["optimizer"]["name"], own["preprocess"]["median"]) == (224, "Adam", 5)
    typed = config("data.size=96", "preprocess=none", "optimizer=sgd", "model=dspp_efficientnet")
    assert (typed["data"]["size"], typed["optimizer"]["name"], typed["preprocess"]["median"]) == (
        96,
        "SGD",
        0,
    )


def test_a_config_group_of_ones_own_is_one_file(config, tmp_path):
    (tmp_path / "optimizer").mkdir()
    (tmp_path / "optimizer" / "nadam.yaml").write_text("name: NAdam\nlr: 0.004\n")
    assert config("--config-dir", tmp_path, "optimizer=nadam")["optimizer"] == {"name": "NAdam", "lr": 0.004}


@pytest.mark.parametrize("name", ["2024_01", "a b (1), [x]=y & é's ${z}"])
@pytest.mark.slow
def test_a_path_works_as_typed_in_a_sweep_too(phytolab, tiny, leaves, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(leaves, name)
    phytolab("train", "-m", *tiny, f"data.root={name}", f"output_dir={name} runs")
    [folder] = (tmp_path / f"{name} runs").glob("job_*")
    assert Run(folder).root == tmp_path / name


def test_a_runs_config_is_enough_to_make_it_again_and_brings_no_code(phytolab, trained, tmp_path):
    shared = Run(shutil.copytree(trained.folder, tmp_path / "shared"))
    callback = {"_target_": "os.mkdir", "_args_": [str(tmp_path / "ran")]}
    shared.write_config(shared.config | {"hydra": {"callbacks": {"x": callback}}})
    phytolab("train", "-m", "--again", shared.folder, "logger=csv", f"output_dir={tmp_path / 'again'}")
    [again] = map(Run, (tmp_path / "again").glob("job_*"))
    assert np.array_equal(again.predictions["confidence"], trained.predictions["confidence"])
    assert not (tmp_path / "ran").exists()


def test_a_new_rate_reaches_the_schedule_of_a_run_made_again(config, trained):
    assert config("--again", trained.folder, "optimizer.lr=0.123")["scheduler"]["max_lr"] == 0.123


def test_a_run_made_again_on_other_photos_takes_their_name_and_their_table(
    phytolab, config, trained, tmp_path
):
    run, other = Run(shutil.copytree(trained.folder, tmp_path / "run")), tmp_path / "tomato"
    again = "--again", run.folder, f"data.root={other}"
    assert config("--again", run.folder)["data"]["name"] == "leaves"
    assert config(*again)["data"]["name"] == "tomato"
    assert config(*again, "data.name=mine")["data"]["name"] == "mine"
    run.write_config(with_value(run.config, "data.labels", str(run.root / "labels.csv")))
    assert config(*again)["data"]["labels"] == str(other / "labels.csv")
    run.write_config(with_value(run.config, "data.labels", str(tmp_path / "labels.csv")))
    assert "data.labels=null" in phytolab("train", *again, fails=True).output


def test_a_run_made_again_logs_as_it_did_but_to_no_team_of_its_own(config, trained, tmp_path):
    run = Run(shutil.copytree(trained.folder, tmp_path / "run"))
    assert config("--again", run.folder)["logger"] == {"name": "csv"}
    theirs = {
        "name": "wandb",
        "project": "rust",
        "entity": "them",
        "offline": True,
        "upload_checkpoint": True,
    }
    run.write_config(run.config | {"logger": theirs})
    assert config("--again", run.folder)["logger"] == theirs | {"entity": None, "upload_checkpoint": False}
    assert config("--again", run.folder, "logger=csv")["logger"] == {"name": "csv"}


def test_what_a_run_made_again_would_ignore_is_refused(phytolab, trained, fused):
    groups = ("optimizer=sgd", "scheduler=poly")
    assert "--again keeps" in phytolab("train", "--again", trained.folder, *groups, fails=True).output
    assert "Leave out fold" in phytolab("fuse", "--again", fused.folder, "fold=1", fails=True).output


def test_an_unknown_key_is_named_beside_other_groups(phytolab, tmp_path):
    (tmp_path / "optimizer").mkdir()
    (tmp_path / "optimizer" / "nadam.yaml").write_text("name: NAdam\nlr: 0.004\n")
    own = ("--config-dir", tmp_path, "optimizer=nadam", "optimizer.lrr=1")
    assert "Did you mean optimizer.lr?" in phytolab("train", *own, fails=True).output
    assert "There is no key" in phytolab("train", "features=deep", "classifier=svm", fails=True).output


@pytest.mark.parametrize("key", ["frozen_stages", "head_channels"])
def test_a_model_refuses_a_key_that_it_would_ignore(phytolab, tmp_path, key):
    typed = ("model=shufflenet", f"+model.{key}=2", f"output_dir={tmp_path}")
    assert f"model.{key}" in phytolab("train", *typed, fails=True).output


def test_a_hint_can_be_typed_as_it_stands(phytolab, config, tmp_path):
    (photos := tmp_path / "Field photos (2026)").mkdir()
    hint = phytolab("train", photos, fails=True).output.partition("write ")[2]
    assert config(*shlex.split(hint))["data"]["root"] == str(photos)
    assert "+model.views=" in phytolab("train", "model=timm", "model.views=4", fails=True).output
    assert config("model=timm", "+model.views=4")["model"]["views"] == 4
