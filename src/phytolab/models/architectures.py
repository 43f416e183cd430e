"""What a model is, as plain data, and the one builder that turns it into a network."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Annotated, Any, Literal, Self

import timm
import torch
import torchvision
from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt, model_validator
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn

from phytolab.errors import UserError, did_you_mean
from phytolab.models.dspp import Pyramid
from phytolab.models.inheritance import inherit, intact_stages
from phytolab.models.mobilenet import Stage, mobilenet, read_stages
from phytolab.models.network import Backbone, Network
from phytolab.records import Record

MOBILENET_WEIGHTS = "mobilenetv2_100.ra_in1k"
MOBILENET_HEAD_CHANNELS = 1280


class Architecture(Record):
    """Enough to rebuild a network. It is stored in checkpoints, so it names no code."""

    family: Literal["mobilenet", "timm", "torchvision"]
    name: str
    pretrained: bool
    dropout: float = Field(0, ge=0, lt=1)
    frozen_stages: NonNegativeInt = 0
    stages: Annotated[tuple[Stage, ...], BeforeValidator(read_stages)] | None = None
    head_channels: PositiveInt | None = None
    pyramid: Literal["none", "plain", "deformable"] = "none"
    levels: tuple[PositiveInt, ...] = ()

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.family == "mobilenet") != (self.stages is not None):
            raise ValueError("the MobileNetV2 family, and no other, takes model.stages")
        if self.family != "mobilenet" and self.head_channels:
            raise ValueError("only the MobileNetV2 family takes model.head_channels")
        if self.family == "torchvision" and self.frozen_stages:
            raise ValueError("AlexNet and ShuffleNet take no model.frozen_stages")
        if self.pyramid != "none" and not (self.family == "timm" and self.levels):
            raise ValueError("a pyramid needs a timm backbone and model.levels; use model=dspp_efficientnet")
        return self


def build(architecture: Architecture, classes: int, size: int) -> Network:
    """A network ready to train: with ImageNet weights, if it asks for them, and early stages frozen."""
    builder = {"mobilenet": _mobilenet, "timm": _timm, "torchvision": _torchvision}[architecture.family]
    backbone = builder(architecture, size)
    weights = getattr(backbone, "pretrained_cfg", {})
    mean, std = weights.get("mean", IMAGENET_DEFAULT_MEAN), weights.get("std", IMAGENET_DEFAULT_STD)
    try:
        if architecture.pyramid != "none":
            backbone = _with_pyramid(backbone, architecture, size)
        return Network(backbone, classes, size, mean, std, architecture.dropout)
    except (RuntimeError, AssertionError) as error:
        raise UserError(f"{architecture.name} cannot take photos of data.size={size}: {error}") from error


def _mobilenet(architecture: Architecture, size: int) -> Backbone:
    stages = architecture.stages or ()
    features = mobilenet(stages, architecture.head_channels or min(6 * stages[-1].c, MOBILENET_HEAD_CHANNELS))
    if architecture.pretrained:
        with _download(MOBILENET_WEIGHTS):
            source = timm.create_model(MOBILENET_WEIGHTS, pretrained=True)
        inherit(features, stages, source)
        if frozen := min(architecture.frozen_stages, intact_stages(stages)):
            features[: 1 + frozen].requires_grad_(False)
    return Backbone(features)


def _timm(architecture: Architecture, size: int) -> Any:
    name = architecture.name
    known = timm.list_models() + timm.list_pretrained()
    # This also keeps out hub and folder addresses, which a shared checkpoint could otherwise name.
    if name not in known:
        raise UserError(f"timm has no model {name!r}.{did_you_mean(name, known)}")
    weights = timm.models.get_pretrained_cfg(name)
    if architecture.pretrained and not (weights and weights.has_weights):
        raise UserError(
            f"timm has no weights for {name}. Add model.pretrained=false to train it from scratch."
        )
    options: dict[str, Any] = {"img_size": size} if weights and weights.fixed_input_size else {}
    with _download(name) if architecture.pretrained else nullcontext():
        model: Any = timm.create_model(name, pretrained=architecture.pretrained, num_classes=0, **options)
    if architecture.pretrained and architecture.frozen_stages:
        depths = timm.models.group_parameters(model, model.group_matcher(coarse=True), reverse=True)
        last = max(depths.values())  # the layers after the final stage always learn
        for path, parameter in model.named_parameters():
            parameter.requires_grad_(depths[path] > architecture.frozen_stages or depths[path] == last)
    return model


def _torchvision(architecture: Architecture, size: int) -> Backbone:
    """The two of paper A's baselines that timm lacks: AlexNet and ShuffleNet."""
    name = architecture.name
    known = torchvision.models.list_models(torchvision.models, include=["alexnet", "shufflenet*"])
    if name not in known:
        raise UserError(f"model.name is one of {', '.join(known)} here; for {name!r} use model=timm.")
    with _download(name) if architecture.pretrained else nullcontext():
        model = torchvision.models.get_model(name, weights="DEFAULT" if architecture.pretrained else None)
    if name == "alexnet":
        return Backbone(model.features, nn.Sequential(model.avgpool, nn.Flatten(), *model.classifier[:-1]))
    return Backbone(nn.Sequential(*list(model.children())[:-1]))


class _FeatureMap(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, images: Tensor) -> Tensor:
        return self.model.forward_features(images)


def _with_pyramid(model: Any, architecture: Architecture, size: int) -> Backbone:
    trunk = _FeatureMap(model).eval()
    with torch.no_grad():
        shape = trunk(torch.zeros(1, 3, size, size)).shape
    if len(shape) != 4 or shape[1] != model.num_features:
        raise UserError(f"A pyramid needs a convolutional backbone, and {architecture.name} is not one.")
    pyramid = Pyramid(shape[1], architecture.levels, deformable=architecture.pyramid == "deformable")
    return Backbone(nn.Sequential(trunk, pyramid))


@contextmanager
def _download(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the hub client, httpx and urllib share no base class
        raise UserError(
            f"The ImageNet weights of {name} could not be loaded ({type(error).__name__}). Connect to the "
            "internet once, or use model=mobilechilinet, which needs no download."
        ) from error
