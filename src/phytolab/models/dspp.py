"""Deformable spatial pyramid pooling: PSPNet's pyramid, with each level pooling at learned positions."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional


class Pyramid(nn.Module):
    """Appends to a feature map its own summary at each of several scales, as `out_channels` channels in all.

    The offsets start at zero, where the deformable pyramid equals the plain one.
    """

    def __init__(self, channels: int, levels: Sequence[int], deformable: bool) -> None:
        super().__init__()
        reduced = channels // len(levels)
        self.out_channels = channels + reduced * len(levels)
        self.levels = nn.ModuleList(Level(channels, reduced, cells, deformable) for cells in levels)

    def forward(self, features: Tensor) -> Tensor:
        return torch.cat([features, *(level(features) for level in self.levels)], dim=1)


class Level(nn.Module):
    """Pools a map to `cells` x `cells`, cuts its channels, and stretches it back to the map's size."""

    def __init__(self, channels: int, reduced: int, cells: int, deformable: bool) -> None:
        super().__init__()
        self.deform = Deform(channels) if deformable else nn.Identity()
        self.pool = GridPool(cells)
        self.conv = nn.Conv2d(channels, reduced, 1, bias=False)
        # Batch norm would have a single value per channel at the 1x1 level of a batch of one.
        self.norm = nn.GroupNorm(1, reduced)

    def forward(self, features: Tensor) -> Tensor:
        summary = self.norm(self.conv(self.pool(self.deform(features)))).relu()
        return functional.interpolate(summary, size=features.shape[-2:], mode="bilinear")


class GridPool(nn.Module):
    """`nn.AdaptiveAvgPool2d`, which Apple's GPUs refuse unless the cells divide the map, as 3 does not 7."""

    def __init__(self, cells: int) -> None:
        super().__init__()
        self.cells = cells

    def forward(self, features: Tensor) -> Tensor:
        places = features.permute(0, 2, 3, 1)  # in memory order
        for axis in (1, 2):
            length, means = places.shape[axis], []
            for cell in range(self.cells):
                start, end = cell * length // self.cells, -(-(cell + 1) * length // self.cells)
                means.append(places.narrow(axis, start, end - start).mean(dim=axis))
            places = torch.stack(means, dim=axis)
        return places.permute(0, 3, 1, 2)


class Deform(nn.Module):
    """Reads each position p of a map at p + offset, the offset (x, y) being predicted in map cells."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.offsets = nn.Conv2d(channels, 2, 3, padding=1)
        for parameter in self.offsets.parameters():
            nn.init.zeros_(parameter)
        # Adam moves all of the thousands of weights at once. Undamped, a few steps throw the
        # offsets off the map, where they get no gradient to return by.
        self.damping = (channels * 9) ** -0.5

    def forward(self, features: Tensor) -> Tensor:
        offsets = self.offsets(features * self.damping)
        height, width = features.shape[-2:]
        x = torch.arange(width, dtype=torch.float32, device=features.device) + offsets[:, 0]
        y = torch.arange(height, dtype=torch.float32, device=features.device)[:, None] + offsets[:, 1]
        grid = torch.stack([(2 * x + 1) / width - 1, (2 * y + 1) / height - 1], dim=-1)
        return functional.grid_sample(features, grid, padding_mode="border", align_corners=False)
