"""The one builder that turns an architecture into a network."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import timm
import torch
import torchvision
from huggingface_hub import constants as hub
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn

from phytolab.data.decode import Size, sides
from phytolab.errors import UserError, did_you_mean
from phytolab.models.architecture import Architecture, Member
from phytolab.models.blend import Blend
from phytolab.models.depths import at_depths
from phytolab.models.dspp import GridPool, Pyramid
from phytolab.models.inheritance import inherit
from phytolab.models.mobilenet import mobilenet
from phytolab.models.names import MOBILENET_WEIGHTS
from phytolab.models.network import Backbone, Ensemble, GlobalPool, Network
from phytolab.models.own import build_own
from phytolab.models.stages import intact_stages, is_plain_cut, own_head_channels

LONGEST_WAIT = 24 * 60 * 60  # seconds


def build(architecture: Architecture, classes: int, size: Size) -> Network:
    """A network ready to train: with ImageNet weights, if it asks for them, and early stages frozen."""
    if architecture.family == "custom":
        if not architecture.factory:
            raise UserError("Name your own network with model=custom model._target_=mine.Net")
        return build_own(architecture.factory, classes, size, _normalisation)
    members = architecture.backbones
    builders = {"mobilenet": _mobilenet, "timm": _timm, "torchvision": _torchvision}
    models = [builders[member.family](member, architecture.pretrained, size) for member in members]
    (mean, std), *others = {_normalisation(model) for model in models}
    if others:
        raise UserError("The ensemble's members scale their pixels differently. Pick others.")
    try:
        backbones = [
            _with_own_ending(model, member, size) if member.family == "timm" else model
            for model, member in zip(models, members, strict=True)
        ]
        backbone = Ensemble(backbones, size) if architecture.members else backbones[0]
        if parts := architecture.blend:
            tuned = _mobilenet(parts.tuned, architecture.pretrained, size)
            blend = Blend(backbone, tuned, parts.tuned.frozen_stages, classes, size, mean, std)
            blend.set_heads(parts.patch_heads, parts.patch_width, parts.tuned_heads)
            return blend
        return Network(backbone, classes, size, mean, std, architecture.dropout, architecture.views)
    except (RuntimeError, AssertionError) as error:
        raise UserError(f"{architecture.name} cannot take photos of data.size={size}: {error}") from error


def _normalisation(model: Any) -> tuple[tuple[float, ...], tuple[float, ...]]:
    weights = getattr(model, "pretrained_cfg", {})
    return tuple(weights.get("mean", IMAGENET_DEFAULT_MEAN)), tuple(weights.get("std", IMAGENET_DEFAULT_STD))


def _mobilenet(member: Member, pretrained: bool, size: Size) -> Backbone:
    stages = member.stages or ()
    features = mobilenet(stages, member.head_channels or own_head_channels(stages))
    if pretrained:
        with _download(MOBILENET_WEIGHTS):
            source = timm.create_model(MOBILENET_WEIGHTS, pretrained=True)
        inherit(features, stages, source)
        if frozen := min(member.frozen_stages, intact_stages(stages)):
            features[: 1 + frozen].requires_grad_(False)
        if member.tuned == "pointwise" and is_plain_cut(stages, member.head_channels):
            _freeze_norms_and_depthwise(features)
    return Backbone(features, GlobalPool(rms=member.pooling == "rms"))


def _freeze_norms_and_depthwise(model: nn.Module) -> None:
    for layer in model.modules():
        if isinstance(layer, nn.BatchNorm2d) or (isinstance(layer, nn.Conv2d) and layer.groups > 1):
            layer.requires_grad_(False)


def _timm(member: Member, pretrained: bool, size: Size) -> Any:
    name = member.name
    known = timm.list_models() + timm.list_pretrained()
    # This also keeps out hub and folder addresses, which a shared checkpoint could otherwise name.
    if name not in known:
        raise UserError(f"timm has no model {name!r}.{did_you_mean(name, known)}")
    weights = timm.models.get_pretrained_cfg(name)
    if pretrained and not (weights and weights.has_weights):
        raise UserError(
            f"timm has no weights for {name}. Add model.pretrained=false to train it from scratch."
        )
    options: dict[str, Any] = {"img_size": size} if weights and weights.fixed_input_size else {}
    with _download(name) if pretrained else nullcontext():
        model: Any = timm.create_model(name, pretrained=pretrained, num_classes=0, **options)
    if pretrained and member.frozen_stages:
        depths = timm.models.group_parameters(model, model.group_matcher(coarse=True), reverse=True)
        last = max(depths.values())  # the layers after the final stage always learn
        for path, parameter in model.named_parameters():
            parameter.requires_grad_(depths[path] > member.frozen_stages or depths[path] == last)
    if pretrained and member.tuned == "pointwise":
        if not any(isinstance(layer, nn.BatchNorm2d) for layer in model.modules()):
            raise UserError(f"{name} has no batch norm to freeze. Set its `tuned` to all.")
        _freeze_norms_and_depthwise(model)
    return model


def _torchvision(member: Member, pretrained: bool, size: Size) -> Backbone:
    """The two of paper A's baselines that timm lacks: AlexNet and ShuffleNet."""
    name = member.name
    known = torchvision.models.list_models(torchvision.models, include=["alexnet", "shufflenet*"])
    if name not in known:
        raise UserError(f"model.name is one of {', '.join(known)} here; for {name!r} use model=timm.")
    with _download(name) if pretrained else nullcontext():
        model = torchvision.models.get_model(name, weights="DEFAULT" if pretrained else None)
    if name == "alexnet":
        return Backbone(model.features, nn.Sequential(GridPool(6), nn.Flatten(), *model.classifier[:-1]))
    return Backbone(nn.Sequential(*list(model.children())[:-1]))


class _FeatureMap(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, images: Tensor) -> Tensor:
        return self.model.forward_features(images)


def _with_own_ending(model: Any, member: Member, size: Size) -> Any:
    """A timm model as it is, tapped at several depths, or its last map under our pyramid or pooling."""
    if member.depths:
        return at_depths(model, member.name, member.depths)
    if member.pyramid == "none" and member.pooling == "own":
        return model
    trunk = _FeatureMap(model).eval()
    with torch.no_grad():
        shape = trunk(torch.zeros(1, 3, *sides(size))).shape
    if len(shape) != 4 or shape[1] != model.num_features:
        wanted = "RMS pooling" if member.pyramid == "none" else "A pyramid"
        raise UserError(f"{wanted} needs a convolutional backbone, and {member.name} is not one.")
    layers = nn.Sequential(trunk)
    if member.pyramid != "none":
        layers.append(Pyramid(shape[1], member.levels, deformable=member.pyramid == "deformable"))
    return Backbone(layers, GlobalPool(rms=member.pooling == "rms"))


@contextmanager
def _download(name: str) -> Iterator[None]:
    # Mirrors advise a timeout of decades, which overflows the system call that waits for the answer.
    hub.HF_HUB_ETAG_TIMEOUT = min(hub.HF_HUB_ETAG_TIMEOUT, LONGEST_WAIT)
    try:
        yield
    except Exception as error:  # the hub client, httpx and urllib share no base class
        raise UserError(
            f"The pretrained weights of {name} could not be loaded ({type(error).__name__}). Connect to the "
            "internet once, or bring them from another machine: `--fetch` downloads them there. "
            "`phytolab train model=mobilechilinet` needs no download."
        ) from error
