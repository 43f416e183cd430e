"""Read the targets, and given sites, groups, folds or a split, from the rows of label tables."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from phytolab.data.index.annotations import has_boxes
from phytolab.data.index.listing import (
    ONE_LABEL,
    Entry,
    Listing,
    Part,
    Review,
    Sheet,
    class_key,
    name_parts,
    part_named,
    some,
    tidy,
)
from phytolab.data.index.photo_names import PhotoNames
from phytolab.data.index.review_header import (
    DROPPED,
    ReviewHeader,
    before_review,
    is_decisions,
    leads_outside,
)
from phytolab.data.index.sheets import Row, read_rows
from phytolab.data.index.source import Columns, Source
from phytolab.data.index.table_columns import NoLabels, Reading, typed_header, understand
from phytolab.data.index.table_search import part_of, parts_of_tables
from phytolab.data.index.truths import (
    NO_COMBINATION,
    Said,
    combinations,
    read_truths,
    reason_for_tags,
    tags_among,
)
from phytolab.data.target import Grade, Label, Tags, Targets
from phytolab.errors import UserError

_FOLD = re.compile(r"(?:fold[ _-]?)?(\d{1,9})(?:[.,]0+)?(?:e\+00)?", re.IGNORECASE)
_TO_LEAVE_OUT = f'. If such rows only lack their label, add data.classes="{{{NO_COMBINATION}: null}}" as well'


class _Found(NamedTuple):
    """A row that names a photo, with the photos that it could mean."""

    reading: Reading
    row: Row
    candidates: list[str]

    def said(self, target: int) -> Said:
        asked = self.reading.asked[target]
        return Said(self.reading.table, self.row.line, asked, tuple(self.row[c] for c in asked.columns))


class _Claim(NamedTuple):
    """What one row says of a photo."""

    reading: Reading
    row: Row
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
            reading, columns = _reading(source, table, photos, next(iter(readings), None))
        except NoLabels:
            if not (found and readings):
                raise
            notes.append(f"Left out {table.name}, which has no labels.")
        else:
            readings.append(replace(reading, part=part))
    readings, followed = _split_or_folds(readings, columns)
    _require_same_roles(readings)

    every = [
        _Found(reading, row, candidates)
        for reading in readings
        for row in reading.rows
        if (candidates := photos.find(row[reading.path]))
    ]
    named = {path for each in every if _is_dropped(each.reading, each.row) for path in each.candidates}
    rows = [each for each in every if not _is_dropped(each.reading, each.row)]
    if not rows:
        raise _no_usable_row(readings[0])
    earlier = list(_before_review(every))
    targets, truths = _truths(source, readings[0], [*rows, *earlier], notes)
    truths, originals = truths[: len(rows)], zip(earlier, truths[len(rows) :], strict=True)

    claims: list[_Claim] = []
    for reading in readings:
        own = [(each, cells) for each, cells in zip(rows, truths, strict=True) if each.reading is reading]
        claims += _claims(source.root, reading, targets, own)
        named.update(path for each, cells in own if not any(cells) for path in each.candidates)
        notes += _left_out(reading, photos, targets, own)
    named.update(claim.entry.path for claim in claims)
    if any(reading.group is not None for reading in readings):  # a photo without one is related to no other
        claims = [c._replace(entry=replace(c.entry, group=c.entry.group or c.entry.path)) for c in claims]
    entries = _once_each(claims)

    names = some(dict.fromkeys(reading.table.name for reading in readings))
    if unnamed := sorted(set(paths).difference(named, aside)):
        notes.append(f"Left out photos with no row in {names}: {some(unnamed)}.")
    return Listing(
        source.root,
        entries,
        (*followed, *notes, *_assumptions(readings, names, entries)),
        targets,
        _review(entries, targets, originals) if earlier else None,
        tuple(_sheet(reading, every, claims) for reading in readings),
    )


def _reading(
    source: Source, table: Path, photos: PhotoNames, first: Reading | None
) -> tuple[Reading, Columns]:
    """With the columns that were named, by the user or by the table itself."""
    rows = read_rows(table, photos.names_photo)
    if not any(any(map(photos.names_photo, row.cells)) for row in rows):
        last = f"its last row is {some(rows[-1].cells)[:80]!r}" if rows else "it is empty"
        raise UserError(
            f"No row of {table} names a photo under {source.root}: {last}, and one photo is "
            f"{photos.example!r}. Check that the table belongs to this folder."
        )
    saved = ReviewHeader.among(table, rows)
    columns = saved.with_given(source.columns) if saved else source.columns
    reading = understand(table, rows, photos, columns, like=first)
    if saved:
        reading = _as_saved(reading, saved)
        photos.outside.update(filter(leads_outside, (row[reading.path] for row in reading.rows)))
    if first and [each.kind for each in first.asked] != [each.kind for each in reading.asked]:
        raise UserError(f"{table} and {first.table} hold other targets. Name them with data.columns.")
    if first and len(first.asked) == 1 and _vocabulary(first).isdisjoint(_vocabulary(reading)):
        raise NoLabels(
            f"{table} has none of the labels of {first.table}, and not its column "
            f"{some(first.label_headers)}. Give both tables the same columns."
        )
    return reading, columns


def _as_saved(reading: Reading, saved: ReviewHeader) -> Reading:
    """Only a column with a twin was written by `review`. The others are as the user had them."""
    asked = (replace(each, exact=before_review(each.headers[0]) in reading.headers) for each in reading.asked)
    decisions = next((place for place, header in enumerate(reading.headers) if is_decisions(header)), None)
    return replace(reading, asked=tuple(asked), decisions=decisions, grades=saved.grades, unused=[])


def _before_review(rows: Iterable[_Found]) -> Iterator[_Found]:
    """The rows of tables that `review` saved, read from the columns that keep the first truths."""
    for _, group in groupby(rows, lambda found: id(found.reading)):
        own = list(group)
        if (reading := own[0].reading).decisions is not None:
            places = {header: place for place, header in enumerate(reading.headers)}
            twins = [places.get(before_review(header), place) for place, header in enumerate(reading.headers)]
            asked = (replace(each, columns=tuple(twins[c] for c in each.columns)) for each in reading.asked)
            earlier = replace(reading, asked=tuple(asked))
            yield from (found._replace(reading=earlier) for found in own)


def _review(
    entries: Sequence[Entry], targets: Targets, originals: Iterable[tuple[_Found, tuple[str, ...]]]
) -> Review:
    now, then = {entry.path: entry for entry in entries}, {each.candidates[0]: c for each, c in originals}
    changed = (path for path, cells in then.items() if path in now and cells != now[path].cells)
    dropped = sum(path not in now and any(cells) for path, cells in then.items())
    return Review(tuple(now[path].with_cells(targets, then[path]) for path in changed), dropped, targets)


def _sheet(reading: Reading, rows: Iterable[_Found], claims: Iterable[_Claim]) -> Sheet:
    own = {
        each.candidates[0]: each.row for each in rows if each.reading is reading and not each.candidates[1:]
    }
    own |= {claim.entry.path: claim.row for claim in claims if claim.reading is reading}
    return Sheet(
        reading.headers,
        [each.columns for each in reading.asked],
        reading.roles,
        {path: row.cells for path, row in own.items()},
        {path for path, row in own.items() if _is_dropped(reading, row)},
        reading.grades,
    )


def _vocabulary(reading: Reading) -> set[str]:
    [asked] = reading.asked
    cells = {row[asked.columns[0]] for row in reading.rows if not asked.ticks}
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


def _is_dropped(reading: Reading, row: Row) -> bool:
    return any(column is not None and row[column] == DROPPED for column in (reading.split, reading.decisions))


def _truths(
    source: Source, first: Reading, rows: list[_Found], notes: list[str]
) -> tuple[Targets, list[tuple[str, ...]]]:
    """The targets, and each row's text for each. All tables are read at once, as they share their words."""
    targets, columns = [], []
    for place, asked in enumerate(first.asked):
        said, kind = [row.said(place) for row in rows], asked.kind
        combine = kind is Label and source.label_from == "combinations"
        unnamed = kind is Label and not source.columns.label and not asked.exact
        if unnamed and not combine and not source.grades and (reason := reason_for_tags(said)):
            kind, columns_key = Tags, ",".join(map(typed_header, asked.headers, asked.columns))
            notes.append(
                f"Took the labels for tags, of which a photo has any number: {reason}. "
                f"data.columns.tags={f'[{columns_key}]' if asked.ticks else columns_key} says so; to make "
                "each combination a class of its own, add data.label_from=combinations"
                + _TO_LEAVE_OUT
                * (asked.ticks and all(len(row.names) < 2 for row in said))
            )
        headed = {name for each in {row.asked for row in said} if each.ticks for name in each.headers}
        known = {Tags: tags_among(sorted(headed)), Grade: first.grades}
        targets.append(kind(known.get(kind, ()), asked.name))
        columns.append(list(combinations(said)) if combine else read_truths(kind, said, notes))
    if source.label_from == "combinations" and not any(isinstance(each, Label) for each in targets):
        raise UserError(
            "data.label_from=combinations makes classes of a label, and none is named. Leave it out, "
            "or name the column with data.columns.label."
        )
    one_label = len(targets) == 1 and isinstance(targets[0], Label)
    return ONE_LABEL if one_label else Targets(tuple(targets)), list(zip(*columns, strict=True))


