"""The MobileNetV2 family, from a stage table."""

from collections.abc import Sequence
from typing import NamedTuple

from torch import nn
from torchvision.models.mobilenetv2 import InvertedResidual
from torchvision.ops import Conv2dNormActivation

STEM_CHANNELS = 32


class Stage(NamedTuple):
    t: int  # expansion
    c: int  # channels
    n: int  # repeats
    s: int  # stride of the first block


def read_stages(table: object) -> tuple[Stage, ...]:
    """Check a table as the user typed it, and name the stage that is wrong."""
    if not isinstance(table, list | tuple) or not table:
        raise ValueError("give a list of [t, c, n, s], such as [[1,16,1,1],[6,24,2,2]]")
    for number, row in enumerate(table, 1):
        if not isinstance(row, list | tuple) or len(row) != 4 or any(type(value) is not int for value in row):
            raise ValueError(f"stage {number}, {row}, must be four whole numbers: [t, c, n, s]")
        if min(row) < 1:
            raise ValueError(
                f"stage {number}, {row}, needs an expansion, channels, repeats and stride of 1 or more"
            )
        if row[3] > 2:
            raise ValueError(f"stage {number}, {row}, has stride {row[3]}; a stride is 1 or 2")
    return tuple(Stage(*row) for row in table)


def mobilenet(stages: Sequence[Stage], head_channels: int) -> nn.Sequential:
    """The stem, a module per stage, and the 1x1 convolution that ends the network."""
    layers: list[nn.Module] = [Conv2dNormActivation(3, STEM_CHANNELS, stride=2, activation_layer=nn.ReLU6)]
    channels = STEM_CHANNELS
    for t, c, n, s in stages:
        repeats = (InvertedResidual(c, c, 1, t) for _ in range(n - 1))
        layers.append(nn.Sequential(InvertedResidual(channels, c, s, t), *repeats))
        channels = c
    layers.append(Conv2dNormActivation(channels, head_channels, kernel_size=1, activation_layer=nn.ReLU6))
    features = nn.Sequential(*layers)
    for module in features.modules():
        if isinstance(module, nn.Conv2d):
            nn.init.kaiming_normal_(module.weight, mode="fan_out")
    return features
