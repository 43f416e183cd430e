"""A run's size and latency. Latency is measured once per architecture and machine, then remembered."""

import math
import os
import platform
from collections.abc import Iterable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock, Timeout

from phytolab.data.cache import cached, entry_path
from phytolab.errors import UserError
from phytolab.evaluation.sweeps.configurations import Result
from phytolab.evaluation.sweeps.ranking import Cost
from phytolab.runs import Run

BYTES_PER_PARAMETER = 4


def cost_of(result: Result, machine_is_busy: bool = False) -> Cost:
    """A latency taken on a busy machine would be wrong, so then only a remembered one is given."""
    parameters, multiply_adds = result.metrics["parameters"], result.metrics["multiply_adds"]
    model, fusion = result.config["model"], result.metrics.get("fusion", {})
    architecture = [
        model.get("name", model),
        model.get("stages"),
        fusion.get("features"),
        parameters,
        multiply_adds,
    ]
    key = [*architecture, platform.node(), platform.machine(), os.cpu_count(), version("torch")]

    def measure(folder: Path) -> None:
        (folder / "ms").write_text(str(_measure_ms(result.run.checkpoint)))

    latency = math.nan
    if not machine_is_busy or entry_path("latency", key).is_dir():
        with suppress(UserError):  # a run may have been shared without its checkpoint
            latency = float((cached("latency", key, measure) / "ms").read_text())
    return Cost(parameters, multiply_adds, BYTES_PER_PARAMETER * parameters / 1e6, latency)


def any_at_work(runs: Iterable[Run]) -> bool:
    """Whether a process holds a run's lock. A job that was killed still calls itself running."""
    for run in runs:
        with suppress(OSError, UserError):
            try:
                if run.status["state"] == "running":
                    FileLock(run.lock).acquire(blocking=False).lock.release()
            except Timeout:
                return True
    return False


def _measure_ms(checkpoint: Path) -> float:
    # Imported here, so that a summary whose latencies are all remembered does without torch.
    from phytolab.models.checkpoint import load_model
    from phytolab.models.cost import latency_ms
    from phytolab.models.folding import for_inference

    model = load_model(checkpoint)
    network, size = for_inference(model.network), model.description.preprocess.size
    if model.description.fusion is None:
        return latency_ms(network, size)

    from phytolab.fusion.head import FusedHead

    head = FusedHead(model.description.fusion)
    return latency_ms(
        lambda photo: head.infer(photo.numpy(), network.embed(photo).numpy() if head.uses_network else None),
        size,
    )