def _claims(
    root: Path, reading: Reading, targets: Targets, rows: Sequence[tuple[_Found, tuple[str, ...]]]
) -> Iterator[_Claim]:
    if not (usable := [(found, cells) for found, cells in rows if any(cells)]):
        raise _no_usable_row(reading)
    entry_of = _entry_maker(root, reading, [found.row for found, _ in usable])
    for found, cells in usable:
        entry = entry_of(found.row, found.candidates, targets.caption(cells))
        yield _Claim(reading, found.row, entry.with_cells(targets, cells))


def _no_usable_row(reading: Reading) -> UserError:
    return UserError(
        f"No row of {reading.table} has both a photo and a label. "
        f"Check data.columns.path and data.columns.{reading.asked[0].kind.kind}."
    )


def _left_out(
    reading: Reading, photos: PhotoNames, targets: Targets, rows: Sequence[tuple[_Found, tuple[str, ...]]]
) -> Iterator[str]:
    missing = [row for row in reading.rows if not photos.find(row[reading.path])]
    causes = {
        "rows with no photo": [f"{row[reading.path]!r} (line {row.line})" for row in missing],
        "rows with no label": [f"line {found.row.line}" for found, cells in rows if not any(cells)],
        f"rows whose role is {DROPPED}" if reading.decisions is None else f"{DROPPED} rows": [
            f"line {r.line}" for r in reading.rows if _is_dropped(reading, r)
        ],
    }
    for place, target in enumerate(targets):
        lines = [f"line {found.row.line}" for found, cells in rows if any(cells) and not cells[place]]
        causes[f"of {target.name} alone the rows where it is empty"] = lines
    return (f"Left out {what} in {reading.table.name}: {some(own)}." for what, own in causes.items() if own)


