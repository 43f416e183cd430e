"""Read labels, and given groups, folds or a split, from the rows of a label table."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path, PurePosixPath

from phytolab.data.listing import Columns, Entry, Listing, Part, class_key, name_parts, some
from phytolab.data.photo_names import PhotoNames
from phytolab.data.sheets import Row, read_rows
from phytolab.data.table_columns import TICKED, Reading, understand
from phytolab.errors import UserError

_FOLD = re.compile(r"(?:fold[ _-]?)?(\d{1,9})(?:[.,]0+)?", re.IGNORECASE)


def read_table(root: Path, paths: list[str], table: Path, columns: Columns) -> Listing:
    """Label those of `paths`, the photos under `root`, that the table names."""
    if not table.exists() and (root / table).is_file():
        table = root / table
    photos = PhotoNames(paths)
    rows = read_rows(table, photos.names_photo)
    if not any(any(map(photos.names_photo, row.cells)) for row in rows):
        seen = f"line {rows[-1].line} reads {some(rows[-1].cells)[:80]!r}" if rows else "it is empty"
        raise UserError(
            f"No column of {table} names a photo under {root}: {seen}, and a photo there is {paths[0]!r}. "
            "Check data.root and data.labels."
        )
    reading = understand(table, rows, photos, columns)
    notes = []
    if reading.split is not None and reading.fold is not None and _varies(reading, reading.split):
        reading, note = _split_or_folds(reading, columns)
        notes.append(note)

    found = {row.line: photos.find(row[reading.path]) for row in reading.rows}
    missing = [f"{row[reading.path]!r} (line {row.line})" for row in reading.rows if not found[row.line]]
    labels = {row.line: _label(table, reading, row) for row in reading.rows if found[row.line]}
    usable = [row for row in reading.rows if labels.get(row.line)]
    if not usable:
        raise UserError(
            f"No row of {table} has both a photo and a label. Check data.columns.path and data.columns.label."
        )
    entry = _entry_maker(root, table, reading, usable)
    entries = _once_each(table, {row.line: entry(row, found[row.line], labels[row.line]) for row in usable})

    if missing:
        notes.append(f"Left out rows of {table.name} with no photo: {some(missing)}.")
    if blank := [f"line {line}" for line, label in labels.items() if not label]:
        notes.append(f"Left out rows of {table.name} with no label: {some(blank)}.")
    if unnamed := sorted(set(paths).difference(*found.values())):
        notes.append(f"Left out photos with no row in {table.name}: {some(unnamed)}.")
    folds = {entry.fold for entry in entries if entry.fold is not None}
    if len(folds) > 1 and 0 not in folds:
        notes.append(f"{table.name} has no fold 0, so fold=0 holds out its fold {max(folds)}.")
    return Listing(root, entries, tuple(notes))


def _varies(reading: Reading, column: int) -> bool:
    return len({row[column] for row in reading.rows}) > 1


def _split_or_folds(reading: Reading, columns: Columns) -> tuple[Reading, str]:
    if columns.fold and not columns.split:
        return replace(reading, split=None), "Following the table's folds, not its split."
    return replace(
        reading, fold=None
    ), "Following the table's split. For its folds instead, set data.columns.fold."


def _label(table: Path, reading: Reading, row: Row) -> str:
    if len(reading.labels) == 1:
        return row[reading.labels[0]]
    ticked = [reading.headers[column] for column in reading.labels if row[column].casefold() in TICKED]
    if len(ticked) > 1:
        raise UserError(
            f"{table}, line {row.line} is multi-label: it marks {some(ticked)}. A photo has one class here, so keep "
            "one mark or make the combination a class. If one column is the label, set data.columns.label."
        )
    return ticked[0] if ticked else ""


def _entry_maker(
    root: Path, table: Path, reading: Reading, rows: list[Row]
) -> Callable[[Row, list[str], str], Entry]:
    parts = {} if reading.split is None else name_parts({row[reading.split] for row in rows} - {""})
    folder = table.resolve().parent
    nearby = folder.relative_to(root.resolve()).parts if folder.is_relative_to(root.resolve()) else ()

    def entry(row: Row, candidates: list[str], label: str) -> Entry:
        path = _pick(table, row, reading, candidates, [*nearby, label, *row.cells, table.stem])
        # A photo without a group is related to no other.
        group = None if reading.group is None else row[reading.group] or path
        return Entry(
            path, label, group, _fold(table, row, reading.fold), _part(table, row, reading.split, parts)
        )

    return entry


def _pick(table: Path, row: Row, reading: Reading, candidates: list[str], hints: list[str]) -> str:
    """Of photos with one name, the one in a folder named like the table's own, its label or another cell."""
    for hint in hints:
        if len(candidates) == 1:
            break
        near = [
            path for path in candidates if class_key(hint) in map(class_key, PurePosixPath(path).parent.parts)
        ]
        candidates = near or candidates
    if len(candidates) > 1:
        raise UserError(
            f"{table}, line {row.line}: {row[reading.path]!r} could be {some(candidates)}. "
            "Write the photo's full path, or point data.root at the one folder that is meant."
        )
    return candidates[0]


def _fold(table: Path, row: Row, column: int | None) -> int | None:
    if column is None:
        return None
    if match := _FOLD.fullmatch(row[column]):
        return int(match[1])
    raise UserError(
        f"{table}, line {row.line}: the fold is {row[column]!r}. Give every photo a whole number from 0 or 1."
    )


def _part(table: Path, row: Row, column: int | None, parts: dict[str, Part]) -> Part | None:
    if column is None:
        return None
    if row[column] in parts:
        return parts[row[column]]
    raise UserError(
        f"{table}, line {row.line}: the split is {row[column]!r}. Write train, val or test for every photo, "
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
                    f"{table}, lines {earlier} and {line} give {entry.path} the {field}s {one!r} and {other!r}. "
                    f"A photo has one {field}: keep one of the rows."
                )
    return tuple(entries[line] for line in first.values())
