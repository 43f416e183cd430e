"""`doctor` and `--fetch`, which prepare a machine."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from huggingface_hub import close_session, constants

from phytolab.runs import Run

FIT_WEIGHTS = ("vit_small_patch14_reg4_dinov2.lvd142m", "efficientnet_b0.ra_in1k", "mobilenetv2_100.ra_in1k")


@pytest.fixture(autouse=True)
def _no_card(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


def test_a_sound_machine_passes_and_is_told_which_weights_it_lacks(phytolab, tmp_path, monkeypatch):
    folder = tmp_path / f"models--timm--{FIT_WEIGHTS[1]}"
    for name, text in {"refs/main": "abc", "snapshots/abc/model.safetensors": ""}.items():
        (folder / name).parent.mkdir(parents=True)
        (folder / name).write_text(text)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    output = phytolab("doctor").output
    assert f"not here yet: {FIT_WEIGHTS[0]}, {FIT_WEIGHTS[2]}\n" in output
    assert os.environ["PHYTOLAB_CACHE"] in output and "up to rounding" in output


@pytest.mark.parametrize("fault", [lambda weight: weight.flip(-1), lambda weight: weight * torch.nan])
def test_wrong_arithmetic_is_found(phytolab, monkeypatch, fault):
    convolve = torch.nn.functional.conv2d

    def faulty(features, weight, *rest):
        return convolve(features, weight if weight.dtype == torch.float64 else fault(weight), *rest)

    monkeypatch.setattr(torch.nn.functional, "conv2d", faulty)
    assert "is off by" in phytolab("doctor", fails=True).output


def test_a_cache_that_cannot_be_written_is_a_fault(phytolab, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("PHYTOLAB_CACHE", str(tmp_path / "file"))
    assert "Set PHYTOLAB_CACHE" in phytolab("doctor", fails=True).output


def fetched(output):
    pairs = (line.partition(": ") for line in output.splitlines())
    return {name: Path(folder) for name, _, folder in pairs if folder}


@pytest.mark.parametrize(
    ("words", "names"),
    [
        (["train", "model=mobilechilinet"], []),
        (["fuse", "features=colour"], []),
        (["train", "-m", "model=mobilechilinet,mobilenetv2_pruned", "fold=0,1"], FIT_WEIGHTS[2:]),
    ],
)
def test_fetch_gets_what_any_job_of_the_command_needs_and_runs_none(phytolab, tmp_path, words, names):
    folders = fetched(phytolab(*words, f"output_dir={tmp_path / 'run'}", "--fetch").output)
    assert list(folders) == list(names)
    assert all(any(folder.rglob("model.safetensors")) for folder in folders.values())
    assert not (tmp_path / "run").exists()


def test_a_timeout_of_decades_does_not_stop_a_download(phytolab, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 1_500_000_000)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    close_session()  # it is a new connection that overflows
    assert FIT_WEIGHTS[2] in fetched(phytolab("train", "--fetch").output)


@pytest.mark.slow
def test_the_fetched_folders_let_another_machine_fit_without_a_network(phytolab, leaves, tmp_path):
    folders = fetched(phytolab("fit", "--fetch").output)
    assert tuple(folders) == FIT_WEIGHTS
    for folder in folders.values():
        shutil.copytree(folder, tmp_path / "hub" / folder.name)
    settings = [f"data.root={leaves}", "data.size=28", "split.folds=3", "logger=csv"]
    with socket.create_server(("127.0.0.1", 0)) as closed:
        hub = f"http://127.0.0.1:{closed.getsockname()[1]}"
    subprocess.run(
        [sys.executable, "-m", "phytolab", "fit", *settings, f"output_dir={tmp_path / 'run'}"],
        env=os.environ | {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_ENDPOINT": hub},
        check=True,
    )
    assert Run(tmp_path / "run").done
