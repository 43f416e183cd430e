"""Find the photo files under a folder, past links and the clutter that operating systems leave."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from phytolab.data.decode import has_photo_header
from phytolab.errors import UserError

MAX_PHOTOS = 1_000_000

PHOTO_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif"),
    *(".heic", ".heif", ".hif", ".avif", ".jp2", ".ppm", ".pgm"),
)
# Camera raw files and video thumbnails have the header of a photo, but only a preview could be read.
_PREVIEW_SUFFIXES = (".arw", ".cr2", ".dng", ".nef", ".nrw", ".orf", ".pef", ".rw2", ".srw", ".thm")
_CLUTTER = {"__macosx", "__pycache__", "@eadir", "$recycle.bin", "system volume information", "lost+found"}


@dataclass(frozen=True)
class Files:
    """Sorted paths relative to `root`, with forward slashes. A link counts in the folder it lies in."""

    root: Path
    photos: list[str]
    others: list[str]


def find_photos(paths: Iterable[Path]) -> Iterator[Path]:
    """Each named file, and the photos under each named folder, in the order given.

    A missing file is passed on, to be named as unreadable without losing the other photos.
    """
    for path in paths:
        if path.is_dir():
            yield from (path / name for name in files_under(path).photos)
        else:
            yield path


def files_under(root: Path) -> Files:
    photos: list[str] = []
    others: list[str] = []
    for path, entry in _walk(root):
        (photos if _is_photo(entry) else others).append(path)
        if len(photos) > MAX_PHOTOS:
            raise UserError(
                f"{root} holds more than {MAX_PHOTOS:,} photos, the limit. Name a smaller folder."
            )
    return Files(root, sorted(photos), sorted(others))


def contents(folder: Path) -> list[os.DirEntry[str]]:
    """What a folder holds, without hidden files and clutter."""
    try:
        with os.scandir(folder) as entries:
            return [e for e in entries if not e.name.startswith(".") and e.name.lower() not in _CLUTTER]
    except OSError as error:
        raise UserError(
            f"The folder {folder} cannot be read ({error.strerror}). Make it readable or move it away."
        ) from error


def _walk(root: Path) -> Iterator[tuple[str, os.DirEntry[str]]]:
    pending: list[tuple[str, tuple[Path, ...]]] = [("", (root.resolve(),))]
    while pending:
        prefix, trail = pending.pop()
        for entry in contents(root / prefix):
            if _is_folder(entry):
                real = Path(entry.path).resolve()
                if not any(passed.is_relative_to(real) for passed in trail):
                    pending.append((f"{prefix}{entry.name}/", (*trail, real)))
            else:
                yield prefix + entry.name, entry


def _is_folder(entry: os.DirEntry[str]) -> bool:
    # Only os.path takes a link that loops, or leads somewhere forbidden, without raising.
    return os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()  # noqa: PTH112


def _is_photo(entry: os.DirEntry[str]) -> bool:
    """A file named as a photo counts even when it is broken, so that it gets reported."""
    name = entry.name.lower()
    if name.endswith(PHOTO_SUFFIXES):
        return entry.is_symlink() or entry.is_file()
    is_file = os.path.isfile(entry)  # noqa: PTH113
    return is_file and not name.endswith(_PREVIEW_SUFFIXES) and has_photo_header(Path(entry))
