"""Pruning that keeps ImageNet's weights: fewer stages, fewer repeats, fewer channels by importance."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from phytolab.models.mobilenet import STEM_CHANNELS
from phytolab.models.stages import Stage, inheriting_stages

Unit = tuple[Any, Any]  # a convolution and its batch norm


@torch.no_grad()
def inherit(features: nn.Sequential, stages: Sequence[Stage], source: Any) -> None:
    """Fill `features` from timm's MobileNetV2 wherever a stage is kept."""
    kept = torch.arange(STEM_CHANNELS)
    _copy(_units(features[0])[0], (source.conv_stem, source.bn1), torch.arange(3), kept)
    count = inheriting_stages(stages)
    for own, full, stage in zip(features[1 : count + 1], source.blocks, stages, strict=False):
        blocks = [(_units(a), _units(b)) for a, b in zip(own.children(), full, strict=False)]
        # Residual sums tie a stage's outputs together, so one choice serves all of its blocks.
        outputs = _strongest(sum(theirs[-1][1].weight.square() for _, theirs in blocks), stage.c)
        for ours, theirs in blocks:
            _copy_block(ours, theirs, kept, outputs)
            kept = outputs
    if count == len(stages):
        # The next block's expansion was trained on exactly this stage's output.
        head = _units(features[-1])[0]
        expansion = (
            _units(source.blocks[count][0])[0]
            if count < len(source.blocks)
            else (source.conv_head, source.bn2)
        )
        if head[0].out_channels <= expansion[0].out_channels:
            _copy(head, expansion, kept, _strongest(expansion[1].weight.abs(), head[0].out_channels))


def _copy_block(ours: list[Unit], theirs: list[Unit], inputs: Tensor, outputs: Tensor) -> None:
    (_, depthwise_norm), (projection, _) = theirs[-2:]
    importance = depthwise_norm.weight.abs() * projection.weight[outputs].flatten(1).norm(dim=0)
    hidden = _strongest(importance, ours[-2][0].out_channels)
    if len(ours) == 3:
        _copy(ours[0], theirs[0], inputs, hidden)
    _copy(ours[-2], theirs[-2], torch.arange(1), hidden)
    _copy(ours[-1], theirs[-1], hidden, outputs)


def _copy(ours: Unit, theirs: Unit, inputs: Tensor, outputs: Tensor) -> None:
    ours[0].weight.copy_(theirs[0].weight[outputs][:, inputs])
    for name in ("weight", "bias", "running_mean", "running_var"):
        getattr(ours[1], name).copy_(getattr(theirs[1], name)[outputs])


def _strongest(importance: Any, count: int) -> Tensor:
    return importance.topk(count).indices.sort().values


def _units(block: nn.Module) -> list[Unit]:
    convolutions = [module for module in block.modules() if isinstance(module, nn.Conv2d)]
    norms = [module for module in block.modules() if isinstance(module, nn.BatchNorm2d)]
    return list(zip(convolutions, norms, strict=True))
