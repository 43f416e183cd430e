"""Read labels, and given groups, folds or a split, from the rows of label tables."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from phytolab.data.index.annotations import has_boxes
from phytolab.data.index.listing import Entry, Listing, Part, class_key, name_parts, part_named, some, tidy
from phytolab.data.index.photo_names import PhotoNames
from phytolab.data.index.sheets import Row, read_rows
from phytolab.data.index.source import Columns, Source
from phytolab.data.index.table_columns import NoLabels, Reading, mark, understand
from phytolab.data.index.table_search import part_of, parts_of_tables
from phytolab.data.index.tags import lists_among, unwrapped
from phytolab.errors import UserError

NO_TAGS = "none"
DROPPED = "dropped"  # a role in a run's split.csv

_FOLD = re.compile(r"(?:fold[ _-]?)?(\d{1,9})(?:[.,]0+)?(?:e\+00)?", re.IGNORECASE)
_FORMULA_ERRORS = {"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!"}


class _Claim(NamedTuple):
    """What one row says of a photo. Its entry gets its label once every table has been read."""

    reading: Reading
    line: int
    labels: tuple[str, ...]
    entry: Entry


def read_tables(source: Source, paths: list[str], aside: Collection[str], *, found: bool = False) -> Listing:
    """Label those of `paths` that the tables name.

    `aside` are masks and other versions, which only a row that can mean nothing else names.
    Of tables that were `found` and not given, one without labels is passed over.
    """
    photos, notes = PhotoNames(paths, aside), []
    readings: list[Reading] = []
    for table, part in parts_of_tables(source.labels).items():
        try:
            reading = _reading(source, table, photos, next(iter(readings), None))
        except NoLabels:
            if not (found and readings):
                raise
            notes.append(f"Left out {table.name}, which has no labels.")
        else:
            readings.append(replace(reading, part=part))
    readings, followed = _split_or_folds(readings, source.columns)
    _require_same_roles(readings)

    claims: list[_Claim] = []
    named: set[str] = set()
    for reading in readings:
        own, left_out = _claims(source, reading, photos, named)
        claims += own
        notes += [
            f"Left out {what} in {reading.table.name}: {some(rows)}." for what, rows in left_out if rows
        ]
    if any(reading.group is not None for reading in readings):  # a photo without one is related to no other
        claims = [c._replace(entry=replace(c.entry, group=c.entry.group or c.entry.path)) for c in claims]
    entries = _once_each(_with_one_label(claims, combine=source.label_from == "combinations"))

    names = some(dict.fromkeys(reading.table.name for reading in readings))
    if unnamed := sorted(set(paths).difference(named, aside)):
        notes.append(f"Left out photos with no row in {names}: {some(unnamed)}.")
    return Listing(source.root, entries, (*followed, *notes, *_assumptions(readings, names, entries)))


def _reading(source: Source, table: Path, photos: PhotoNames, first: Reading | None) -> Reading:
    rows = read_rows(table, photos.names_photo)
    if not any(any(map(photos.names_photo, row.cells)) for row in rows):
        last = f"its last row is {some(rows[-1].cells)[:80]!r}" if rows else "it is empty"
        raise UserError(
            f"No row of {table} names a photo under {source.root}: {last}, and one photo is "
            f"{photos.example!r}. Check that the table belongs to this folder."
        )
    reading = understand(table, rows, photos, source.columns, like=first)
    if first and _vocabulary(first).isdisjoint(_vocabulary(reading)):
        raise NoLabels(
            f"{table} has none of the labels of {first.table}, and not its column "
            f"{some(first.label_headers)}. Give both tables the same columns."
        )
    return reading


def _vocabulary(reading: Reading) -> set[str]:
    cells = {row[reading.labels[0]] for row in reading.rows if len(reading.labels) == 1}
    return set(map(class_key, cells.union(reading.label_headers))) - {""}


def _split_or_folds(readings: list[Reading], columns: Columns) -> tuple[list[Reading], list[str]]:
    """A run follows one of the two. The split goes first, unless only the fold column was named."""

    def divides(values: Callable[[Reading, Row], object]) -> bool:
        return len({values(reading, row) for reading in readings for row in reading.rows}) > 1

    split = divides(lambda reading, row: reading.part if reading.split is None else row[reading.split])
    if not (split and divides(lambda reading, row: None if reading.fold is None else row[reading.fold])):
        return readings, []
    if columns.fold and not columns.split:
        return [replace(r, split=None, part=None) for r in readings], [
            "Following the table's folds, not its split."
        ]
    return [replace(r, fold=None) for r in readings], [
        "Following the table's split. For its folds, set data.columns.fold."
    ]


def _claims(
    source: Source, reading: Reading, photos: PhotoNames, named: set[str]
) -> tuple[list[_Claim], list[tuple[str, list[str]]]]:
    """The rows that label a photo, and those left out, by cause. Adds the photos they name to `named`."""
    dropped = [row for row in reading.rows if reading.split is not None and row[reading.split] == DROPPED]
    dropped_lines = {row.line for row in dropped}
    missing, blank, usable = [], [], []
    for row in reading.rows:
        if not (candidates := photos.find(row[reading.path])):
            missing.append(f"{row[reading.path]!r} (line {row.line})")
        elif row.line in dropped_lines:
            named.update(candidates)
        elif labels := _labels(reading, row) or _untagged(source, reading):
            usable.append((row, candidates, labels))
        else:
            blank.append(f"line {row.line}")
            named.update(candidates)
    if not usable:
        raise UserError(
            f"No row of {reading.table} has both a photo and a label. "
            "Check data.columns.path and data.columns.label."
        )
    entry = _entry_maker(source.root, reading, [row for row, _, _ in usable])
    claims = [
        _Claim(reading, row.line, labels, entry(row, paths, labels[0])) for row, paths, labels in usable
    ]
    named.update(claim.entry.path for claim in claims)
    return claims, [
        ("rows with no photo", missing),
        ("rows with no label", blank),
        (f"rows whose role is {DROPPED}", [f"line {row.line}" for row in dropped]),
    ]


def _assumptions(readings: list[Reading], names: str, entries: tuple[Entry, ...]) -> Iterator[str]:
    for reading in readings:
        if unused := [repr(reading.headers[column]) for column in reading.unused]:
            labels = some(list(map(repr, reading.label_headers)))
            yield f"Took the labels in {reading.table.name} from {labels}, and did not use {some(unused)}."
        if reading.part == "test" and reading.split is None and not part_of(reading.table):
            yield f"Took the photos of {reading.table} as the held-out part."
    folds = {entry.fold for entry in entries if entry.fold is not None}
    if len(folds) > 1 and 0 not in folds:
        yield f"{names} has no fold 0, so fold=0 holds out its fold {max(folds)}."


def _labels(reading: Reading, row: Row) -> tuple[str, ...]:
    if len(reading.labels) == 1:
        cell = row[reading.labels[0]]
        return () if cell in _FORMULA_ERRORS else unwrapped(cell)
    for column in reading.labels:
        if mark(row[column]) is None:
            raise UserError(
                f"{reading.table}, line {row.line}: {row[column]!r} under {reading.headers[column]!r} "
                "is not 0 or 1."
            )
    return tuple(reading.headers[column] for column in reading.labels if mark(row[column]))


def _untagged(source: Source, reading: Reading) -> tuple[str, ...]:
    """Where a row may tick several columns, one that ticks none is a combination too."""
    return (NO_TAGS,) if source.label_from == "combinations" and len(reading.labels) > 1 else ()


def _with_one_label(claims: list[_Claim], *, combine: bool) -> Iterator[_Claim]:
    lists = lists_among({c.labels[0] for c in claims if len(c.labels) == len(c.reading.labels) == 1})
    spellings: dict[frozenset[str], str] = {}
    for claim in claims:
        tags = lists.get(claim.labels[0], claim.labels) if len(claim.labels) == 1 else claim.labels
        if len(tags) == 1:
            yield claim
        elif combine:
            label = spellings.setdefault(frozenset(map(class_key, tags)), " + ".join(claim.labels))
            yield claim._replace(entry=replace(claim.entry, label=label))
        else:
            how = "marks" if len(claim.reading.labels) > 1 else "lists"
            one_column = "If one column alone is the label, name it with data.columns.label. "
            raise UserError(
                f"{claim.reading.table}, line {claim.line} is multi-label: it {how} {some(tags)}, and a "
                f"photo can have only one label.\n{one_column if how == 'marks' else ''}"
                "To make each combination a class of its own, add data.label_from=combinations"
            )


def _entry_maker(root: Path, reading: Reading, rows: list[Row]) -> Callable[[Row, list[str], str], Entry]:
    table = reading.table
    parts = {} if reading.split is None else name_parts({row[reading.split] for row in rows} - {""})
    folder = table.resolve().parent
    nearby = folder.relative_to(root.resolve()).parts if folder.is_relative_to(root.resolve()) else ()

    def entry(row: Row, candidates: list[str], label: str) -> Entry:
        path, *others = _narrowed(candidates, [*nearby, label, *row.cells, table.stem, reading.part or ""])
        if others:
            raise UserError(
                f"{table}, line {row.line}: {row[reading.path]!r} could be {some([path, *others])}. "
                "Write the photo's whole path, or give only the one folder that is meant."
            )
        group = None if reading.group is None else tidy(row[reading.group])
        fold = None if reading.fold is None else _fold(table, row.line, row[reading.fold])
        part = reading.part if reading.split is None else _part(table, row.line, row[reading.split], parts)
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


def _once_each(claims: Iterable[_Claim]) -> tuple[Entry, ...]:
    """A repeated row counts once. Two rows that disagree about one photo cannot both be followed."""
    first: dict[str, _Claim] = {}
    for claim in claims:
        if (earlier := first.setdefault(claim.entry.path, claim)) is not claim:
            _require_agreement(earlier, claim)
    return tuple(claim.entry for claim in first.values())


def _require_agreement(earlier: _Claim, later: _Claim) -> None:
    table = later.reading.table
    for field in ("label", "group", "fold", "split"):
        one, other = getattr(earlier.entry, field), getattr(later.entry, field)
        if class_key(str(one)) != class_key(str(other)):
            rows = (
                f"{table}, lines {earlier.line} and {later.line}"
                if earlier.reading is later.reading
                else f"{earlier.reading.table}, line {earlier.line} and {table}, line {later.line}"
            )
            advice = f"A photo has one {field}: keep one of the rows."
            if has_boxes(later.reading.headers):
                advice = "The rows are boxes for object detection: cut each out as a photo of its own."
            raise UserError(f"{rows} give {later.entry.path} the {field}s {one!r} and {other!r}. {advice}")


def _require_same_roles(readings: list[Reading]) -> None:
    """A split or folds for only some of the photos cannot be followed."""
    for role, lacking in (
        ("split", [r for r in readings if r.split is None and r.part is None]),
        ("fold", [r for r in readings if r.fold is None]),
    ):
        if 0 < len(lacking) < len(readings):
            naming = ", or name it train, val or test" if role == "split" else ""
            raise UserError(
                f"{lacking[0].table} gives its photos no {role}, and another table does. "
                f"Add a {role} column to it{naming}."
            )
