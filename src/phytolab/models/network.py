"""The shape that every model has: pixels, a feature map, an embedding, logits."""

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from phytolab.data.decode import Size, sides
from phytolab.models.objectives import Units

INFERENCE_BATCH = 16


class GlobalPool(nn.Module):
    """The mean of each channel, or its root mean square, in which a few strong spots weigh more."""

    def __init__(self, rms: bool = False) -> None:
        super().__init__()
        self.rms = rms

    def forward(self, feature_map: Tensor) -> Tensor:
        # Pooled in memory order. Adaptive pooling sends back a channels-first gradient, which costs
        # MobileChiliNet a quarter of its step.
        places = feature_map.permute(0, 2, 3, 1)
        if self.rms:
            return torch.linalg.vector_norm(places, dim=(1, 2)) / math.sqrt(math.prod(places.shape[1:3]))
        return places.mean(dim=(1, 2))


class Backbone(nn.Module):
    """Two modules behind timm's interface, so that a timm model without its classifier is a backbone too."""

    def __init__(self, features: nn.Module, pool: nn.Module | None = None) -> None:
        super().__init__()
        self.features = features
        self.pool = pool or GlobalPool()

    def forward_features(self, images: Tensor) -> Tensor:
        return self.features(images)

    def forward_head(self, feature_map: Tensor) -> Tensor:
        return self.pool(feature_map)


class Ensemble(Backbone):
    """Backbones side by side. They share no map, so their embeddings, end to end, stand in for one."""

    def __init__(self, members: Sequence[Backbone], size: Size) -> None:
        super().__init__(nn.ModuleList(members), nn.Identity())
        with torch.no_grad():
            self.widths = [part.shape[1] for part in self.eval().embeddings(torch.zeros(1, 3, *sides(size)))]

    def embeddings(self, images: Tensor) -> list[Tensor]:
        members: Any = self.features
        return [member.forward_head(member.forward_features(images)) for member in members]

    def forward_features(self, images: Tensor) -> Tensor:
        return torch.cat(self.embeddings(images), dim=1)


class Network(nn.Module):
    """Takes pixels as the decoder gives them: (photos, height, width, RGB), from 0 to 255."""

    mean: Tensor
    std: Tensor
    is_opaque = False  # whether it is the user's, of whose layers nothing may be assumed

    def __init__(
        self,
        backbone: Backbone,
        classes: int,
        size: Size,
        mean: Sequence[float],
        std: Sequence[float],
        dropout: float,
        views: int = 1,
    ) -> None:
        super().__init__()
        self.views = views
        self.register_buffer("mean", 255 * torch.tensor(mean))
        self.register_buffer("std", 255 * torch.tensor(std))
        self.backbone = backbone.to(memory_format=torch.channels_last)
        self.dropout = nn.Dropout(dropout)
        with torch.no_grad():
            width = self.eval().pool(self.feature_map(torch.zeros(1, *sides(size), 3))).shape[1]
        self.head = nn.Linear(width, classes)
        nn.init.zeros_(self.head.weight)  # a random head's first gradients would only disturb the backbone
        self.train()

    def normalised(self, pixels: Tensor) -> Tensor:
        # The permutation moves nothing: it is the channels-last layout that CPU convolutions like.
        return ((pixels - self.mean) / self.std).permute(0, 3, 1, 2)

    def feature_map(self, pixels: Tensor) -> Tensor:
        return self.backbone.forward_features(self.normalised(pixels))

    def pool(self, feature_map: Tensor) -> Tensor:
        return self.backbone.forward_head(feature_map)

    def embed(self, pixels: Tensor) -> Tensor:
        """Out of training, the mean over the photo's views. The head is linear, so it averages them too."""
        if self.training or self.views == 1:
            return self.pool(self.feature_map(pixels))
        views = orientations(pixels, self.views)
        return torch.stack([self.pool(self.feature_map(view)) for view in views]).mean(dim=0)

    def outputs(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Logits and embeddings, out of training."""
        embeddings = self.embed(pixels.to(self.mean.device))
        return self.head(embeddings), embeddings

    def forward(self, pixels: Tensor) -> Tensor:
        return self.head(self.dropout(self.embed(pixels)))

    def member_logits(self, pixels: Tensor) -> Tensor:
        """Each member's own logits, whose mean is the network's. Members that learn apart err apart."""
        if not isinstance(self.backbone, Ensemble):
            return self(pixels)[None]
        widths = self.backbone.widths
        embeddings = self.dropout(self.embed(pixels)).split(widths, dim=1)
        shares = map(functional.linear, embeddings, self.head.weight.split(widths, dim=1))
        return len(widths) * torch.stack(list(shares)) + self.head.bias

    def take_units(self, units: Units) -> None:
        """Once it has learned its amounts standardised, so that it gives them in the user's unit."""
        units.fold_into(self.head)

    def train(self, mode: bool = True) -> Self:
        """Frozen batch norm keeps the statistics that its weights were learned with."""
        super().train(mode)
        for module in self.modules():
            if isinstance(module, nn.BatchNorm2d) and module.affine and not module.weight.requires_grad:
                module.eval()
        return self


def orientations(pixels: Tensor, count: int) -> list[Tensor]:
    """1, 2 or 4 rotations of each photo. An oblong one is mirrored where a quarter turn would not fit."""

    def turned(quarters: int) -> Tensor:
        if quarters % 2 and pixels.shape[1] != pixels.shape[2]:
            return pixels.flip(1 + quarters // 2)
        return pixels.rot90(quarters, (1, 2)).contiguous()

    return [turned(quarters) for quarters in range(0, 4, 4 // count)]


@torch.inference_mode()
def infer(network: Network, pixels: NDArray[np.uint8]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Logits and embeddings, in full precision, on whichever device the network is."""
    network.eval()
    batches = torch.tensor(pixels).split(INFERENCE_BATCH)
    logits, embeddings = zip(*map(network.outputs, batches), strict=True)
    return torch.cat(logits).cpu().numpy(), torch.cat(embeddings).cpu().numpy()


def count_parameters(network: nn.Module) -> int:
    in_graphs = sum(getattr(module, "parameters_in_graph", 0) for module in network.modules())
    return in_graphs + sum(parameter.numel() for parameter in network.parameters())
