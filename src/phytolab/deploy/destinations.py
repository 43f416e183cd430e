"""What `--out` may name. It replaces only what the same command wrote, and never lies among the photos."""

import shutil
import uuid
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from phytolab import files
from phytolab.deploy.checksums import CHECKSUMS, is_recorded, write_checksums
from phytolab.errors import UserError


def require_outside(out: Path, photos: Iterable[Path]) -> None:
    for folder in photos:
        if folder.is_dir() and out.resolve().is_relative_to(folder.resolve()):
            raise UserError(
                f"--out {out} lies among the photos in {folder}. Name a place outside that folder."
            )


def require_table(out: Path, first_columns: Sequence[str]) -> None:
    """A new or empty file, or a table that begins with these columns."""
    if not out.exists():
        return
    if not out.is_file():
        raise UserError(f"--out {out} is not a file. Name a table, such as predictions.csv.")
    header = ",".join(first_columns).encode()
    with out.open("rb") as file:
        if file.read(len(header)) not in (b"", header):
            raise UserError(f"{out} exists, and this command did not write it. Give --out another name.")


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