def _assumptions(readings: list[Reading], names: str, entries: tuple[Entry, ...]) -> Iterator[str]:
    for reading in readings:
        if unused := [repr(reading.headers[column]) for column in reading.unused]:
            labels = some(list(map(repr, reading.label_headers)))
            yield f"Took the labels in {reading.table.name} from {labels}, and did not use {some(unused)}."
        if reading.part == "test" and reading.split is None and not part_of(reading.table):
            yield f"Took the photos of {reading.table} as the held-out part."
    folds = {entry.fold for entry in entries if isinstance(entry.fold, int)}
    if len(folds) > 1 and 0 not in folds:
        yield f"{names} has no fold 0, so fold=0 holds out its fold {max(folds)}."


def _entry_maker(root: Path, reading: Reading, rows: list[Row]) -> Callable[[Row, list[str], str], Entry]:
    table = reading.table
    parts = {} if reading.split is None else name_parts({row[reading.split] for row in rows} - {""})
    named = reading.fold is not None and _are_names([row[reading.fold] for row in rows])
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
        fold = None if reading.fold is None else _fold(table, row.line, row[reading.fold], named)
        part = reading.part if reading.split is None else _part(table, row.line, row[reading.split], parts)
        site = None if reading.site is None else tidy(row[reading.site])
        return Entry(path, label, group, fold, part, site)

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


def _are_names(folds: list[str]) -> bool:
    """A few words among numbers are slips."""
    return 2 * sum(bool(_FOLD.fullmatch(cell)) for cell in folds) < sum(map(bool, folds))


def _fold(table: Path, line: int, cell: str, named: bool) -> int | str:
    if not named and (match := _FOLD.fullmatch(cell)):
        return int(match[1])
    if named and tidy(cell) and not part_named(cell):
        return tidy(cell)
    advice = "Give every photo a whole number from 0 or 1, or every photo the name of its site."
    if part_named(cell):
        advice = "If the column holds a split, name it with data.columns.split."
    raise UserError(f"{table}, line {line}: the fold is {cell!r}. {advice}")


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
    for field in ("label", "group", "fold", "split", "site"):
        one, other = getattr(earlier.entry, field), getattr(later.entry, field)
        if class_key(str(one)) != class_key(str(other)):
            rows = (
                f"{table}, lines {earlier.row.line} and {later.row.line}"
                if earlier.reading is later.reading
                else f"{earlier.reading.table}, line {earlier.row.line} and {table}, line {later.row.line}"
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
