"""What one photo costs a network: multiply-adds, and time on this machine."""

import copy
import time

import torch
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

WARM_UP_PASSES = 2
TIMED_PASSES = 5
TIMED_SECONDS = 0.2


def multiply_adds(network: nn.Module, size: int) -> int:
    """Multiply-adds of the convolutions and matrix products for one photo of `size` pixels a side."""
    network, photo = _for_inference(network), _photo(size)
    # The counter cannot see into the CPU's fused attention kernel.
    with torch.no_grad(), sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        network(photo)
    return counter.get_total_flops() // 2


def latency_ms(network: nn.Module, size: int) -> float:
    """Milliseconds for one photo on one CPU thread: the fastest pass, since other work only ever adds time."""
    network, photo = _for_inference(network), _photo(size)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        seconds: list[float] = []
        with torch.inference_mode():
            while (
                len(seconds) < WARM_UP_PASSES + TIMED_PASSES or sum(seconds[WARM_UP_PASSES:]) < TIMED_SECONDS
            ):
                start = time.perf_counter()
                network(photo)
                seconds.append(time.perf_counter() - start)
    finally:
        torch.set_num_threads(threads)
    return 1000 * min(seconds)


def _for_inference(network: nn.Module) -> nn.Module:
    """A copy, so that the caller's network keeps its device and each layer its mode."""
    return copy.deepcopy(network).cpu().eval().requires_grad_(False)


def _photo(size: int) -> torch.Tensor:
    return torch.randint(
        256, (1, size, size, 3), dtype=torch.uint8, generator=torch.Generator().manual_seed(0)
    )
