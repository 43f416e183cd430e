"""A folder of derived data that processes can share, within a size limit. Nothing damaged comes out of it."""

import atexit
import hashlib
import json
import os
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path
from xxhash import xxh3_64

from phytolab.errors import UserError
from phytolab.output import files
from phytolab.output.checksums import names_under
from phytolab.output.scratch import locked, scratch_in
from phytolab.output.terminal import warn

FORMAT = 2  # 1 has no checksums, and its pixels ignore colour profiles
DEFAULT_LIMIT_GB = 20
_CHECKSUMS = ".checksums"
_DIGEST_LENGTH = 20
_ENTRY = "[!.]*-" + "[0-9a-f]" * _DIGEST_LENGTH  # PHYTOLAB_CACHE may name a folder that holds other things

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
    """The folder that `build` filled for this key, now or earlier, with every byte as it was written."""
    entry, limit = entry_path(kind, key), _limit_bytes()
    if not _is_writable(entry.parent):
        if _is_intact(entry):
            return entry
        entry = _stand_in_for(entry.parent) / entry.name
    _in_use.add(entry)
    with locked(entry):
        if _is_intact(entry):
            with suppress(PermissionError):  # it is another user's
                os.utime(entry)
            return entry
        if entry.exists():
            warn(f"The cache entry {entry} is damaged, and is made anew.")
            _drop(entry)
        with scratch_in(entry.parent) as scratch:
            build(scratch)
            (scratch / _CHECKSUMS).write_bytes(_checksums(scratch))
            for name in names_under(scratch):
                files.flush(scratch / name)
            scratch.rename(entry)
    _trim(limit)
    return entry


def _checksums(entry: Path) -> bytes:
    """With a hash that keeps up with a disk, since every job reads gigabytes of pixels through it."""
    found = {}
    for name in names_under(entry):
        if not Path(name).name.startswith("."):
            with (entry / name).open("rb") as file:
                found[name] = hashlib.file_digest(file, xxh3_64).hexdigest()
    return json.dumps(found).encode()


def _is_intact(entry: Path) -> bool:
    try:
        return (entry / _CHECKSUMS).read_bytes() == _checksums(entry)
    except OSError:
        return False


def _is_writable(root: Path) -> bool:
    """By trying, since on a network drive the permissions do not tell."""
    try:
        with scratch_in(root):
            return True
    except OSError:
        return False


@cache
def _stand_in_for(root: Path) -> Path:
    """A private folder that lasts as long as this process."""
    warn(f"The cache {root} cannot be written, so what it lacks is made for this command alone.")
    atexit.register((stack := ExitStack()).close)
    folder = stack.enter_context(scratch_in(Path(tempfile.gettempdir())))
    folder.chmod(0o700)
    return folder


def _trim(limit: float) -> None:
    """Drop the least recently used entries, of any format, until the rest fits."""
    entries = []
    for root in cache_root().parent.glob("v[0-9]"):
        for entry in root.glob(_ENTRY):
            with suppress(FileNotFoundError):  # another process has just dropped it
                size = sum((entry / name).stat().st_size for name in names_under(entry))
                entries.append((entry.stat().st_mtime, size, entry))
    total = sum(size for _, size, _ in entries)
    for _, size, entry in sorted(entries):
        if total > limit and entry not in _in_use:
            with suppress(OSError), locked(entry, wait=False):
                _drop(entry)
            total -= size


def _drop(entry: Path) -> None:
    """Moved first, so that no process finds half an entry under its own name."""
    with scratch_in(entry.parent) as scratch:
        entry.rename(scratch / entry.name)


def _limit_bytes() -> float:
    given = os.environ.get("PHYTOLAB_CACHE_GB") or DEFAULT_LIMIT_GB
    try:
        return float(given) * 1e9
    except ValueError:
        raise UserError(f"PHYTOLAB_CACHE_GB must be a number of gigabytes, not {given!r}.") from None
