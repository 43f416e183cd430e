"""The network that `fit` makes: frozen backbones under a ridge and two kinds of head, blended."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn

from phytolab.data.decode import Size, sides
from phytolab.errors import UserError
from phytolab.models.depths import members_of, subject_width
from phytolab.models.network import Backbone, Network

CLIP = 5.0  # standard deviations: a feature that barely varied in training must not outweigh all others
PATCH_RANGE = 4


class LastLayer(nn.Linear):
    """In 32 bits even under autocast: 16 would round an amount to two or three digits."""

    def forward(self, features: Tensor) -> Tensor:
        with torch.autocast(features.device.type, enabled=False):
            return super().forward(features.float())


class PatchHead(nn.Module):
    """Looks at every patch before it pools them, and so finds a lesion that the mean would blur away."""

    def __init__(self, inputs: int, width: int, classes: int) -> None:
        super().__init__()
        self.project = nn.Linear(inputs, width)
        self.norm = nn.BatchNorm1d(3 * width)
        self.classify = LastLayer(3 * width, classes)

    def pool(self, patches: Tensor) -> Tensor:
        found = self.project(patches).relu().float()
        rms = (found.square().mean(dim=1) + 1e-6).sqrt()
        return self.norm(torch.cat([found.mean(dim=1), rms, found.amax(dim=1)], dim=1))

    def forward(self, patches: Tensor) -> Tensor:
        return self.classify(self.pool(patches))


class TunedHead(nn.Module):
    """The last blocks of a small network. Fine-tuned on turned and tinted views, it errs unlike the rest."""

    def __init__(self, blocks: nn.Sequential, pool: nn.Module, classes: int) -> None:
        super().__init__()
        last: Any = blocks[-1]
        self.blocks, self.pool, self.classify = blocks, pool, LastLayer(last.out_channels, classes)
        for parameter in self.classify.parameters():
            nn.init.zeros_(parameter)

    def forward(self, maps: Tensor) -> Tensor:
        """Of (photos, height, width, channels)."""
        return self.classify(self.pool(self.blocks(maps.permute(0, 3, 1, 2)).float()))


class Blend(Network):
    """`head` is the ridge, on standardised features. `shares` weighs it against each kind of head."""

    centre: Tensor
    spread: Tensor
    shares: Tensor

    def __init__(
        self,
        backbone: Backbone,
        tuned: Any,
        frozen_stages: int,
        classes: int,
        size: Size,
        mean: Sequence[float],
        std: Sequence[float],
    ) -> None:
        super().__init__(backbone, classes, size, mean, std, dropout=0)
        self.subject = subject_width(backbone)
        if not self.subject:
            raise UserError("The first backbone of `fit` is a vision transformer with `depths`.")
        with torch.no_grad():
            self.patch_shape = tuple(self.eval().describe(torch.zeros(1, *sides(size), 3))[1].shape[1:])
        layers = list(tuned.features.to(memory_format=torch.channels_last).eval())
        self.stem = nn.Sequential(*layers[: 1 + frozen_stages])
        untuned = TunedHead(nn.Sequential(*layers[1 + frozen_stages :]), tuned.pool, classes)
        self.patch_heads, self.tuned_heads = nn.ModuleList(), nn.ModuleList([untuned])
        self.register_buffer("centre", torch.zeros(self.head.in_features))
        self.register_buffer("spread", torch.ones(self.head.in_features))
        self.register_buffer("shares", torch.ones(3, classes))

    def set_heads(self, patch_heads: int, patch_width: int, tuned_heads: int) -> None:
        shape = self.patch_shape[1], patch_width, self.head.out_features
        self.patch_heads = nn.ModuleList(PatchHead(*shape) for _ in range(patch_heads))
        self.tuned_heads = nn.ModuleList(deepcopy(self.tuned_heads[0]) for _ in range(tuned_heads))

    @torch.no_grad()
    def round_to_8_bits(self) -> None:
        """To the values that a bundle can store, so that the model that ships is the one that was scored.

        Rounded only at export, DINOv2's features would move by 5 % under classifiers that never saw that.
        """
        for layer in self.modules():
            if isinstance(layer, nn.Linear | nn.Conv2d):
                weight = layer.weight
                step = weight.abs().amax(tuple(range(1, weight.ndim)), keepdim=True).clamp(min=1e-30) / 127
                weight.copy_((weight / step).round() * step)

    def describe(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """All that is frozen: the pooled features, and the patches with their few large values tamed."""
        images, members = self.normalised(pixels), members_of(self.backbone)
        maps = [member.forward_features(images) for member in members]
        pooled = [member.forward_head(found) for member, found in zip(members, maps, strict=True)]
        patches = 2 * maps[0][:, 1:]
        tamed = patches * (1 + patches.abs()).rsqrt()
        return torch.cat(pooled, dim=1), tamed.clamp(-PATCH_RANGE, PATCH_RANGE)

    def outputs(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        pixels = pixels.to(self.mean.device)
        features, patches = self.describe(pixels)
        maps = self.stem(self.normalised(pixels)).permute(0, 2, 3, 1)
        members = (
            self.head(((features - self.centre) / self.spread).clamp(-CLIP, CLIP)),
            torch.stack([head(patches) for head in self.patch_heads]).mean(dim=0),
            torch.stack([head(maps) for head in self.tuned_heads]).mean(dim=0),
        )
        return (self.shares[:, None] * torch.stack(members)).sum(dim=0), features[:, : self.subject]

    def forward(self, pixels: Tensor) -> Tensor:
        return self.outputs(pixels)[0]
