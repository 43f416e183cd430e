"""A folder of derived data that processes can share, within a size limit."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from phytolab.errors import UserError
from phytolab.output import files

FORMAT = 1
DEFAULT_LIMIT_GB = 20
_DIGEST_LENGTH = 20
_ENTRY = "*-" + "[0-9a-f]" * _DIGEST_LENGTH  # PHYTOLAB_CACHE may name a folder that holds other things too

# What this process has asked for stays until it ends: loader workers open those files by name.
_in_use: set[Path] = set()


def cache_root() -> Path:
    return Path(os.environ.get("PHYTOLAB_CACHE") or user_cache_path("phytolab")) / f"v{FORMAT}"


def digest(value: object) -> str:
    """A short name for any value that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:_DIGEST_LENGTH]


def entry_path(kind: str, key: object) -> Path:
    return cache_root() / f"{kind}-{digest(key)}"


def cached(kind: str, key: object, build: Callable[[Path], None]) -> Path:
    """The folder that `build` filled for this key, now or earlier. It is there whole or not at all."""
    entry = entry_path(kind, key)
    limit = _limit_bytes()
    entry.parent.mkdir(parents=True, exist_ok=True)
    _in_use.add(entry)
    with _lock(entry):
        if entry.is_dir():
            os.utime(entry)
            return entry
        scratch = entry.with_name(files.PARTIAL + entry.name)
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        try:
            build(scratch)
            for file in _files_in(scratch):
                files.flush(file)
            scratch.rename(entry)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
    _trim(limit)
    return entry


def _trim(limit: float) -> None:
    """Drop what killed processes left, then the least recently used entries, until the rest fits."""
    for scratch in cache_root().glob(files.PARTIAL + _ENTRY):
        _drop(scratch.with_name(scratch.name.removeprefix(files.PARTIAL)), only_scratch=True)
    entries = []
    for entry in cache_root().glob(f"[!.]{_ENTRY}"):
        with suppress(FileNotFoundError):  # another process has just dropped it
            entries.append((entry.stat().st_mtime, sum(f.stat().st_size for f in _files_in(entry)), entry))
    total = sum(size for _, size, _ in entries)
    for _, size, entry in sorted(entries):
        if total > limit and entry not in _in_use:
            _drop(entry)
            total -= size


def _drop(entry: Path, *, only_scratch: bool = False) -> None:
    scratch = entry.with_name(files.PARTIAL + entry.name)
    with suppress(Timeout, OSError), _lock(entry).acquire(blocking=False):
        shutil.rmtree(scratch, ignore_errors=True)
        if not only_scratch:
            # Renamed first, so that a kill cannot leave half an entry under its own name.
            shutil.rmtree(entry.rename(scratch))


def _lock(entry: Path) -> FileLock:
    return FileLock(entry.with_name(f".{entry.name}.lock"))


def _files_in(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("*") if path.is_file()]


def _limit_bytes() -> float:
    given = os.environ.get("PHYTOLAB_CACHE_GB") or DEFAULT_LIMIT_GB
    try:
        return float(given) * 1e9
    except ValueError:
        raise UserError(f"PHYTOLAB_CACHE_GB must be a number of gigabytes, not {given!r}.") from None
