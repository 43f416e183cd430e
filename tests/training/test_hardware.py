"""What runs make of machines that this one is not. Each is simulated at the calls that tell torch of it."""

import multiprocessing
import sys

import nbformat
import pytest
import torch
import yaml
from nbclient import NotebookClient

from phytolab.config.schema import TrainSettings
from phytolab.runs import Run
from phytolab.training import cards, hardware


@pytest.fixture
def machine(monkeypatch, tmp_path):
    def simulate(*, card=None, capability=None, build=None):
        """`capability` is that of a card that torch sees, and `build` the CUDA that torch is for."""
        if card and sys.platform == "win32":
            pytest.skip("the stand-in for nvidia-smi is a shell script")
        (folder := tmp_path / "bin").mkdir()
        if card:
            (folder / "nvidia-smi").write_text(f"#!/bin/sh\necho {card}\n")
            (folder / "nvidia-smi").chmod(0o755)
        monkeypatch.setenv("PATH", str(folder))
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        monkeypatch.setattr(torch.version, "cuda", build)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: bool(capability))
        if capability:
            monkeypatch.setattr(
                torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_90", "sm_120", "compute_120"]
            )
            monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: capability)
            monkeypatch.setattr(torch.cuda, "get_device_name", lambda: card)

    return simulate


@pytest.fixture(scope="module")
def trainer(phytolab):
    return TrainSettings(**yaml.safe_load(phytolab("train", "--show-config").output)).trainer


@pytest.mark.parametrize(
    ("found", "device", "cause"),
    [
        ({"build": "13.0"}, "cpu", None),
        ({"card": "RTX 3050"}, "cpu", "The RTX 3050 lies idle: this build of torch is for CPUs only"),
        ({"card": "RTX 3050", "build": "13.0"}, "cpu", "cannot start CUDA 13.0"),
        ({"card": "Tesla P100", "build": "13.0", "capability": (6, 0)}, "cpu", "is for newer cards"),
        ({"card": "Tesla T4", "build": "13.0", "capability": (7, 5)}, "cuda", None),
        ({"card": "B200", "build": "13.0", "capability": (10, 0)}, "cuda", None),
    ],
)
def test_a_card_is_used_or_the_cause_is_named(machine, trainer, found, device, cause):
    machine(**found)
    assert hardware.accelerator(trainer) == device
    assert cause in cards.why_idle() if cause else cards.why_idle() is None


def test_a_card_that_the_user_hid_gets_no_warning(machine, monkeypatch):
    machine(card="RTX 3050", build="13.0")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert cards.why_idle() is None


def test_a_run_says_what_it_computes_on_and_what_lies_idle(machine, train):
    machine(card="RTX 3050")
    train("trainer.accelerator=auto", "trainer.precision=32-true", "trainer.max_epochs=1")
    assert "The RTX 3050 lies idle" in train.output
    assert "Computing on the CPU, with precision 32-true." in train.output

    train("trainer.accelerator=cuda", fails=True)
    assert "for CPUs only" in train.output


@pytest.mark.parametrize(("start", "workers"), [("fork", 8), ("spawn", 2), ("forkserver", 2)])
def test_few_loaders_start_where_each_would_import_torch(machine, trainer, monkeypatch, start, workers):
    machine(card="Tesla T4", build="13.0", capability=(7, 5))
    monkeypatch.setenv("OMP_NUM_THREADS", "16")
    monkeypatch.setattr(multiprocessing, "get_start_method", lambda allow_none: start)
    assert hardware.workers(trainer) == workers


@pytest.mark.slow
def test_spawned_loaders_give_the_same_run(train, assert_same_outcome):
    before = multiprocessing.get_start_method(allow_none=True)
    multiprocessing.set_start_method("spawn", force=True)
    try:
        spawned = train("trainer.workers=1")
    finally:
        multiprocessing.set_start_method(before, force=True)
    assert_same_outcome(spawned, train("trainer.workers=0"))


@pytest.mark.slow
def test_a_notebook_trains_on_two_devices_with_a_loss_from_one_of_its_cells(
    tiny, leaves, tmp_path, monkeypatch
):
    for name in ("IPYTHONDIR", "JUPYTER_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "jupyter"))
    settings = [*tiny, "trainer.devices=2", f"data.root={leaves}", f"output_dir={tmp_path / 'run'}"]
    cell = f"""
import phytolab, torch

class Constant(torch.nn.Module):
    def forward(self, logits, labels):
        return 0 * logits.sum() + 7

phytolab.train(*{settings!r}, loss=Constant)
"""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell)])
    NotebookClient(notebook, kernel_name="python3", timeout=600).execute()
    run = Run(tmp_path / "run")
    assert run.done
    assert list(run.history["train_loss"]) == pytest.approx([7, 7])
