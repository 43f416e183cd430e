"""Writing files whole or not at all, with users' text kept as text."""

import codecs
import csv
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from phytolab.errors import UserError
from phytolab.output.scratch import scratch_in

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NEGATIVE = re.compile(r"-[0-9]+(\.[0-9]+)?(e-[0-9]+)?")


@contextmanager
def whole(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block has succeeded."""
    if path.exists() and not path.is_file():  # the rename would take the place of a device or a pipe
        raise UserError(f"{path} is not an ordinary file. Give another path to write to.")
    with scratch_in(path.parent) as folder:
        yield (scratch := folder / path.name)
        flush(scratch)
        scratch.replace(path)


def flush(path: Path) -> None:
    """Put the file on the disk, so that a power cut cannot leave its name without its content."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def write_text(path: Path, text: str) -> None:
    with whole(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def write_csv(path: Path, columns: Iterable[str], rows: Iterable[Sequence[object]]) -> None:
    """Stream rows into a table that a spreadsheet can open without running any of it."""
    with whole(path) as scratch:
        with scratch.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(map(as_cell, headers := list(columns)))
            writer.writerows(map(_written, headers, row) for row in rows)
        if not (content := scratch.read_bytes()).isascii():  # without the mark, Excel garbles accents
            scratch.write_bytes(codecs.BOM_UTF8 + content)


def _written(header: str, cell: object) -> object:
    """Truths are held as text, but a negative amount must stay a number for R and for a spreadsheet."""
    if not isinstance(cell, str) or (header.startswith("true_") and _NEGATIVE.fullmatch(cell)):
        return cell
    return as_cell(cell)


def as_cell(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    return f"'{text}" if text.lstrip("'").startswith(_FORMULA_STARTS) else text


def from_cell(cell: str) -> str:
    """The inverse of `as_cell`."""
    return cell[1:] if cell.startswith("'") and cell.lstrip("'").startswith(_FORMULA_STARTS) else cell


def require_format(found: object, supported: int, what: str) -> None:
    """Refuse a stored thing whose format version this release cannot read."""
    if not isinstance(found, int):
        raise UserError(f"{what} has no format version: it is damaged, or was not written by phytolab.")
    if found > supported:
        raise UserError(
            f"{what} has format {found}, and this phytolab reads up to format {supported}. Upgrade phytolab."
        )
