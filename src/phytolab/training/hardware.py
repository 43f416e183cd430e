"""What the trainer's `auto` settings come to on this machine."""

from typing import Any

import torch
from pytorch_lightning.strategies import DDPStrategy

from phytolab.errors import UserError
from phytolab.parallel import cores
from phytolab.training.process import prepare_process
from phytolab.training.recipe import TrainerSettings

MAX_WORKERS = 8


def present() -> list[str]:
    """The kinds of device that this machine has, the fastest first."""
    return ["cuda"] * torch.cuda.is_available() + ["mps"] * torch.backends.mps.is_available() + ["cpu"]


def accelerator(settings: TrainerSettings) -> str:
    if settings.accelerator == "auto":
        return present()[0]
    if settings.accelerator not in present():
        raise UserError(f"torch finds no {settings.accelerator} device here. Leave out trainer.accelerator.")
    return settings.accelerator


def precision(settings: TrainerSettings) -> Any:
    """`auto` is 16 bits on CUDA, and `mixed` also on a CPU that computes in them, for models that gain."""
    if settings.precision not in ("auto", "mixed"):
        return settings.precision
    device = accelerator(settings)
    if device == "cuda":
        return "bf16-mixed" if has_bf16(device) else "16-mixed"
    return "bf16-mixed" if settings.precision == "mixed" and has_bf16(device) else "32-true"


def has_bf16(device: str) -> bool:
    """In its hardware. Emulated, 16 bits are slower than 32."""
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def workers(settings: TrainerSettings) -> int:
    """On a CPU, loader processes would only take cores from the network."""
    if settings.workers is not None:
        return settings.workers
    return 0 if accelerator(settings) == "cpu" else min(max(cores() // settings.devices - 1, 0), MAX_WORKERS)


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
