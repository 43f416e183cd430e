"""Fine-tuning on a stem's cached maps, against the whole network on the pixels."""

from types import SimpleNamespace

import numpy as np
import pytest
import timm
import torch

from phytolab.data.preprocess import Preprocess
from phytolab.data.target import Amount, Label, Targets
from phytolab.data.transforms import Augmentation
from phytolab.data.variants import variants
from phytolab.fusion.blend.compute import Compute
from phytolab.fusion.blend.heads import Lesson
from phytolab.fusion.blend.tuned_heads import TunedTrainer, stem_maps
from phytolab.fusion.settings import TunedHeadSettings
from phytolab.models.architecture import Architecture
from phytolab.models.objectives import Objective
from phytolab.training.train import new_model

TARGETS = Targets((Label(("green", "red"), "colour"), Amount((), "area")))
CPU = Compute("cpu", torch.float32)
PHOTOS = variants([f"red or green {number}" for number in range(48)], 48)
IS_RED = np.arange(48) % 2
TRUTH = np.column_stack([1 - IS_RED, IS_RED, 1000 + 100 * IS_RED]).astype(np.float32)[PHOTOS["row"]]
TINTS = 100 * np.eye(3)[1 - IS_RED][:, None, None]
PIXELS = (np.random.default_rng(0).integers(0, 150, (48, 32, 32, 3)) + TINTS).astype(np.uint8)
CACHED = SimpleNamespace(preprocess=Preprocess(32), take=PIXELS.__getitem__)
FLIP = Augmentation(flip=True, rotation=0, zoom_in=0, zoom_out=0, brightness=0)


def untrained(stages, frozen_stages, pretrained):
    tuned = {"family": "mobilenet", "name": "cut", "tuned": "pointwise", "pooling": "rms"}
    tuned |= {"stages": stages, "frozen_stages": frozen_stages}
    blend = {"patch_heads": 1, "patch_width": 2, "tuned": tuned}
    architecture = Architecture(
        family="timm", name="test_vit", depths=[1], pretrained=pretrained, blend=blend
    )
    return new_model(architecture, TARGETS, Preprocess(32), seed=0)


@pytest.fixture
def model(monkeypatch):
    """Frozen as a pretrained one is, with no download. Its norms do something, so that a wrong fold shows."""
    create = timm.create_model
    monkeypatch.setattr(timm, "create_model", lambda name, pretrained, **options: create(name, **options))
    model = untrained([[1, 16, 1, 1], [6, 24, 2, 2]], frozen_stages=1, pretrained=True)
    for layer in model.network.eval().modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.running_mean.normal_(0, 0.1)
            layer.running_var.uniform_(0.3, 0.6)
    return model


def test_a_head_learns_in_its_pointwise_layers_alone_and_answers_alike_in_the_final_network(model):
    network, rates = model.network, {"lr": 0.003, "head_rate": 10, "weight_decay": 0.1}
    settings = TunedHeadSettings(
        network=model.architecture.blend.tuned, augment=FLIP, batch_size=8, smoothing=0, **rates
    )
    before = {key: value.clone() for key, value in network.tuned_heads[0].state_dict().items()}
    views, maps = stem_maps(model, CACHED, PHOTOS, CPU, FLIP), stem_maps(model, CACHED, PHOTOS, CPU)
    trainer = TunedTrainer(views, maps, settings, 40, CPU, network.tuned_heads[0])
    lesson = Lesson(np.arange(32), TRUTH[:32], np.ones(32), Objective(TARGETS, TRUTH[:32]))

    head = trainer.train(lesson, np.random.default_rng(0))

    def moved(module):
        return {key for key, value in module.state_dict().items() if not value.equal(before[key])}

    scored = trainer.logits(head, np.arange(32, 48))
    assert scored[:, :2].argmax(axis=1).tolist() == TRUTH[32:, 1].tolist()
    assert scored[:, 2] == pytest.approx(TRUTH[32:, 2], abs=25)
    pointwise = {key for key, value in before.items() if value.shape[2:] == (1, 1)}
    assert moved(head) == pointwise | {"classify.weight", "classify.bias"}
    assert not moved(network.tuned_heads[0])  # from which the other heads start

    network.tuned_heads[0].load_state_dict(head.state_dict())
    network.shares[:2] = 0
    with torch.no_grad():
        final = network(torch.tensor(PIXELS[PHOTOS["row"][32:]])).numpy()
    np.testing.assert_allclose(final, scored, rtol=1e-4, atol=0.01)


def test_stems_with_the_same_weights_and_other_strides_do_not_share_their_maps():
    models = (untrained([[1, 8, 1, stride]], frozen_stages=1, pretrained=False) for stride in (1, 2))
    shapes = [stem_maps(each, CACHED, PHOTOS, CPU)[np.arange(1)].shape for each in models]
    assert shapes == [(1, 16, 16, 8), (1, 8, 8, 8)]
