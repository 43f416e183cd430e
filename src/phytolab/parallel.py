"""Spreading work that releases the GIL over the cores this process may use."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_worker = threading.local()


def cores() -> int:
    """OMP_NUM_THREADS is how launchers give a job its share; the affinity mask is how Slurm does."""
    if (share := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
        return max(int(share), 1)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Like `map`. Unlike `Executor.map` it runs only a little ahead, so memory stays flat."""
    abandoned = threading.Event()
    pool = ThreadPoolExecutor(
        threads := cores(), initializer=setattr, initargs=(_worker, "abandoned", abandoned)
    )
    ahead: deque[Future[R]] = deque()
    try:
        for item in items:
            ahead.append(pool.submit(work, item))
            if len(ahead) > 8 * threads:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)


def stop_if_abandoned() -> None:
    """For long work under `in_threads`. Ctrl-C reaches only the main thread, which waits for the rest."""
    if hasattr(_worker, "abandoned") and _worker.abandoned.is_set():
        raise CancelledError
