"""What `--out` may name. It replaces only what the same command wrote, and never lies among the photos."""

import hashlib
import re
import shutil
import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from phytolab.errors import UserError
from phytolab.output import files
from phytolab.output.checksums import CHECKSUMS, is_recorded, write_checksums

OPENING_LENGTH = 4096


def require_outside(out: Path, photos: Iterable[Path], option: str = "--out") -> None:
    for folder in photos:
        if folder.is_dir() and out.resolve().is_relative_to(folder.resolve()):
            raise UserError(
                f"{option} {out} lies among the photos in {folder}. Name a place outside that folder."
            )


def require_own(out: Path, opening: str) -> None:
    """A new or blank file, or one that begins as this command's do. `opening` is a regular expression."""
    if not out.exists():
        return
    if not out.is_file():
        raise UserError(f"{out} is not a file, and this command writes one there. Give --out another name.")
    with out.open(encoding="utf-8", errors="replace") as file:
        text = file.read(OPENING_LENGTH)
    if text.strip() and not re.match(opening, text, re.DOTALL):
        raise UserError(
            f"{out} exists, and this command did not write it. Move it away, or give --out another name."
        )


def require_folder(out: Path, openings: Mapping[str, str]) -> None:
    """A folder that may hold anything, as long as the files of these names are this command's own."""
    if out.is_file():
        raise UserError(f"--out {out} is a file. Name a folder.")
    for name, opening in openings.items():
        require_own(out / name, opening)


def remember(out: Path) -> None:
    """Note the content of a table that the user may go on to edit."""
    files.write_text(_note_of(out), _digest(out))


def require_unedited(out: Path) -> None:
    note = _note_of(out)
    if out.exists() and not (note.exists() and note.read_text() == _digest(out)):
        raise UserError(
            f"{out} exists, and is not as this command left it. Move it away, or give --out another name."
        )


def _digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def _note_of(out: Path) -> Path:
    return out.with_name(f".{out.name}.sha256")


@contextmanager
def whole_folder(out: Path, names: Collection[str]) -> Iterator[Path]:
    """Yield a scratch folder, whose files and their checksums take the place of `out` if the block succeeds.

    `names` are the files that the command can write. Hidden files in `out`, such as `.git`, are left alone.
    """
    _earlier_output(out, names)
    # An existing folder is filled and not replaced: it may be a mount point, or a shell's working folder.
    exists = out.exists()
    scratch = (out if exists else out.resolve().parent) / f"{files.PARTIAL}{uuid.uuid4().hex[:8]}"
    scratch.mkdir(parents=True)
    try:
        yield scratch
        write_checksums(scratch)
        for file in scratch.iterdir():
            files.flush(file)
        if exists:
            for file in _earlier_output(out, names):
                file.unlink()
            for file in sorted(scratch.iterdir(), key=lambda file: file.name != CHECKSUMS):
                file.rename(out / file.name)
        else:
            scratch.rename(out.resolve())
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _earlier_output(out: Path, names: Collection[str]) -> list[Path]:
    """The files to replace, the checksums last. Anything else in the folder, or changed since, is refused."""
    if not out.exists():
        return []
    if not out.is_dir():
        raise UserError(f"--out {out} is a file. Name a new or empty folder.")
    found = sorted(file for file in out.iterdir() if not file.name.startswith("."))
    others = [file for file in found if file.name != CHECKSUMS]
    recorded = len(others) < len(found)
    for file in others or found:
        known = recorded and file.name in names and file.is_file()
        if not (known and is_recorded(out, file.name, file.read_bytes())):
            raise UserError(
                f"{out} holds {file.name}, which this command did not write, or which has changed since. "
                "Give --out a new or empty folder."
            )
    return [*others, out / CHECKSUMS] if recorded else []
