"""Whether torch can use this machine's NVIDIA card, and if not, why."""

import os
import re
import shutil
import subprocess
from contextlib import suppress

import torch

BUILDS = "https://pytorch.org/get-started/locally/"
DRIVER_SECONDS = 10


def is_usable() -> bool:
    return torch.cuda.is_available() and not _is_too_old()


def why_idle() -> str | None:
    """What to tell the user of a card that torch cannot use. Not of one that they have hidden from it."""
    if is_usable() or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return None
    if torch.cuda.is_available():
        card = torch.cuda.get_device_name()
        cause = f"this build of torch is for newer cards. Install one for an older CUDA, from {BUILDS}"
    elif not (card := _named_by_driver()):
        return None
    elif torch.version.cuda:
        cause = (
            f"torch cannot start CUDA {torch.version.cuda} on it. Update NVIDIA's driver, "
            f"or install a build for an older CUDA, from {BUILDS}"
        )
    else:
        cause = f"this build of torch is for CPUs only. Install one for CUDA, from {BUILDS}"
    return f"The {card} lies idle: {cause}"


def _is_too_old() -> bool:
    """torch calls such a card available, and only warns. The first kernel then fails."""
    built_for = [
        divmod(int(each), 10) for each in re.findall(r"sm_(\d+)", " ".join(torch.cuda.get_arch_list()))
    ]
    return bool(built_for) and torch.cuda.get_device_capability() < min(built_for)


def _named_by_driver() -> str:
    """nvidia-smi comes with the driver, on Linux and on Windows."""
    if program := shutil.which("nvidia-smi"):
        with suppress(OSError, subprocess.SubprocessError):
            command = [program, "--query-gpu=name", "--format=csv,noheader"]
            names = subprocess.check_output(command, stderr=subprocess.DEVNULL, timeout=DRIVER_SECONDS)
            return names.decode(errors="replace").partition("\n")[0].strip()
    return ""
