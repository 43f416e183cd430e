"""Where and how `fit` computes: the device, the precision, and a thread of its own for each piece of work."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import torch

from phytolab.parallel import in_threads

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class Compute:
    device: str
    dtype: torch.dtype

    @property
    def batch(self) -> int:
        """On a CPU, as many photos as stay in a core's cache."""
        return 4 if self.device == "cpu" else 64

    def map(self, work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """A piece to each core is faster than sharing every operation, and alike on any number of cores."""
        if self.device != "cpu":
            yield from map(work, items)
            return
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            yield from in_threads(work, items)
        finally:
            torch.set_num_threads(threads)
