"""The one guard on a command's output: it replaces only what phytolab wrote and nobody has changed."""

import glob
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from phytolab.errors import UserError
from phytolab.output import files
from phytolab.output.checksums import CHECKSUMS, checksum, names_under, write_checksums
from phytolab.output.scratch import clear_leftovers, locked, scratch_in
from phytolab.output.terminal import warn

_OPENING_LENGTH = 4096


class Occupied(UserError):
    """Somebody's file lies where a command would write."""


@dataclass(frozen=True)
class Destination:
    """The files that a command writes into a folder, with a record of their checksums beside them.

    A file that the record does not list, but that begins as the command's do, is from an earlier release or
    was copied without its hidden record. Nothing tells whether it was changed, so it is moved aside and kept.
    """

    folder: Path
    patterns: Collection[str]  # of every file that the command can write
    record: str
    openings: Mapping[str, str] = field(default_factory=dict)  # how such a file begins, by pattern

    def check(self) -> None:
        """Raise `Occupied` now, and not once the work is done."""
        self._earlier_files()

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yield a scratch folder, whose files take the place of the earlier ones if the block succeeds."""
        self.check()
        folder = self.folder.resolve()
        with scratch_in(folder if folder.exists() else folder.parent) as scratch:
            yield scratch
            write_checksums(scratch, self.record)
            for name in names_under(scratch):
                files.flush(scratch / name)
            if folder.exists():  # filled and not replaced: it may be a mount point, or a shell's folder
                with locked(folder / "output"):  # commands that end together take turns
                    self._fill_from(scratch)
            else:
                scratch.rename(folder)

    def _fill_from(self, scratch: Path) -> None:
        """In an order that leaves every file with its checksum, wherever a kill may fall."""
        unchanged, unlisted = self._earlier_files()
        try:
            self._clear(unchanged, unlisted)
        except PermissionError as error:
            scratch.rename(rescued := self._unused("newer"))
            raise Occupied(
                f"{error.filename} cannot be replaced: it is open in another program, or read-only. "
                f"The new output is in {rescued}"
            ) from None
        _move(self.record, scratch, self.folder)
        names = names_under(scratch)
        for name in names:
            _move(name, scratch, self.folder)
        for parent in {(self.folder / name).parent for name in names}:
            clear_leftovers(parent)

    def _clear(self, unchanged: list[str], unlisted: list[str]) -> None:
        if unlisted:
            aside = self._unused("earlier")
            for name in unlisted:
                _move(name, self.folder, aside)
            warn(f"The earlier output has no checksums to show that nobody edited it. It is kept in {aside}")
        for name in unchanged:
            (self.folder / name).unlink()

    def _unused(self, name: str) -> Path:
        return next(new for n in count(1) if not (new := self.folder / f"{name}-{n}").exists())

    def _earlier_files(self) -> tuple[list[str], list[str]]:
        """Those that are as they were written, and those that only look like the command's."""
        if self.folder.is_file():
            raise Occupied(f"{self.folder} is a file. Give --out a folder.")
        record = self.folder / self.record
        listed = record.read_text("utf-8", "surrogateescape") if record.is_file() else ""
        found = {file: pattern for pattern in self.patterns for file in sorted(self.folder.glob(pattern))}
        if self.record == CHECKSUMS:  # a folder that is passed on as a whole must hold nothing else
            for file in sorted(self.folder.glob("[!.]*")):
                if file not in found and (file != record or not found):
                    raise _occupied(file)
        unchanged, unlisted = [], []
        for file, pattern in found.items():
            name = file.relative_to(self.folder).as_posix()
            if not file.is_file():
                raise Occupied(f"{file} is not a file, and this command writes one. Give --out another name.")
            if not file.stat().st_size or checksum(file) in listed:
                unchanged.append(name)
            elif f"  {name}\n" not in listed and _begins_with(file, self.openings.get(pattern)):
                unlisted.append(name)
            else:
                raise _occupied(file)
        return unchanged, unlisted


def whole_folder(out: Path, names: Collection[str]) -> AbstractContextManager[Path]:
    """For a folder that holds nothing but these files, their SHA256SUMS, and hidden files such as `.git`."""
    return Destination(out, names, CHECKSUMS).writing()


def single_file(path: Path, opening: str | None = None) -> Destination:
    pattern = glob.escape(path.name)
    return Destination(path.parent, [pattern], f".{path.name}.sha256", {pattern: opening} if opening else {})


def require_outside(out: Path, photos: Iterable[Path], option: str = "--out") -> None:
    for folder in photos:
        if folder.is_dir() and out.resolve().is_relative_to(folder.resolve()):
            raise UserError(
                f"{option} {out} lies among the photos in {folder}. Name a place outside that folder."
            )


def _begins_with(file: Path, opening: str | None) -> bool:
    with file.open(encoding="utf-8", errors="replace") as stream:
        return opening is not None and bool(re.match(opening, stream.read(_OPENING_LENGTH), re.DOTALL))


def _move(name: str, source: Path, target: Path) -> None:
    (target / name).parent.mkdir(parents=True, exist_ok=True)
    (source / name).replace(target / name)


def _occupied(file: Path) -> Occupied:
    return Occupied(
        f"{file} exists, and this command did not write it, or it has changed since. "
        "Move it away, or give --out another name."
    )
