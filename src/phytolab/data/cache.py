"""A folder of derived data that processes can share, within a size limit. Nothing damaged comes out of it."""

import hashlib
import json
import os
import tempfile
import threading
import weakref
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import cache, lru_cache
from pathlib import Path

from platformdirs import user_cache_path
from xxhash import xxh3_64

from phytolab.errors import UserError
from phytolab.output import files
from phytolab.output.checksums import names_under
from phytolab.output.scratch import PARTIAL, locked, scratch_in
from phytolab.output.terminal import warn

FORMAT = 2  # 1 has no checksums, and its pixels ignore colour profiles
DEFAULT_LIMIT_GB = 20
_CHECKSUMS = ".checksums"
_DIGEST_LENGTH = 20
_DIGEST = "[0-9a-f]" * _DIGEST_LENGTH
_ENTRY = f"[!.]*-{_DIGEST}"  # PHYTOLAB_CACHE may name a folder that holds other things
_IN_USE = ".in-use"


class _Held:
    """A scratch folder that lasts as long as this object, or this process."""

    def __init__(self, parent: Path) -> None:
        weakref.finalize(self, (stack := ExitStack()).close)
        self.folder = stack.enter_context(scratch_in(parent))


_lease_in = lru_cache(maxsize=1)(_Held)
_leasing = threading.Lock()  # threads that come at once would each make a lease, and lose all but one
_stand_ins: dict[Path, _Held] = {}


def cache_root() -> Path:
    return Path(os.environ.get("PHYTOLAB_CACHE") or user_cache_path("phytolab")) / f"v{FORMAT}"


def digest(value: object) -> str:
    """A short name for any value that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:_DIGEST_LENGTH]


def entry_path(kind: str, key: object) -> Path:
    return cache_root() / f"{kind}-{digest(key)}"


def entries_of(kind: str) -> list[Path]:
    """Whatever their keys. Any may be damaged, or be dropped, until it is claimed."""
    roots = [root := cache_root(), *([_stand_ins[root].folder] if root in _stand_ins else [])]
    return [entry for each in roots for entry in sorted(each.glob(f"{kind}-{_DIGEST}"))]


def claim(entry: Path, unread: Collection[str] = ()) -> bool:
    """Whether its files, but the `unread`, are as written. Nothing then drops it until this process ends."""
    if entry.parent != cache_root() or not _reserve(entry):
        return _is_intact(entry, unread)
    with locked(entry):
        return _keep_or_drop(entry, unread)


def cached(kind: str, key: object, build: Callable[[Path], None]) -> Path:
    """The folder that `build` filled for this key, now or earlier. It is claimed."""
    entry, limit = entry_path(kind, key), _limit_bytes()
    if not _reserve(entry):
        if _is_intact(entry):
            return entry
        entry = _stand_in_for(entry.parent) / entry.name
    with locked(entry):
        if _keep_or_drop(entry):
            return entry
        with scratch_in(entry.parent) as scratch:
            build(scratch)
            (scratch / _CHECKSUMS).write_text(json.dumps(_checksums(scratch)))
            for name in names_under(scratch):
                files.flush(scratch / name)
            scratch.rename(entry)
    _trim(limit)
    return entry


@contextmanager
def in_turn(kind: str, key: object) -> Iterator[None]:
    """For work that fills several entries: a process that comes to it second waits, and finds them."""
    entry = entry_path(kind, key)
    with locked(entry) if _reserve(entry) else nullcontext():
        yield


def _reserve(entry: Path) -> bool:
    """Tell every process that this one reads the entry. False if the cache cannot be written.

    By trying, since on a network drive the permissions do not tell.
    """
    try:
        with _leasing:
            if not _lease_in(entry.parent).folder.is_dir():  # the cache was deleted meanwhile
                _lease_in.cache_clear()
            (_lease_in(entry.parent).folder / f"{entry.name}{_IN_USE}").touch()
    except OSError:
        return False
    return True


def _in_use(root: Path, name: str = "*") -> set[Path]:
    return {root / mark.stem for mark in root.glob(f"{PARTIAL}*/{name}{_IN_USE}")}


def _keep_or_drop(entry: Path, unread: Collection[str] = ()) -> bool:
    if _is_intact(entry, unread):
        with suppress(PermissionError):  # it is another user's
            os.utime(entry)
        return True
    if entry.exists():
        warn(f"The cache entry {entry} is damaged, and is made anew.")
        _drop(entry)
    return False


def _checksums(entry: Path, unread: Collection[str] = ()) -> dict[str, str]:
    """With a hash that keeps up with a disk, since every job reads gigabytes of pixels through it."""
    found = {}
    for name in names_under(entry):
        if not Path(name).name.startswith(".") and name not in unread:
            with (entry / name).open("rb") as file:
                found[name] = hashlib.file_digest(file, xxh3_64).hexdigest()
    return found


def _is_intact(entry: Path, unread: Collection[str] = ()) -> bool:
    try:
        written = json.loads((entry / _CHECKSUMS).read_bytes())
        return {name: written[name] for name in written if name not in unread} == _checksums(entry, unread)
    except (OSError, ValueError, TypeError):
        return False


def _stand_in_for(root: Path) -> Path:
    """A private folder that lasts as long as this process."""
    if root not in _stand_ins:
        warn(f"The cache {root} cannot be written, so what it lacks is made for this command alone.")
        _stand_ins.setdefault(root, _Held(Path(tempfile.gettempdir()))).folder.chmod(0o700)
    return _stand_ins[root].folder


def _trim(limit: float) -> None:
    """Drop the least recently used entries, of any format, until the rest fits."""
    entries = []
    for root in cache_root().parent.glob("v[0-9]"):
        for entry in root.glob(_ENTRY):
            with suppress(FileNotFoundError):  # another process has just dropped it
                entries.append((entry.stat().st_mtime, _size(entry), entry))
    excess = sum(size for _, size, _ in entries) - limit
    in_use = _in_use(cache_root()) if excess > 0 else set()
    for _, size, entry in sorted(entries):
        if excess > 0 and entry not in in_use:
            with suppress(OSError), locked(entry, wait=False):
                if not _in_use(entry.parent, entry.name):  # nor claimed since
                    _drop(entry)
            excess -= size


@cache
def _size(entry: Path) -> int:
    return sum((entry / name).stat().st_size for name in names_under(entry))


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
