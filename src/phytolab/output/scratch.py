"""Folders for unfinished work, which even a killed process does not leave behind for long."""

import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PARTIAL = ".partial-"
_LEFTOVER = re.compile(rf"{re.escape(PARTIAL)}(.*[0-9a-f]{{8}}.*|.*\.lock)")


@contextmanager
def scratch_in(folder: Path) -> Iterator[Path]:
    """A new, hidden folder inside `folder`, which is gone after the block."""
    folder.mkdir(parents=True, exist_ok=True)
    clear_leftovers(folder)
    scratch = folder / f"{PARTIAL}{uuid.uuid4().hex[:8]}"
    with locked(scratch):
        scratch.mkdir()
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def clear_leftovers(folder: Path) -> None:
    """Remove what killed processes left. A living one holds the lock of its scratch."""
    for found in [path for path in folder.glob(f"{PARTIAL}*") if _LEFTOVER.fullmatch(path.name)]:
        leftover = found.with_name(found.name.removesuffix(".lock"))
        with suppress(OSError), locked(leftover, wait=False):
            shutil.rmtree(leftover, ignore_errors=True)
            leftover.unlink(missing_ok=True)


@contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[None]:
    """Keep other processes from `path`. The operating system frees the lock however this one ends."""
    from filelock import FileLock  # its import would add a fifth to the time of predicting one photo

    file = path.with_name(f"{PARTIAL}{path.name.removeprefix(PARTIAL)}.lock")
    with FileLock(file, blocking=wait):
        try:
            yield
        finally:
            # Before the release, so that a process that was waiting for it starts over with a new file.
            with suppress(OSError):
                file.unlink()
