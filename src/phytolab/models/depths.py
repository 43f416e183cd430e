"""Backbones that describe a photo at several depths. Lesions are textures, which the middle sees best."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from timm.models._efficientnet_blocks import InvertedResidual
from timm.models.efficientnet import EfficientNet
from timm.models.vision_transformer import VisionTransformer
from torch import Tensor, nn

from phytolab.errors import UserError
from phytolab.models.network import Backbone, Ensemble, GlobalPool


class TokenDepths(Backbone):
    """A vision transformer's tokens after some of its blocks, side by side, the class token first."""

    def __init__(self, model: Any, depths: Sequence[int]) -> None:
        super().__init__(model, nn.Identity())
        self.indices = [depth - 1 for depth in depths]
        self.width: int = model.embed_dim
        self.norm = nn.LayerNorm(self.width, elementwise_affine=False)

    def forward_features(self, images: Tensor) -> Tensor:
        model: Any = self.features
        found = model.forward_intermediates(
            images,
            self.indices,
            return_prefix_tokens=True,
            stop_early=True,
            output_fmt="NLC",
            intermediates_only=True,
        )
        tokens = [torch.cat([prefix[:, :1], patches], dim=1).float() for patches, prefix in found]
        return torch.cat([self.norm(each) for each in tokens], dim=2)

    def forward_head(self, feature_map: Tensor) -> Tensor:
        """The class token, and the patches' mean and deviation. The deepest come first."""
        patches = feature_map[:, 1:]
        mean = patches.mean(dim=1)
        deviation = (patches - mean[:, None]).square().mean(dim=1).sqrt()
        parts = [part.split(self.width, dim=1) for part in (feature_map[:, 0], mean, deviation)]
        by_depth = list(zip(*parts, strict=True))
        return torch.cat([part for depth in reversed(by_depth) for part in depth], dim=1)


class MapDepths(Backbone):
    """The mean and the root mean square of an EfficientNet's expanded map, late in some of its stages."""

    def __init__(self, model: Any, depths: Sequence[int]) -> None:
        layers = [model.conv_stem, model.bn1, *(block for stage in model.blocks for block in stage)]
        ends = [layers.index(model.blocks[depth - 1][-1]) for depth in depths]
        stretches = [nn.Sequential(*layers[start:end]) for start, end in pairwise([0, *ends])]
        super().__init__(nn.ModuleList(stretches), nn.Identity())
        self.expansions = nn.ModuleList(nn.Sequential(layers[end].conv_pw, layers[end].bn1) for end in ends)
        self.pools = nn.ModuleList([GlobalPool(), GlobalPool(rms=True)])

    def forward_features(self, images: Tensor) -> Tensor:
        stretches: Any = self.features
        pooled = []
        for stretch, expand in zip(stretches, self.expansions, strict=True):
            images = stretch(images)
            expanded = expand(images).float()
            pooled += [pool(expanded) for pool in self.pools]
        return torch.cat(pooled, dim=1)


def members_of(backbone: Any) -> list[Any]:
    return list(backbone.features.children()) if isinstance(backbone, Ensemble) else [backbone]


def subject_width(backbone: nn.Module) -> int | None:
    """How many leading features tell what a photo shows, whatever its light: the deepest token and mean."""
    first = members_of(backbone)[0]
    return 2 * first.width if isinstance(first, TokenDepths) else None


def at_depths(model: Any, name: str, depths: Sequence[int]) -> Backbone:
    """`depths` counts a transformer's blocks, or an EfficientNet's stages, from 1."""
    if isinstance(model, VisionTransformer) and model.has_class_token:
        kind: Any = TokenDepths
        known = list(range(1, len(model.blocks) + 1))
    elif isinstance(model, EfficientNet):
        kind = MapDepths
        stages: Any = model.blocks
        known = [depth for depth, stage in enumerate(stages, 1) if type(stage[-1]) is InvertedResidual]
    else:
        raise UserError(f"Only a vision transformer or an EfficientNet takes `depths`; {name} is neither.")
    if list(depths) != [depth for depth in known if depth in depths]:
        raise UserError(f"The depths of {name} are rising numbers among {known}, not {list(depths)}.")
    return kind(model, depths)
