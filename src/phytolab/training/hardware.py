"""What the trainer's `auto` settings come to on this machine."""

import multiprocessing
import sys
from multiprocessing.reduction import ForkingPickler
from types import FunctionType
from typing import Any

import cloudpickle
import torch
from pytorch_lightning.strategies import DDPStrategy
from pytorch_lightning.strategies.launchers import _MultiProcessingLauncher

from phytolab.errors import UserError
from phytolab.parallel import cores
from phytolab.training import cards
from phytolab.training.process import prepare_process
from phytolab.training.recipe import TrainerSettings

MAX_WORKERS = 8
MAX_SPAWNED_WORKERS = 2  # unless it is forked, each takes seconds to import torch, and keeps its own copy
DTYPES = {"32-true": torch.float32, "bf16-mixed": torch.bfloat16, "16-mixed": torch.float16}


def present() -> list[str]:
    """The kinds of device that this machine has, the fastest first."""
    return ["cuda"] * cards.is_usable() + ["mps"] * torch.backends.mps.is_available() + ["cpu"]


def name_of(device: str) -> str:
    if device == "cuda":
        return f"the {torch.cuda.get_device_name()}"
    return "Apple's GPU" if device == "mps" else "the CPU"


def accelerator(settings: TrainerSettings) -> str:
    if settings.accelerator == "auto":
        return present()[0]
    if settings.accelerator not in present():
        cause = cards.why_idle() or f"torch finds no {settings.accelerator} device here."
        raise UserError(f"{cause}\nLeave out trainer.accelerator to use {name_of(present()[0])}.")
    return settings.accelerator


def precision(settings: TrainerSettings) -> Any:
    """`auto` is 16 bits on CUDA, and `mixed` also on a CPU that computes in them, for models that gain."""
    if settings.precision not in ("auto", "mixed"):
        return settings.precision
    device = accelerator(settings)
    return mixed_precision(device) if device == "cuda" or settings.precision == "mixed" else "32-true"


def mixed_precision(device: str) -> str:
    """The quickest that this device trains in."""
    if has_bf16(device):
        return "bf16-mixed"
    return "16-mixed" if device == "cuda" else "32-true"


def has_bf16(device: str) -> bool:
    """In its hardware. Emulated, 16 bits are slower than 32."""
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def workers(settings: TrainerSettings) -> int:
    """On a CPU, loader processes would only take cores from the network."""
    if settings.workers is not None:
        return settings.workers
    if accelerator(settings) == "cpu":
        return 0
    start = multiprocessing.get_start_method(allow_none=True) or multiprocessing.get_all_start_methods()[0]
    most = MAX_WORKERS if start == "fork" else MAX_SPAWNED_WORKERS
    return min(max(cores() // settings.devices - 1, 0), most)


def strategy(settings: TrainerSettings) -> Any:
    if settings.devices == 1:
        return "auto"
    return _Spawned(start_method="spawn")


class _Spawned(DDPStrategy):
    """Lightning's default DDP starts the whole command again in each process, with all of a sweep's jobs."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Arriving in a new process is the first moment there, before Lightning prints its hints."""
        prepare_process()
        super().__setstate__(state)

    def _configure_launcher(self) -> None:
        self._launcher = _Launcher(self, start_method="spawn")


class _Launcher(_MultiProcessingLauncher):
    """In a notebook Lightning would only fork, since what a cell defines cannot be pickled by its name.

    Here that travels by value, so spawning works. Forking would not, once CUDA has been used.
    """

    @property
    def is_interactive_compatible(self) -> bool:
        return True

    def launch(self, *arguments: Any, **keywords: Any) -> Any:
        pickler: Any = ForkingPickler
        pickler.reducer_override = _cells_by_value
        try:
            return super().launch(*arguments, **keywords)
        finally:
            del pickler.reducer_override


def _cells_by_value(_: object, value: object) -> Any:
    """A script's classes and functions keep their names, since a new process imports the script."""
    is_code = isinstance(value, type | FunctionType)
    if is_code and value.__module__ == "__main__" and not hasattr(sys.modules["__main__"], "__file__"):
        return cloudpickle.loads, (cloudpickle.dumps(value),)
    return NotImplemented
