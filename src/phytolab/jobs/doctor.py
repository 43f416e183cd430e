"""`phytolab doctor`: what this machine offers, whether it computes rightly, and what to do if not."""

import copy
import os
import platform
import shutil
import warnings
from dataclasses import dataclass
from importlib.metadata import version

import torch
from torch import nn

from phytolab.config.composition import composer, resolve
from phytolab.data.cache import cache_root
from phytolab.errors import UserError, cause_of
from phytolab.jobs.weights import is_fetched, name_of, pretrained_in
from phytolab.models.dspp import Pyramid
from phytolab.models.mobilenet import mobilenet
from phytolab.models.stages import read_stages
from phytolab.output import terminal
from phytolab.output.scratch import scratch_in
from phytolab.parallel import cores
from phytolab.training import cards, hardware
from phytolab.training.process import prepare_process

LEAST_FREE_GB = 5  # `fit` caches about so much of 5,000 photos
# How far a sound device's outputs and gradients may be from the exact ones, as a share of their length.
# In 32 bits, CUDA's convolutions keep as few digits as in float16.
ROUNDING = {torch.float32: 0.05, torch.float16: 0.05, torch.bfloat16: 0.15}


@dataclass(frozen=True)
class Finding:
    subject: str
    found: str
    advice: str | None = None
    is_fault: bool = False  # whether runs would fail, be wrong, or be far slower than they could


def doctor() -> None:
    """It downloads nothing and asks no server."""
    faults = []
    with warnings.catch_warnings():
        prepare_process()
        for examine in (_versions, _device, _known_answer, _cores, _cache, _weights, _wandb):
            finding = examine()
            terminal.say(f"{finding.subject + ':':<13}{finding.found}")
            if finding.advice:
                (terminal.warn if finding.is_fault else terminal.say)(f"{'':<13}{finding.advice}")
            faults += [finding.subject] * finding.is_fault
    if faults:
        raise UserError(f"To put right: {', '.join(faults)}.")


def _versions() -> Finding:
    python = f"Python {platform.python_version()} on {platform.system()} {platform.machine()}"
    return Finding("Versions", f"phytolab {version('phytolab')}, torch {torch.__version__}, {python}")


def _device() -> Finding:
    device, idle = hardware.present()[0], cards.why_idle()
    found = f"{hardware.name_of(device)}; by default `train` computes in {hardware.mixed_precision(device)}"
    return Finding("Device", found, idle, is_fault=bool(idle))


def _known_answer() -> Finding:
    device = hardware.present()[0]
    kinds = {torch.float32, hardware.DTYPES[hardware.mixed_precision(device)]}
    advice = "Reinstall torch." if device == "cpu" else "Update the GPU's driver, and reinstall torch."
    try:
        errors = _errors_on(device, kinds)
    except RuntimeError as error:
        return Finding("Arithmetic", f"a training step fails. {cause_of(error)}", advice, is_fault=True)
    if wrong := [kind for kind in kinds if not errors[kind] <= ROUNDING[kind]]:
        found = f"a training step in {wrong[0]} is off by {errors[wrong[0]]:.0%}"
        return Finding("Arithmetic", found, advice, is_fault=True)
    return Finding("Arithmetic", "a training step gives what the CPU gives in 64 bits, up to rounding")


def _errors_on(device: str, kinds: set[torch.dtype]) -> dict[torch.dtype, float]:
    """Of a MobileNetV2 stage under a pyramid."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        network = nn.Sequential(mobilenet(read_stages([[2, 16, 1, 2]]), 32), Pyramid(32, (1, 3), False))
        images = torch.randn(8, 3, 28, 28)

    def step(place: str, dtype: torch.dtype, lowered_to: torch.dtype | None = None) -> list[torch.Tensor]:
        own = copy.deepcopy(network).to(place, dtype)
        with torch.autocast(place, lowered_to, enabled=lowered_to is not None):
            outputs = own(images.to(place, dtype))
        outputs.to(dtype).square().mean(dim=(2, 3)).sum().backward()
        gradients = torch.cat(
            [weight.grad.flatten() for weight in own.parameters() if weight.grad is not None]
        )
        return [each.detach().cpu().double() for each in (outputs, gradients)]

    exact = step("cpu", torch.float64)

    def error(kind: torch.dtype) -> float:
        found = step(device, torch.float32, None if kind == torch.float32 else kind)
        shares = [(one - other).norm() / other.norm() for one, other in zip(found, exact, strict=True)]
        return float(torch.stack(shares).max())

    return {kind: error(kind) for kind in kinds}


def _cores() -> Finding:
    used, there = cores(), os.cpu_count() or 1
    is_held_back = used < there and "OMP_NUM_THREADS" in os.environ
    return Finding(
        "Cores", f"{used} of {there}", "Unset OMP_NUM_THREADS to use more." if is_held_back else None
    )


def _cache() -> Finding:
    root, advice = cache_root(), "Set PHYTOLAB_CACHE to another folder."
    try:
        with scratch_in(root):
            free = shutil.disk_usage(root).free / 1e9
    except OSError as error:
        return Finding("Cache", f"{root} cannot be written. {cause_of(error)}", advice, is_fault=True)
    found = f"{root}, with {free:.0f} GB free"
    return Finding("Cache", found, f"A large set needs more. {advice}" if free < LEAST_FREE_GB else None)


def _weights() -> Finding:
    """Those of `fit`, which include those of `train` and of `export --small`."""
    with composer("fit", None) as hydra:
        networks = pretrained_in(resolve(hydra.compose([])))
    members = [member for network in networks for member in network.backbones]
    if missing := [name_of(member) for member in members if not is_fetched(member)]:
        advice = "The first run downloads them. To do so now, run: phytolab fit --fetch"
        return Finding("Weights", f"not here yet: {', '.join(missing)}", advice)
    return Finding("Weights", "all that `fit` and `train` need by default are here")


def _wandb() -> Finding:
    if (mode := os.environ.get("WANDB_MODE", "online")) != "online":
        return Finding("W&B", f"{mode}, as WANDB_MODE asks")
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    os.environ.setdefault("WANDB_SILENT", "true")
    import wandb

    try:
        if wandb.login(prompt=False, verify=False):
            return Finding("W&B", "logged in, so runs log online")
    except wandb.Error as error:
        return Finding("W&B", f"offline, since the login is refused: {error}", "Run: wandb login --relogin")
    return Finding("W&B", "not logged in, so runs log offline", "To log online, run: wandb login")
