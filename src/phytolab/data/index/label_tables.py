"""Read labels, and given groups, folds or a split, from the rows of a label table."""

import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from phytolab.data.index.listing import (
    Entry,
    Listing,
    Part,
    class_key,
    name_parts,
    part_named,
    some,
    tidy,
)
from phytolab.data.index.photo_names import PhotoNames
from phytolab.data.index.sheets import Row, read_rows
from phytolab.data.index.source import Columns
from phytolab.data.index.table_columns import Reading, mark, understand
from phytolab.errors import UserError

_FOLD = re.compile(r"(?:fold[ _-]?)?(\d{1,9})(?:[.,]0+)?(?:e\+00)?", re.IGNORECASE)
_FORMULA_ERRORS = {"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!"}


def read_table(root: Path, paths: list[str], table: Path, columns: Columns) -> Listing:
    """Label those of `paths`, the photos under `root`, that the table names."""
    photos = PhotoNames(paths)
    rows = read_rows(table, photos.names_photo)
    if not any(any(map(photos.names_photo, row.cells)) for row in rows):
        last = f"its last row is {some(rows[-1].cells)[:80]!r}" if rows else "it is empty"
        raise UserError(
            f"No row of {table} names a photo under {root}: {last}, and one photo is {paths[0]!r}. "
            "Check that the table belongs to this folder."
        )
    reading, notes = _split_or_folds(understand(table, rows, photos, columns), columns)

    found = {row.line: photos.find(row[reading.path]) for row in reading.rows}
    labels = {row.line: _label(table, reading, row) for row in reading.rows if found[row.line]}
    usable = [row for row in reading.rows if labels.get(row.line)]
    if not usable:
        raise UserError(
            f"No row of {table} has both a photo and a label. Check data.columns.path and data.columns.label."
        )
    entry = _entry_maker(root, table, reading, usable)
    entries = _once_each(table, {row.line: entry(row, found[row.line], labels[row.line]) for row in usable})

    blank = [line for line, label in labels.items() if not label]
    unnamed = set(paths).difference([entry.path for entry in entries], *(found[line] for line in blank))
    left_out = {
        "rows with no photo": [
            f"{r[reading.path]!r} (line {r.line})" for r in reading.rows if not found[r.line]
        ],
        "rows with no label": [f"line {line}" for line in blank],
        "photos with no row": sorted(unnamed),
    }
    notes += [f"Left out {what} in {table.name}: {some(names)}." for what, names in left_out.items() if names]
    return Listing(root, entries, (*notes, *_assumptions(table, reading, entries)))


def _split_or_folds(reading: Reading, columns: Columns) -> tuple[Reading, list[str]]:
    """A run follows one of the two. The split goes first, unless only the fold column was named."""
    given = [column for column in (reading.split, reading.fold) if column is not None]
    if sum(len({row[column] for row in reading.rows}) > 1 for column in given) < 2:
        return reading, []
    if columns.fold and not columns.split:
        return replace(reading, split=None), ["Following the table's folds, not its split."]
    return replace(reading, fold=None), ["Following the table's split. For its folds, set data.columns.fold."]


def _assumptions(table: Path, reading: Reading, entries: tuple[Entry, ...]) -> Iterator[str]:
    if reading.unused:
        labels, unused = (
            [repr(reading.headers[c]) for c in kind] for kind in (reading.labels, reading.unused)
        )
        yield f"Took the labels in {table.name} from {some(labels)}, and did not use {some(unused)}."
    folds = {entry.fold for entry in entries if entry.fold is not None}
    if len(folds) > 1 and 0 not in folds:
        yield f"{table.name} has no fold 0, so fold=0 holds out its fold {max(folds)}."


def _label(table: Path, reading: Reading, row: Row) -> str:
    if len(reading.labels) == 1:
        label = row[reading.labels[0]]
        return "" if label in _FORMULA_ERRORS else label
    ticked = []
    for column in reading.labels:
        if mark(row[column]) is None:
            raise UserError(
                f"{table}, line {row.line}: {row[column]!r} under {reading.headers[column]!r} is not 0 or 1."
            )
        if mark(row[column]):
            ticked.append(reading.headers[column])
    if len(ticked) > 1:
        raise UserError(
            f"{table}, line {row.line} is multi-label: it marks {some(ticked)}. Keep one mark, or make the "
            "combination a class. If one column alone is the label, name it with data.columns.label."
        )
    return ticked[0] if ticked else ""


def _entry_maker(
    root: Path, table: Path, reading: Reading, rows: list[Row]
) -> Callable[[Row, list[str], str], Entry]:
    parts = {} if reading.split is None else name_parts({row[reading.split] for row in rows} - {""})
    folder = table.resolve().parent
    nearby = folder.relative_to(root.resolve()).parts if folder.is_relative_to(root.resolve()) else ()

    def entry(row: Row, candidates: list[str], label: str) -> Entry:
        path, *others = _narrowed(candidates, [*nearby, label, *row.cells, table.stem])
        if others:
            raise UserError(
                f"{table}, line {row.line}: {row[reading.path]!r} could be {some([path, *others])}. "
                "Write the photo's whole path, or give only the one folder that is meant."
            )
        # A photo without a group is related to no other.
        group = None if reading.group is None else tidy(row[reading.group]) or path
        fold = None if reading.fold is None else _fold(table, row.line, row[reading.fold])
        part = None if reading.split is None else _part(table, row.line, row[reading.split], parts)
        return Entry(path, label, group, fold, part)

    return entry


def _narrowed(candidates: list[str], hints: list[str]) -> list[str]:
    """Of photos with one name, those in a folder named like the table, its folder, or a cell of the row."""
    for hint in hints:
        if len(candidates) > 1:
            wanted = _folder_names(hint)
            candidates = [c for c in candidates if wanted & _folder_names(posixpath.dirname(c))] or candidates
    return candidates


@lru_cache(maxsize=2**16)
def _folder_names(folder: str) -> frozenset[str]:
    return frozenset(part_named(name) or class_key(name) for name in folder.split("/") if name)


def _fold(table: Path, line: int, cell: str) -> int:
    if match := _FOLD.fullmatch(cell):
        return int(match[1])
    raise UserError(
        f"{table}, line {line}: the fold is {cell!r}. Give every photo a whole number from 0 or 1."
    )


def _part(table: Path, line: int, cell: str, parts: dict[str, Part]) -> Part:
    if cell in parts:
        return parts[cell]
    raise UserError(
        f"{table}, line {line}: the split is {cell!r}. Write train, val or test for every photo, "
        "or, if the column holds fold numbers, name it with data.columns.fold."
    )


def _once_each(table: Path, entries: dict[int, Entry]) -> tuple[Entry, ...]:
    """A repeated row counts once. Two rows that disagree about one photo cannot both be followed."""
    first: dict[str, int] = {}
    for line, entry in entries.items():
        earlier = first.setdefault(entry.path, line)
        if earlier == line:
            continue
        for field in ("label", "group", "fold", "split"):
            one, other = getattr(entries[earlier], field), getattr(entry, field)
            if class_key(str(one)) != class_key(str(other)):
                raise UserError(
                    f"{table}, lines {earlier} and {line} give {entry.path} the {field}s {one!r} and "
                    f"{other!r}. A photo has one {field}: keep one of the rows."
                )
    return tuple(entries[line] for line in first.values())
