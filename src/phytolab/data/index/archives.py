"""Unpack a zip or tar archive of photos into the cache."""

import re
import shutil
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from phytolab.data.cache import cached
from phytolab.errors import UserError
from phytolab.output.terminal import track

MAX_MEMBERS = 2_000_000
# Photos hardly shrink, and bitmaps by a few times. A small archive is let off, as masks shrink a lot.
MAX_GROWTH = 100
ALWAYS_ALLOWED_BYTES = 100_000_000
ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")

_UTF8_NAME = 0x800


class _Member(NamedTuple):
    name: str
    size: int
    ordinary: bool  # not a link, a device or a pipe
    open: Callable[[], IO[bytes] | None]


def photo_folder(root: Path) -> Path:
    """`root` itself, unless it is an archive: then the folder that it is unpacked in, now or earlier."""
    if not root.is_file():
        return root
    stat = root.stat()
    key = [str(root.resolve()), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]
    # One level down, so that no member can take the place of a file of the cache's own.
    return cached("archive", key, lambda entry: _unpack(root, entry / "photos")) / "photos"


def _unpack(archive: Path, folder: Path) -> None:
    folder.mkdir()
    try:
        with _opened(archive) as members:
            for path, member in track(_checked(archive, members, folder), "Unpacking"):
                path.parent.mkdir(parents=True, exist_ok=True)
                content = member.open()
                assert content is not None
                with content, path.open("xb") as file:
                    shutil.copyfileobj(content, file)
    except UserError:
        raise
    except FileExistsError as error:
        name = Path(error.filename).relative_to(folder)
        raise UserError(f"{archive} holds {name} twice. Unpack it, and name the folder.") from error
    except Exception as error:  # zipfile, tarfile and each compressor have their own
        cause = getattr(error, "strerror", None) or "it is damaged, cut short or locked with a password"
        raise UserError(
            f"{archive} cannot be unpacked: {cause}. Fetch it again, or unpack it and name the folder."
        ) from error


@contextmanager
def _opened(archive: Path) -> Iterator[Iterator[_Member]]:
    # The tar first: a zip is known by its end, and so a tar whose last member is a workbook passes for one.
    if tarfile.is_tarfile(archive):
        with tarfile.open(archive, encoding="utf-8") as tar:
            yield (
                _Member(m.name, m.size, m.isfile(), partial(tar.extractfile, m)) for m in tar if not m.isdir()
            )
    elif zipfile.is_zipfile(archive) or archive.name.lower().endswith(ARCHIVE_SUFFIXES):
        with zipfile.ZipFile(archive) as book:
            listed = (info for info in book.infolist() if not info.filename.endswith(("/", "\\")))
            yield (_Member(_name(info), info.file_size, True, partial(book.open, info)) for info in listed)
    else:
        raise UserError(f"{archive} is neither a folder nor a zip or tar archive. Name the folder of photos.")


def _name(info: zipfile.ZipInfo) -> str:
    """macOS writes UTF-8 names without the flag that says so, and zipfile then reads them as DOS names."""
    if info.flag_bits & _UTF8_NAME:
        return info.filename
    as_utf8 = info.filename.encode("cp437").decode(errors="replace")
    return info.filename if "\N{REPLACEMENT CHARACTER}" in as_utf8 else as_utf8


def _checked(archive: Path, members: Iterator[_Member], folder: Path) -> list[tuple[Path, _Member]]:
    """Each member with its place, before a byte is written. Both libraries stop at the declared size."""
    allowed = max(MAX_GROWTH * archive.stat().st_size, ALWAYS_ALLOWED_BYTES)
    placed, total = [], 0
    for member in members:
        steps = re.split(r"[/\\]", member.name)
        path = folder.joinpath(*steps)
        if not (steps[0] and member.ordinary) or ".." in steps or not path.is_relative_to(folder):
            raise UserError(
                f"{archive} holds {member.name!r}, which is a link or leads out of the archive. "
                "If you trust it, unpack it and name the folder."
            )
        placed.append((path, member))
        total += member.size
        if total > allowed or len(placed) > MAX_MEMBERS:
            raise UserError(
                f"{archive} is above the limit: it would unpack to over {MAX_GROWTH} times its size, or "
                f"to over {MAX_MEMBERS:,} files. If you trust it, unpack it and name the folder."
            )
    if total > (free := shutil.disk_usage(folder).free):
        raise UserError(
            f"{archive} unpacks to {total / 1e9:.1f} GB, and the cache's disk has {free / 1e9:.1f} GB free. "
            "Make room, or set PHYTOLAB_CACHE to a folder on a larger disk."
        )
    return placed
