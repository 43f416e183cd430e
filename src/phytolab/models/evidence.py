"""Each place's part in a network's outputs: gradient times activation on the maps it pools (HiResCAM)."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from phytolab.models.blend import Blend
from phytolab.models.depths import TokenDepths, members_of
from phytolab.models.graph import GraphNetwork
from phytolab.models.network import GlobalPool, Network

# Takes a map, with a function that lays such a map out as (photos, channels, height, width).
Watch = Callable[[Tensor, Callable[[Tensor], Tensor]], Tensor]


@torch.enable_grad()
def evidence(network: Network, pixels: np.ndarray, pulls: np.ndarray) -> np.ndarray | None:
    """For one photo, a map of what raises the outputs that each of `pulls` weighs.

    None if the network has no gradients, or no map with places.
    """
    watched: dict[Tensor, Callable[[Tensor], Tensor]] = {}

    def watch(found: Tensor, as_picture: Callable[[Tensor], Tensor]) -> Tensor:
        watched[leaf := found.detach().requires_grad_()] = as_picture
        return leaf

    if isinstance(network, GraphNetwork):
        return None
    run = _through_blend if isinstance(network, Blend) else _through_backbones
    if (logits := run(network, torch.tensor(pixels[None]), watch)) is None:
        return None

    def summed(pull: np.ndarray) -> Tensor:
        gradients = torch.autograd.grad(logits[0] @ logits.new_tensor(pull), list(watched), retain_graph=True)
        parts = [
            as_picture(gradient * leaf.detach()).sum(dim=1, keepdim=True)
            for (leaf, as_picture), gradient in zip(watched.items(), gradients, strict=True)
        ]
        # A coarse map's places are larger, so each is spread over the pixels that it stands for.
        spread = (
            functional.interpolate(each * each.numel(), pixels.shape[:2], mode="bilinear") for each in parts
        )
        return torch.cat(list(spread)).sum(dim=(0, 1))

    return torch.stack([summed(pull) for pull in pulls]).numpy()


def _through_backbones(network: Network, photo: Tensor, watch: Watch) -> Tensor | None:
    embeddings = []
    for member in members_of(network.backbone):
        found = member.forward_features(network.normalised(photo))
        if not isinstance(found, Tensor) or found.ndim != 4:  # tokens, or like CrossViT a list of them
            return None
        channels = 3 if getattr(member, "output_fmt", "") == "NHWC" else 1
        embeddings.append(
            member.forward_head(watch(found, partial(torch.movedim, source=channels, destination=1)))
        )
    return network.head(torch.cat(embeddings, dim=1))


def _through_blend(network: Network, photo: Tensor, watch: Watch) -> Tensor:
    """Its members pool in many layers. Only the class tokens, which have no place, are left out."""

    def watch_tokens(grid: tuple[int, int], _: object, __: object, tokens: Tensor) -> Tensor:
        return watch(tokens, lambda each: each[:, 1:].mT.unflatten(2, grid))

    with ExitStack() as hooks:
        for layer in network.modules():
            if isinstance(layer, GlobalPool):
                hooks.enter_context(
                    layer.register_forward_pre_hook(lambda _, given: watch(given[0], torch.clone))
                )
            elif isinstance(layer, TokenDepths):
                transformer: Any = layer.features
                grid = transformer.patch_embed.dynamic_feat_size(photo.shape[1:3])
                hooks.enter_context(layer.norm.register_forward_hook(partial(watch_tokens, grid)))
        return network(photo)
