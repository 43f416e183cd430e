"""The MobileNetV2 family, from a stage table."""

from collections.abc import Sequence

from torch import nn
from torchvision.models.mobilenetv2 import InvertedResidual
from torchvision.ops import Conv2dNormActivation

from phytolab.models.stages import Stage

STEM_CHANNELS = 32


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
