from importlib.resources import files

import pytest
import timm
import torch
import torchvision
import yaml

from phytolab.errors import UserError
from phytolab.models.architecture import Architecture
from phytolab.models.builder import MOBILENET_WEIGHTS, build
from phytolab.models.checkpoint import load_model
from phytolab.models.folding import with_frozen_norms_folded
from phytolab.models.network import count_parameters

MODELS = sorted(path.name.removesuffix(".yaml") for path in (files("phytolab.conf") / "model").iterdir())


@pytest.fixture(scope="module")
def configured(phytolab):
    def network(*overrides):
        config = yaml.safe_load(phytolab("train", "--show-config", *overrides).output)
        size = config["data"]["size"]
        pixels = torch.randint(256, (2, size, size, 3), dtype=torch.uint8, generator=torch.manual_seed(0))
        return build(Architecture(**config["model"]), 5, size).eval(), pixels

    return network


@pytest.fixture(scope="module")
def imagenet(phytolab):
    phytolab("train", "--fetch")
    return timm.create_model(MOBILENET_WEIGHTS, pretrained=True).eval()


@pytest.mark.parametrize(
    ("model", "parameters", "side"), [("mobilenetv2", 2_230_277, 7), ("mobilechilinet", 555_717, 16)]
)
def test_paper_as_networks_have_its_parameter_counts_and_map_sizes(configured, model, parameters, side):
    network, pixels = configured(f"model={model}", "model.pretrained=false")
    assert count_parameters(network) == parameters
    assert network.feature_map(pixels).shape[1:] == (1280, side, side)


def test_a_stage_table_gives_the_network_that_torchvision_makes_of_it(configured):
    table = [[1, 16, 2, 1], [4, 40, 1, 2], [3, 40, 2, 1]]
    network, pixels = configured("model=mobilechilinet", f"model.stages={table}")
    theirs = torchvision.models.MobileNetV2(5, inverted_residual_setting=table).features.eval()
    theirs.load_state_dict(
        dict(zip(theirs.state_dict(), network.backbone.state_dict().values(), strict=True))
    )
    images = ((pixels - network.mean) / network.std).permute(0, 3, 1, 2)
    torch.testing.assert_close(network.feature_map(pixels), theirs(images))


@pytest.mark.parametrize("model", [model for model in MODELS if model != "custom"])
@pytest.mark.slow
def test_every_model_takes_a_training_step(configured, model):
    network, pixels = configured(f"model={model}", "model.pretrained=false", "data.size=64")
    torch.nn.init.normal_(network.head.weight)
    first = next(network.parameters())  # its gradient has come through every layer
    assert torch.autograd.grad(network.train()(pixels).square().sum(), first)[0].abs().sum() > 0


def test_the_default_model_computes_what_imagenets_does_up_to_the_cut(configured, imagenet):
    network, pixels = configured()
    images = torchvision.transforms.functional.normalize(
        pixels.permute(0, 3, 1, 2) / 255, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
    )
    cut = imagenet.blocks[5][0]
    expected = cut.bn1(cut.conv_pw(imagenet.blocks[:5](imagenet.bn1(imagenet.conv_stem(images)))))
    torch.testing.assert_close(network.feature_map(pixels), expected, atol=1e-3, rtol=1e-3)
    assert round(count_parameters(network), -4) == 600_000


def test_a_narrower_stage_keeps_imagenets_strongest_channels_and_is_not_frozen(configured, imagenet):
    network, _ = configured("model.stages=[[1,16,1,1],[3,16,1,2]]")
    _, first, second, _ = network.backbone.features
    scales = imagenet.blocks[1][0].bn3.weight
    assert set(second[0].conv[-1].weight.tolist()) == set(scales[scales.abs().topk(16).indices].tolist())
    filters = {tuple(kernel.flatten().tolist()) for kernel in imagenet.blocks[1][0].conv_dw.weight}
    assert {tuple(kernel.flatten().tolist()) for kernel in second[0].conv[1][0].weight} < filters
    assert not any(parameter.requires_grad for parameter in first.parameters())
    assert all(parameter.requires_grad for parameter in second.parameters())


@pytest.mark.parametrize("model", ["mobilenetv2_pruned", "ensemble"])
def test_folding_frozen_norms_changes_no_output_and_no_gradient(configured, model):
    network, pixels = configured(f"model={model}", "data.size=64")
    folded = with_frozen_norms_folded(network)
    assert not any(isinstance(layer, torch.nn.BatchNorm2d) for layer in folded.modules())

    def results(each):
        embeddings = each.train().double().embed(pixels)
        learning = {name: weight for name, weight in each.backbone.named_parameters() if weight.requires_grad}
        gradients = torch.autograd.grad(embeddings.mean(), list(learning.values()))
        return embeddings, dict(zip(learning, gradients, strict=True))

    torch.testing.assert_close(results(folded), results(network), atol=1e-4, rtol=1e-3)


def test_the_default_model_learns_pointwise_convolutions_alone_unless_a_stage_is_pruned(configured):
    def learning(*overrides):
        network, _ = configured(*overrides)
        return {weight.shape[2:] for weight in network.backbone.parameters() if weight.requires_grad}

    assert learning() == {(1, 1)}
    for change in "model.stages=[[1,16,1,1],[3,16,1,2]]", "model.head_channels=1280", "model.tuned=all":
        assert learning(change) == {(1, 1), (3, 3), ()}


def test_a_transformer_takes_any_input_size(configured):
    network, pixels = configured(
        "model=timm", "model.name=test_vit", "model.pretrained=false", "data.size=64"
    )
    assert network(pixels).shape == (2, 5)


def test_a_failed_download_names_a_model_that_needs_none(configured, monkeypatch):
    def unreachable(*_, **__):
        raise ConnectionError

    monkeypatch.setattr("timm.models._builder.load_state_dict_from_hf", unreachable)
    with pytest.raises(UserError, match="model=mobilechilinet"):
        configured()


def test_a_mistyped_timm_name_gets_a_suggestion(configured):
    with pytest.raises(UserError, match="Did you mean resnet18"):
        configured("model=timm", "model.name=resnett18")


def test_a_checkpoint_that_holds_code_is_refused_and_not_run(tmp_path):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    torch.save({"format": 1, "architecture": Touch()}, tmp_path / "best.ckpt")
    with pytest.raises(UserError, match="not a phytolab checkpoint"):
        load_model(tmp_path / "best.ckpt")
    assert not (tmp_path / "ran").exists()
