"""A frozen batch norm need not run: it folds into the convolution before it."""

import copy
from itertools import pairwise
from typing import Any, TypeVar

from timm.layers.norm_act import BatchNormAct2d
from timm.models._efficientnet_blocks import DepthwiseSeparableConv, InvertedResidual
from timm.models.efficientnet import EfficientNet
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

M = TypeVar("M", bound=nn.Module)

_NORMS = (nn.BatchNorm2d, BatchNormAct2d)  # timm's applies its activation too
_TIMM_CHAINS = (EfficientNet, DepthwiseSeparableConv, InvertedResidual)


class _FoldedAtEachStep(nn.Module):
    """A convolution that learns, and the frozen norm after it, which scales the weights and not the map."""

    scale: Tensor
    shift: Tensor

    def __init__(self, conv: nn.Conv2d, norm: nn.BatchNorm2d) -> None:
        super().__init__()
        assert norm.running_mean is not None and norm.running_var is not None
        self.weight, self.bias = conv.weight, conv.bias
        self.geometry: tuple[Any, ...] = conv.stride, conv.padding, conv.dilation, conv.groups
        scale = norm.weight * (norm.running_var + norm.eps).rsqrt()
        self.register_buffer("scale", scale, persistent=False)
        self.register_buffer("shift", norm.bias - scale * norm.running_mean, persistent=False)

    def forward(self, features: Tensor) -> Tensor:
        bias = self.shift if self.bias is None else self.shift + self.bias * self.scale
        return functional.conv2d(features, self.weight * self.scale.view(-1, 1, 1, 1), bias, *self.geometry)


def with_frozen_norms_folded(network: M) -> M:
    """A copy that computes the same, sooner."""
    return _fold(copy.deepcopy(network))


def for_inference(network: M) -> M:
    """A copy with every layer frozen and folded."""
    return _fold(copy.deepcopy(network).requires_grad_(False)).eval()


def _fold(network: M) -> M:
    """In place, and only in modules of which it is certain what feeds what."""
    for chain in [module for module in _known_modules(network).values() if _is_chain(module)]:
        for (conv_name, conv), (norm_name, norm) in pairwise(list(chain.named_children())):
            if type(conv) is nn.Conv2d and type(norm) in _NORMS and _frozen(norm):
                assert isinstance(norm, nn.BatchNorm2d)
                setattr(chain, conv_name, _folded(conv, norm))
                setattr(chain, norm_name, getattr(norm, "act", nn.Identity()))
    return network


def _known_modules(network: nn.Module) -> dict[str, nn.Module]:
    """None of a user's network, whose code may read any layer's weights, or unfreeze them."""
    modules = dict(network.named_modules())
    return {} if any(getattr(module, "is_opaque", False) for module in modules.values()) else modules


def _is_chain(module: nn.Module) -> bool:
    return type(module).forward is nn.Sequential.forward or type(module) in _TIMM_CHAINS


def _folded(conv: nn.Conv2d, norm: nn.BatchNorm2d) -> nn.Module:
    if _frozen(conv):
        return fuse_conv_bn_eval(conv.eval(), norm.eval()).requires_grad_(False)
    return _FoldedAtEachStep(conv, norm)


def learned_state(network: nn.Module) -> dict[str, Tensor]:
    """A copy of what training changes, which fits the network with and without folding."""
    frozen = {name for name, module in _known_modules(network).items() if _frozen(module)}
    state = network.state_dict()
    return {key: value.cpu().clone() for key, value in state.items() if key.rpartition(".")[0] not in frozen}


def _frozen(module: nn.Module) -> bool:
    own = list(module.parameters(recurse=False))
    return bool(own) and not any(parameter.requires_grad for parameter in own)
