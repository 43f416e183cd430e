import importlib
import shutil
import sys
from functools import partial

import numpy as np
import onnx
import pandas as pd
import pytest
import torch
import yaml
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import nn

import phytolab as api
from phytolab.deploy.heat import heat_maps
from phytolab.deploy.predictor import Predictor
from phytolab.errors import UserError
from phytolab.models.checkpoint import load_model
from phytolab.models.network import infer
from phytolab.runs import Run, find_runs


@pytest.fixture(scope="module")
def own(phytolab, small, write_mine, tmp_path_factory):
    """A run of mine.Net, which lies beside mine.py."""
    home = tmp_path_factory.mktemp("own")
    write_mine(home)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(home)
        network = ("model=custom", "model._target_=mine.Net", "model.width=12")
        phytolab("train", *small, *network, "optimizer.lr=0.05", "output_dir=run")
    return Run(home / "run")


@pytest.fixture
def imported(own, monkeypatch):
    """The file that mine.py leaves if it runs, in a process that could import it and has not."""
    home = own.folder.parent
    monkeypatch.chdir(home)
    monkeypatch.syspath_prepend(home)
    monkeypatch.delitem(sys.modules, "mine", raising=False)
    (home / "imported").unlink(missing_ok=True)
    return home / "imported"


@pytest.mark.slow
def test_the_stored_graph_answers_as_the_users_class_does_with_the_stored_weights(own, imported):
    theirs = importlib.import_module("mine").Net(5, width=12).eval()
    theirs.load_state_dict(torch.load(own.checkpoint, weights_only=True)["state_dict"])
    model = load_model(own.checkpoint)
    pixels = np.stack(
        [model.description.preprocess.load(own.root / path) for path in own.predictions["path"]]
    )
    scaled = (pixels / 255 - IMAGENET_DEFAULT_MEAN) / IMAGENET_DEFAULT_STD
    images = torch.tensor(scaled, dtype=torch.float32).permute(0, 3, 1, 2).contiguous()

    logits, embeddings = infer(model.network, pixels)
    with torch.no_grad():
        np.testing.assert_allclose(logits, theirs(images), atol=1e-4)
        np.testing.assert_allclose(embeddings, theirs.body(images).mean((2, 3)), atol=1e-4)
    assert [own.metrics["classes"][n] for n in logits.argmax(1)] == list(own.predictions["predicted"])
    assert own.metrics["parameters"] == sum(weight.numel() for weight in theirs.parameters())
    assert imported.exists()  # so the other tests would notice an import


def test_every_verb_opens_the_run_and_none_imports_its_code(phytolab, own, imported, leaves, tmp_path):
    fused, bundle = tmp_path / "fused", tmp_path / "bundle"
    phytolab("report", own.folder)
    phytolab("fuse", f"run={own.folder}", "features=deep", "logger=csv", f"output_dir={fused}")
    phytolab("fuse", "--again", fused, "--show-config")
    phytolab("report", own.folder, fused, "--out", tmp_path / "summary")
    phytolab("export", own.folder, "--out", bundle, "--precision", "float")
    held_out = [own.root / path for path in own.predictions["path"]]
    for model, run in (own.folder, own), (bundle, own), (fused, Run(fused)):
        phytolab("predict", model, *held_out, "--out", tmp_path / f"{model.name}.csv")
        assert list(pd.read_csv(tmp_path / f"{model.name}.csv")["predicted"]) == list(
            run.predictions["predicted"]
        )
    phytolab("evaluate", own.folder, leaves, "--out", tmp_path / "scores")
    phytolab("predict", own.folder, held_out[0], "--explain", "--out", tmp_path / "why.csv")
    assert len(list(tmp_path.glob("why-explained/*.jpg"))) == 6
    phytolab("dashboard", own.folder.parent, fails=True)
    refusal = phytolab("train", "--again", own.folder, f"output_dir={tmp_path / 'again'}", fails=True).output

    assert "model._target_=mine.Net" in refusal and "--trust-code" in refusal
    assert not imported.exists()
    page = own.report.read_text(encoding="utf-8")
    assert "mine.Net(width=12)" in page and 'alt="class activation map"' in page


@pytest.mark.parametrize(
    "change",
    [
        lambda config: config.update(run="elsewhere"),
        lambda config: config.update(logger=config.pop("model")),
        lambda config: config["optimizer"].update(betas=[config.pop("model")]),
        lambda config: config.update(hydra={"callbacks": {"first": config.pop("model")}}),
    ],
)
def test_again_imports_no_target_wherever_it_stands(phytolab, own, imported, tmp_path, change):
    run = Run(shutil.copytree(own.folder, tmp_path / "shared"))
    change(config := run.config)
    run.write_config(config)
    phytolab("train", "--again", run.folder, f"output_dir={tmp_path / 'again'}", fails=True)
    assert not imported.exists()


@pytest.mark.parametrize("asking", ["--trust-code", "model._target_=mine.Net"])
def test_again_imports_the_code_when_asked(phytolab, own, imported, asking):
    output = phytolab("train", "--again", own.folder, asking, f"output_dir={own.folder}").output
    assert "finished already" in output and imported.exists()


def test_again_with_another_target_drops_the_old_parts_arguments(phytolab, own, imported):
    parts = ("model._target_=other.Net", "optimizer._target_=torch.optim.SGD")
    shown = yaml.safe_load(phytolab("train", "--again", own.folder, *parts, "--show-config").output)
    assert shown["model"] == {"_target_": "other.Net"}
    assert shown["optimizer"] == {"_target_": "torch.optim.SGD", "lr": 0.05}


