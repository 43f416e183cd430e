"""The parts of a recipe that the default model brings."""

import numpy as np
import pandas as pd
import pytest
import torch
import yaml

from phytolab.config.schema import TrainSettings
from phytolab.data.target import Targets
from phytolab.data.transforms import Augmentation, Augmenter
from phytolab.models.builder import build
from phytolab.models.checkpoint import load_model
from phytolab.models.folding import with_frozen_norms_folded
from phytolab.runs import Run
from phytolab.training import hardware
from phytolab.training.classifier import Classifier
from phytolab.training.optimization import make_optimizer


@pytest.fixture
def settings(phytolab):
    return lambda *words: TrainSettings(**yaml.safe_load(phytolab("train", "--show-config", *words).output))


@pytest.mark.parametrize("scheduler", ["onecycle", "poly", "cosine", "step", "exponential", "constant"])
def test_the_head_keeps_its_multiple_of_the_rate_under_a_schedule(settings, tiny, scheduler):
    chosen = settings(*tiny, f"scheduler={scheduler}", "trainer.head_rate=7")
    network = build(chosen.model, 3, 48)
    optimizer = make_optimizer(chosen.optimizer, network, network.head, chosen.trainer.head_rate)
    schedule = chosen.scheduler.make(optimizer, steps=20, epochs=2)
    assert optimizer.param_groups[1]["params"][0] is network.head.weight
    for _ in range(19):
        body, head = schedule.get_last_lr()
        assert head == pytest.approx(7 * body)
        optimizer.step()
        schedule.step()


@pytest.mark.parametrize(
    ("model", "native", "precision"),
    [
        ("mobilenetv2_pruned", True, "bf16-mixed"),
        ("mobilenetv2_pruned", False, "32-true"),
        ("mobilechilinet", True, "32-true"),
    ],
)
def test_a_cpu_trains_in_bf16_only_if_it_has_it_and_the_model_asks(
    settings, monkeypatch, model, native, precision
):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": native})
    assert hardware.precision(settings(f"model={model}", "trainer.accelerator=cpu").trainer) == precision


def test_colour_changes_the_hue_and_keeps_green_green():
    augment = Augmenter(Augmentation(flip=False, rotation=0, zoom_in=0, zoom_out=0, brightness=0, colour=0.3))
    leaf = np.full((4, 4, 3), (60, 140, 60), np.uint8)
    red, green, blue = np.array([augment(leaf, seed)[0, 0] for seed in range(50)], int).T
    assert (red > blue).any() and (red < blue).any()
    assert (green > np.maximum(red, blue)).all()


@pytest.mark.parametrize(
    "preset", [[], pytest.param(["experiment=accurate"], marks=pytest.mark.slow)], ids=["default", "accurate"]
)
def test_a_preset_learns_and_stores_only_what_it_may_change(phytolab, settings, leaves, tmp_path, preset):
    small = [*preset, "data.size=64", "trainer.max_epochs=4", "logger=csv"]
    phytolab("train", *small, f"data.root={leaves}", f"output_dir={tmp_path}")
    run = Run(tmp_path)
    assert run.metrics["accuracy"] > 0.5

    before, after = build(settings(*small).model, 5, 64), load_model(run.checkpoint).network.state_dict()
    changed = {name for name, tensor in before.state_dict().items() if not torch.equal(tensor, after[name])}
    assert changed == {name for name, weight in before.named_parameters() if weight.requires_grad}


def test_a_checkpoint_resumes_though_its_release_folded_fewer_layers(settings):
    chosen = settings("model=dspp_efficientnet", "data.size=64")
    network, photos = build(chosen.model, 3, 64).eval(), pd.DataFrame({"label": [*"abc"]})
    task = Targets.one_label("abc"), photos, photos, chosen.recipe
    today = Classifier(with_frozen_norms_folded(network), *task)
    with torch.no_grad():
        for weight in filter(lambda weight: weight.requires_grad, network.parameters()):
            weight.add_(torch.randn_like(weight), alpha=0.001)
    checkpoint = {"state_dict": Classifier(network, *task).state_dict()}

    today.on_load_checkpoint(checkpoint)
    today.load_state_dict(checkpoint["state_dict"])

    pixels = torch.randint(256, (2, 64, 64, 3))
    torch.testing.assert_close(today.network(pixels), network(pixels), atol=1e-4, rtol=1e-3)


def test_views_that_training_never_shows_get_a_warning(phytolab, tiny, leaves, tmp_path):
    upright = ["+model.views=2", "augment=none", f"data.root={leaves}", f"output_dir={tmp_path}"]
    assert "model.views=1" in phytolab("train", *tiny, *upright).output


@pytest.mark.parametrize(
    ("verb", "override", "message"),
    [
        ("train", "model.name=resnet18", "add model=timm"),
        ("train", "model.members.small.name=resnet18", "family=timm"),
        ("fuse", "model.members.large.tuned=all", "trains no network"),
    ],
)
def test_an_ensemble_refuses_keys_that_would_change_nothing(phytolab, tmp_path, verb, override, message):
    output = phytolab(verb, "model=ensemble", override, f"output_dir={tmp_path}", fails=True).output
    assert message in " ".join(output.split())


def test_a_large_set_gets_no_fewer_epochs_than_one_of_5000_photos(settings):
    rule = settings().trainer.auto_epochs
    assert [rule.settle("auto", photos) for photos in (500, 2000, 5000, 17_000, 50_000)] == [12, 6, 4, 4, 4]
