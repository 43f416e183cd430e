"""Every family of networks takes photos that are not square."""

import numpy as np
import pytest
import torch

from phytolab.data.preprocess import Preprocess
from phytolab.data.target import Targets
from phytolab.deploy.predictor import Predictor
from phytolab.models.architecture import Architecture
from phytolab.models.checkpoint import load_model, save_model
from phytolab.models.cost import multiply_adds
from phytolab.training.train import new_model

MOBILENET = {"family": "mobilenet", "name": "small", "stages": [[1, 8, 1, 2]], "pooling": "rms"}
EFFICIENTNET = {"family": "timm", "name": "test_efficientnet"}
FAMILIES = {
    "mobilenet": MOBILENET,
    "timm": EFFICIENTNET,
    "transformer": {"family": "timm", "name": "test_vit.r160_in1k"},
    "pyramid": EFFICIENTNET | {"pyramid": "deformable", "levels": (1, 2, 3, 6)},
    "torchvision": {"family": "torchvision", "name": "shufflenet_v2_x0_5"},
    "ensemble": {
        "family": "ensemble",
        "name": "pair",
        "views": 4,
        "members": {"a": MOBILENET, "b": MOBILENET},
    },
}


@pytest.mark.parametrize("family", FAMILIES)
def test_it_learns_is_stored_and_answers_at_an_oblong_size(family, tmp_path):
    architecture = Architecture(pretrained=False, **FAMILIES[family])
    model = new_model(architecture, Targets.one_label("abc"), Preprocess((32, 64)), seed=0)
    pixels = np.random.default_rng(0).integers(256, size=(4, 32, 64, 3), dtype=np.uint8)
    model.network.train()(torch.tensor(pixels)).square().sum().backward()
    assert all(parameter.grad.isfinite().all() for parameter in model.network.parameters())
    assert multiply_adds(model.network.eval(), (32, 64)) > 0

    save_model(tmp_path / "best.ckpt", model)
    stored = Predictor.from_model(load_model(tmp_path / "best.ckpt"))
    assert stored.preprocess.shape == (32, 64)
    np.testing.assert_allclose(
        stored.infer(pixels)[0], model.network(torch.tensor(pixels)).detach(), atol=1e-4
    )