def test_a_models_file_needs_only_its_target(phytolab, tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "mine.yaml").write_text("_target_: other.Net")
    shown = yaml.safe_load(phytolab("train", "--config-dir", tmp_path, "model=mine", "--show-config").output)
    assert (shown["model"], shown["data"]["size"]) == ({"_target_": "other.Net"}, 224)


def test_an_edit_of_the_users_file_is_another_run(phytolab, own, write_mine, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_mine(tmp_path, "\nNet.forward = lambda self, images: 1 / 0\n")
    again = ("train", "--again", own.folder, "--trust-code")
    assert "other settings" in phytolab(*again, f"output_dir={own.folder}", fails=True).output
    assert "ZeroDivisionError" in phytolab(*again, "output_dir=new", fails=True).output


def test_a_graph_that_reads_other_files_is_refused(own, tmp_path):
    stored = torch.load(own.checkpoint, weights_only=True)
    graph = onnx.load_from_string(stored["graph"]["onnx"].numpy().tobytes())
    weights = max(graph.graph.initializer, key=lambda tensor: len(tensor.raw_data))
    onnx.external_data_helper.set_external_data(weights, "notes.txt")
    stored["graph"]["onnx"] = torch.tensor(list(graph.SerializeToString()), dtype=torch.uint8)
    torch.save(stored, tmp_path / "best.ckpt")
    with pytest.raises(UserError, match="damaged"):
        load_model(tmp_path / "best.ckpt")


def test_a_graphs_map_is_brightest_on_what_decides_it(own, monkeypatch):
    model = load_model(own.checkpoint)
    monkeypatch.setattr(model.network, "outputs", lambda pixels: (pixels.float().amax((1, 2)),) * 2)
    pixels = np.zeros((40, 60, 3), np.uint8)
    pixels[1:5, 55:59, 0] = pixels[35:39, 1:5, 0] = 255  # either would suffice
    (heat,) = heat_maps(Predictor.from_model(model), pixels, np.array([[2, -1, -1]]) / 3)
    assert heat[0, -1] == heat[-1, 0] > 0 and np.count_nonzero(heat > heat.max() / 2) == 2


def test_no_fold_inherits_weights_through_what_a_factory_shares(small, tmp_path, monkeypatch):
    class Loss(nn.Module):
        def __init__(self, scale):
            super().__init__()
            self.scale = scale

        def forward(self, logits, labels):
            return nn.functional.cross_entropy(self.scale(logits), labels)

    body, scale = nn.Conv2d(3, 5, 48), nn.Linear(5, 5)
    before = [layer.weight.detach().clone() for layer in (body, scale)]
    monkeypatch.setattr("phytolab.models.own.as_graph", lambda *_: None)  # to save time
    monkeypatch.setattr("phytolab.training.train.write_results", lambda *_: 1 / 0)
    parts = {"model": lambda: nn.Sequential(body, nn.Flatten()), "loss": partial(Loss, scale)}
    with pytest.raises(ZeroDivisionError):
        api.train(*small, f"output_dir={tmp_path / 'run'}", **parts)
    assert [start.equal(layer.weight) for start, layer in zip(before, (body, scale), strict=True)] == [
        True
    ] * 2


@pytest.mark.slow
def test_each_fold_gets_a_fresh_copy_of_an_instance(small, tmp_path, monkeypatch):
    starts = []

    class Net(nn.Sequential):
        pass

    def note(run, parts, model, *_, **__):
        starts.append(model.network.backbone[2].weight.detach().clone())
        model.network.backbone[2].weight.data += 1
        raise UserError("Enough.")

    monkeypatch.setattr("phytolab.jobs.work.train", note)
    monkeypatch.setattr("phytolab.models.own.as_graph", lambda *_: None)  # to save time
    network = Net(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(3, 5))
    with pytest.raises(UserError):
        api.train(*small, "fold=0,1", f"output_dir={tmp_path}", multirun=True, model=network)
    assert [start.equal(network[2].weight) for start in starts] == [True, True]
    with pytest.raises(UserError, match="Give it again from Python"):
        api.train(f"output_dir={tmp_path / 'again'}", again=find_runs([tmp_path])[0].folder, trust_code=True)


@pytest.mark.parametrize(
    ("settings", "more", "said"),
    [
        (["model=custom"], "", "model._target_"),
        (["model._target_=mien.Net"], "", "Did you mean mine?"),
        (["model._target_=mine.Nett"], "", "Did you mean Net?"),
        (["model._target_=mine.Net", "model.widht=3"], "", "Did you mean width?"),
        (["model._target_=mine.Net"], "import not_installed", "No module named 'not_installed'"),
        (["model._target_=mine.make"], "def make(): return 3", "not a torch.nn.Module"),
        (["model._target_=mine.make"], "def make(): return Net(7)", "shape [2, 5], and gives [2, 7]"),
        (["model._target_=mine.make"], "def make(): return nn.Linear(3, 5)", "fails on photos of N×3×48×48"),
    ],
)
def test_a_mistake_is_told_in_a_line(
    phytolab, small, write_mine, tmp_path, monkeypatch, settings, more, said
):
    monkeypatch.chdir(tmp_path)
    write_mine(tmp_path, more)
    assert said in phytolab("train", *small, *settings, fails=True).output
