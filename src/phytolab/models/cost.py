"""What one photo costs a network: multiply-adds, and time on this machine."""

import copy
import sys
import time
from collections.abc import Callable

import torch
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from phytolab.data.decode import Size, sides
from phytolab.models.graph import GraphNetwork

ROUNDS = 40  # a machine has slow spells, and the fastest round must fall outside them
ROUND_SECONDS = 0.02
LEAST_ROUNDS, ENOUGH_SECONDS = 4, 1  # for a slow network


def multiply_adds(network: nn.Module, size: Size) -> int:
    """Multiply-adds of the convolutions and matrix products for one photo."""
    if isinstance(network, GraphNetwork):
        return network.multiply_adds
    network, photo = _on_cpu(network), _photo(size)
    # The counter cannot see into the CPU's fused attention kernel.
    with torch.no_grad(), sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        network(photo)
    return counter.get_total_flops() // 2


def latency_ms(predict: Callable[[torch.Tensor], object], size: Size) -> float:
    """Milliseconds for one photo on one CPU thread, in the fastest of many short rounds."""
    if isinstance(predict, nn.Module):
        predict = _on_cpu(predict)
    photo, threads = _photo(size), torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.inference_mode():
            rounds = [_seconds_per_pass(predict, photo)]
            while len(rounds) < ROUNDS and (len(rounds) < LEAST_ROUNDS or sum(rounds) < ENOUGH_SECONDS):
                rounds.append(_seconds_per_pass(predict, photo))
            return 1000 * min(rounds)
    finally:
        torch.set_num_threads(threads)


def _seconds_per_pass(predict: Callable[[torch.Tensor], object], photo: torch.Tensor) -> float:
    """In CPU time, which leaves out other programs' turns. On Windows that ticks only every 15.6 ms."""
    clock = time.perf_counter if sys.platform == "win32" else time.process_time
    start, passes = clock(), 0
    while (spent := clock() - start) < ROUND_SECONDS or not passes:
        predict(photo)
        passes += 1
    return spent / passes


def _on_cpu(network: nn.Module) -> nn.Module:
    """A copy, so that the caller's network keeps its device and each layer its mode."""
    return copy.deepcopy(network).cpu().eval().requires_grad_(False)


def _photo(size: Size) -> torch.Tensor:
    return torch.randint(
        256, (1, *sides(size), 3), dtype=torch.uint8, generator=torch.Generator().manual_seed(0)
    )
