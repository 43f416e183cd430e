"""Settings of the whole process. Only a command makes them; importing phytolab changes nothing."""

import ctypes
import gc
import logging
import os
import platform
import warnings

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # from glibc's malloc.h
_LOUD_LIBRARIES = ("pytorch_lightning", "lightning_fabric", "lightning", "huggingface_hub", "timm", "torch")


def keep_freed_memory() -> None:
    """By default glibc hands each large activation back to the kernel, and every step faults it in again."""
    if libc := _glibc():
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, -1)


def release_memory() -> None:
    """Between jobs, so that a sweep needs the memory of its largest job and no more."""
    gc.collect()
    gc.freeze()  # what is left is the libraries, which the next collection need not walk again
    if libc := _glibc():
        libc.malloc_trim(0)


def prepare_process() -> None:
    """For each process that works on a job."""
    keep_freed_memory()
    _quieten_libraries()


def _quieten_libraries() -> None:
    """Their banners and tips would bury the few lines that matter. PHYTOLAB_DEBUG=1 leaves them on."""
    if os.environ.get("PHYTOLAB_DEBUG"):
        return
    warnings.simplefilter("ignore")
    for name in _LOUD_LIBRARIES:
        logging.getLogger(name).setLevel(logging.ERROR)


def _glibc() -> ctypes.CDLL | None:
    return ctypes.CDLL("libc.so.6") if platform.libc_ver()[0] == "glibc" else None
