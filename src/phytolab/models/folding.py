"""Frozen layers need no batch norm of their own: it folds into the convolution before it."""

import copy
from itertools import pairwise
from typing import TypeVar

from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

M = TypeVar("M", bound=nn.Module)


def with_frozen_norms_folded(network: M) -> M:
    """A copy that computes the same, sooner."""
    return _fold(copy.deepcopy(network))


def for_inference(network: M) -> M:
    """A copy with every layer frozen and folded."""
    return _fold(copy.deepcopy(network).requires_grad_(False)).eval()


def _fold(network: M) -> M:
    """In place. Only in a Sequential is it certain what feeds what."""
    for layers in [module for module in network.modules() if type(module).forward is nn.Sequential.forward]:
        assert isinstance(layers, nn.Sequential)
        for place, (conv, norm) in enumerate(pairwise(list(layers))):
            if type(conv) is nn.Conv2d and type(norm) is nn.BatchNorm2d and _frozen(conv) and _frozen(norm):
                layers[place] = fuse_conv_bn_eval(conv.eval(), norm.eval()).requires_grad_(False)
                layers[place + 1] = nn.Identity()
    return network


def learned_state(network: nn.Module) -> dict[str, Tensor]:
    """A copy of what training changes, which fits the network with and without folding."""
    frozen = {name for name, module in network.named_modules() if _frozen(module)}
    state = network.state_dict()
    return {key: value.cpu().clone() for key, value in state.items() if key.rpartition(".")[0] not in frozen}


def _frozen(module: nn.Module) -> bool:
    own = list(module.parameters(recurse=False))
    return bool(own) and not any(parameter.requires_grad for parameter in own)
