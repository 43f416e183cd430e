"""The shape that every model has: pixels, a feature map, an embedding, logits."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

INFERENCE_BATCH = 32


class GlobalAverage(nn.Module):
    def forward(self, feature_map: Tensor) -> Tensor:
        # Averaged in memory order. Adaptive pooling sends back a channels-first gradient, which costs
        # MobileChiliNet a quarter of its step.
        return feature_map.permute(0, 2, 3, 1).mean(dim=(1, 2))


class Backbone(nn.Module):
    """Two modules behind timm's interface, so that a timm model without its classifier is a backbone too."""

    def __init__(self, features: nn.Module, pool: nn.Module | None = None) -> None:
        super().__init__()
        self.features = features
        self.pool = pool or GlobalAverage()

    def forward_features(self, images: Tensor) -> Tensor:
        return self.features(images)

    def forward_head(self, feature_map: Tensor) -> Tensor:
        return self.pool(feature_map)


class Network(nn.Module):
    """Takes pixels as the decoder gives them: (photos, height, width, RGB), from 0 to 255."""

    mean: Tensor
    std: Tensor

    def __init__(
        self,
        backbone: Backbone,
        classes: int,
        size: int,
        mean: Sequence[float],
        std: Sequence[float],
        dropout: float,
    ) -> None:
        super().__init__()
        self.register_buffer("mean", 255 * torch.tensor(mean))
        self.register_buffer("std", 255 * torch.tensor(std))
        self.backbone = backbone.to(memory_format=torch.channels_last)
        self.dropout = nn.Dropout(dropout)
        with torch.no_grad():
            width = self.eval().embed(torch.zeros(1, size, size, 3)).shape[1]
        self.head = nn.Linear(width, classes)
        nn.init.zeros_(self.head.weight)  # a random head's first gradients would only disturb the backbone
        self.train()

    def feature_map(self, pixels: Tensor) -> Tensor:
        # The permutation moves nothing: it is the channels-last layout that CPU convolutions like.
        return self.backbone.forward_features(((pixels - self.mean) / self.std).permute(0, 3, 1, 2))

    def pool(self, feature_map: Tensor) -> Tensor:
        return self.backbone.forward_head(feature_map)

    def embed(self, pixels: Tensor) -> Tensor:
        return self.pool(self.feature_map(pixels))

    def forward(self, pixels: Tensor) -> Tensor:
        return self.head(self.dropout(self.embed(pixels)))

    def train(self, mode: bool = True) -> Self:
        """Frozen batch norm keeps the statistics that its weights were learned with."""
        super().train(mode)
        for module in self.modules():
            if isinstance(module, nn.BatchNorm2d) and module.affine and not module.weight.requires_grad:
                module.eval()
        return self


@torch.inference_mode()
def infer(network: Network, pixels: NDArray[np.uint8]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Logits and embeddings, in full precision, on whichever device the network is."""
    network.eval()
    batches = torch.tensor(pixels).split(INFERENCE_BATCH)
    embeddings = torch.cat([network.embed(batch.to(network.mean.device)) for batch in batches])
    return network.head(embeddings).cpu().numpy(), embeddings.cpu().numpy()


def count_parameters(network: nn.Module) -> int:
    return sum(parameter.numel() for parameter in network.parameters())
