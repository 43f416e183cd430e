"""The one pass of the frozen backbones, whose features and patches serve every fold of `fit`."""

import time
from functools import partial

import numpy as np
import torch

from phytolab.fusion.blend.budget import USUAL_SIDE
from phytolab.fusion.blend.compute import Compute
from phytolab.fusion.chunks import Arrays, Extractor
from phytolab.fusion.extraction import backbone_identity
from phytolab.models.architecture import Architecture
from phytolab.models.blend import PATCH_RANGE, Blend
from phytolab.models.builder import build
from phytolab.models.checkpoint import Model
from phytolab.models.folding import for_inference
from phytolab.models.network import Network
from phytolab.parallel import cores

FEATURES, PATCHES = "features", "patches"
PATCH_SCALE = 127 / PATCH_RANGE  # patches are cached in 8 bits


def frozen_extractor(model: Model, compute: Compute) -> Extractor:
    key = [*backbone_identity(model), compute.device, str(compute.dtype)]
    describe = partial(_describe, _quick(model.network, compute))
    return Extractor("frozen", key, describe, compute.batch, compute.map)


def seconds_per_pass(architecture: Architecture, compute: Compute) -> float:
    """On this machine as it is now, with every core at work."""
    network = _quick(build(architecture, 2, USUAL_SIDE), compute)
    batches = [np.zeros((compute.batch, USUAL_SIDE, USUAL_SIDE, 3), np.uint8)] * 2 * cores()

    def timed() -> float:
        start = time.perf_counter()
        list(compute.map(partial(_describe, network), batches))
        return (time.perf_counter() - start) / (len(batches) * compute.batch)

    return min(timed(), timed())  # the first round also compiles the kernels


def _quick(network: Network, compute: Compute) -> Blend:
    assert isinstance(network, Blend)
    quick = for_inference(network).to(compute.device, compute.dtype)
    if compute == Compute("cpu", torch.bfloat16):  # there, fused attention is slower than the plain products
        for layer in quick.modules():
            if hasattr(layer, "fused_attn"):
                layer.fused_attn = False  # type: ignore[assignment]
    return quick


@torch.inference_mode()
def _describe(network: Blend, pixels: np.ndarray) -> Arrays:
    features, patches = network.describe(torch.from_numpy(pixels).to(network.mean.device))
    codes = (PATCH_SCALE * patches).round_().to(torch.int8)
    return {FEATURES: features.cpu().numpy(), PATCHES: codes.cpu().numpy()}
