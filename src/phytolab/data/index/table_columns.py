"""Work out a label table's header row and what each of its columns is for."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from phytolab.data.index.listing import Part, class_key, part_named, some, tidy, words_of
from phytolab.data.index.numbers import number
from phytolab.data.index.photo_names import PhotoNames
from phytolab.data.index.sheets import Row
from phytolab.data.index.source import TARGET_ROLES, Columns
from phytolab.data.index.walk import PHOTO_SUFFIXES
from phytolab.data.target import KINDS, Label, Tags, Target
from phytolab.errors import UserError, did_you_mean

_HEADERS = {
    "path": r"(image|img|photo|file)s?(id|name|path|file|filename)?|path|id",
    "label": r"(label|class|category)(s|es|name|id)?",
    "group": r"group(s|id)?",
    "fold": r"(k|cv)?fold(s|id|no|number)?",
    "split": r"split",
}
# What labelling tools and cameras add to every row.
_BOOKKEEPING = re.compile(
    r"\b(annotat(or|ors|ion id)|label+er|review\w*|user|author|created|updated|modified|date|time|timestamp"
    r"|width|height|file size|confidence|agreement|project|task|status|(comment|note|remark)s?)\b"
)
_REMARKS = re.compile(r"comment|note|remark", re.IGNORECASE)
_MARK_WORDS = {"true": True, "yes": True, "x": True, "false": False, "no": False, "": False}


class NoLabels(UserError):
    """A table names photos and nothing else, as the test part of a competition does."""


@dataclass(frozen=True)
class Asked:
    """A target, and the columns that hold its truth."""

    kind: type[Target]
    name: str
    columns: tuple[int, ...]
    headers: tuple[str, ...]
    ticks: bool  # one 0/1 column for each class, and not their names
    exact: bool = False  # phytolab wrote the cells, so nothing in them is to be guessed at


@dataclass(frozen=True)
class Reading:
    """One way to read a table: its rows below the header, and its columns by position."""

    table: Path
    headers: list[str]
    rows: list[Row]
    path: int
    asked: tuple[Asked, ...]
    site: int | None
    group: int | None
    fold: int | None
    split: int | None
    unused: list[int]
    part: Part | None = None  # of every row, where the table has no split column
    decisions: int | None = None  # the column that only a table saved by `review` has
    grades: tuple[str, ...] = ()  # their order, which such a table brings

    @property
    def label_headers(self) -> list[str]:
        return [header for asked in self.asked for header in asked.headers]

    @property
    def roles(self) -> dict[str, int]:
        """The columns that are followed, and are no target's."""
        roles = {role: getattr(self, role) for role in ("path", "site", "group", "fold", "split")}
        return {role: column for role, column in roles.items() if column is not None}


@dataclass(frozen=True)
class _Grid:
    """A table's columns, as the rows that name a photo fill them. Totals and footnotes have no say."""

    table: Path
    headers: list[str]
    rows: list[Row]

    def values(self, column: int) -> Counter[str]:
        return Counter(row[column] for row in self.rows)

    def mostly(self, column: int, fits: Callable[[str], object]) -> bool:
        """A column keeps its meaning despite a few bad cells, which are then refused by line."""
        filled = {value: count for value, count in self.values(column).items() if value}
        return sum(n for value, n in filled.items() if fits(value) is not None) > 0.8 * sum(filled.values())

    def headed(self, role: str, columns: list[int]) -> list[int]:
        return [column for column in columns if _is_header(role, self.headers[column])]

    def named(self, role: str, name: str) -> int:
        """The column that `data.columns.<role>` names: by its header, or else by its number from 1."""
        for key in (str, class_key):
            if found := [column for column, header in enumerate(self.headers) if key(header) == key(name)]:
                return self.only(role, found)
        if name.isdecimal() and len(name) < 10 and 1 <= int(name) <= len(self.headers):
            return int(name) - 1
        raise UserError(
            f"data.columns.{role}: {self.table} has no column {name!r}; it has {some(self.headers, 12)}."
            + did_you_mean(name, self.headers)
        )

    def only(self, role: str, columns: list[int]) -> int:
        if len(columns) == 1:
            return columns[0]
        one, other = (f"data.columns.{role}={self._as_typed(column)}" for column in columns[:2])
        raise UserError(
            f"{self.table}: the {role} could be any of the columns "
            f"{some([repr(self.headers[column]) for column in columns])}. "
            f"Say which, by header or by number: {one} or {other}."
            + self._other_roles(columns)
            * (role == "label")
        )

    def _other_roles(self, columns: list[int]) -> str:
        ticks = [self._as_typed(column) for column in columns if self.mostly(column, mark)]
        tags = f"[{','.join(ticks)}]" if len(ticks) > 1 else "HEADER"
        return (
            "\nOne run can also learn several of them: ordered grades with data.columns.grade=HEADER, a "
            f"number with data.columns.amount=HEADER, and several conditions with data.columns.tags={tags}"
        )

    def _as_typed(self, column: int) -> str:
        header = self.headers[column]
        return typed_header(header, column) if self.headers.count(header) == 1 else str(column + 1)

    def asked(self, kind: type[Target], columns: list[int], *, ticks: bool = False) -> Asked:
        headers = tuple(self.headers[column] for column in columns)
        return Asked(
            kind, "tags" if ticks or headers[1:] else tidy(headers[0]), tuple(columns), headers, ticks
        )


def typed_header(header: str, column: int) -> str:
    """A column's name that needs no quotes in a shell."""
    return header if header.isascii() and header.isidentifier() else str(column + 1)


def understand(
    table: Path, rows: list[Row], photos: PhotoNames, columns: Columns, like: Reading | None = None
) -> Reading:
    """`like` is another table of the same set, whose label columns are taken where this one has them too."""
    naming = _photo_columns(rows, photos)
    header = _header(rows, naming[0], photos, columns)
    rows = [row for row in rows if header is None or (row.line > header.line and row.cells != header.cells)]
    width = max(len(row.cells) for row in [*rows, header] if row)
    headers = [(header and header[column]) or f"column {column + 1}" for column in range(width)]
    grid = _Grid(table, headers, [row for row in rows if photos.names_photo(row[naming[0]])])
    if header:
        _require_no_spill(grid, header)

    given = {role: [grid.named(role, name) for name in names] for role, names in columns.headers.items()}
    asked = _given_targets(grid, given)
    chosen = {role: found[0] for role, found in given.items() if role not in TARGET_ROLES}
    taken = {column for found in given.values() for column in found}
    if "path" not in chosen:
        chosen["path"] = _path_column(grid, [c for c in naming if c not in taken] or naming, photos)
        taken.add(chosen["path"])
    free = [column for column in range(width) if column not in taken and any(grid.values(column))]
    for role in ("group", "fold", "split"):
        fitting = grid.headed(role, free)
        if role == "split" and not fitting:
            fitting = [c for c in free if grid.mostly(c, part_named) and not _REMARKS.search(headers[c])]
        if fitting and role not in chosen:
            chosen[role] = grid.only(role, fitting)
            free.remove(chosen[role])
    free = [column for column in free if column not in naming or grid.headed("label", [column])]
    same = [column for column in free if like and header and headers[column] in like.label_headers]
    if not asked:
        labels = _label_columns(grid, header, free, same)
        asked, free = [grid.asked(Label, labels, ticks=len(labels) > 1)], sorted(set(free) - set(labels))
    site, group, fold, split = map(chosen.get, ("site", "group", "fold", "split"))
    return Reading(table, headers, rows, chosen["path"], tuple(asked), site, group, fold, split, free)


def _given_targets(grid: _Grid, given: dict[str, list[int]]) -> list[Asked]:
    """Each column is a target of its own, but those of the tags are one together."""
    uses = [(role, column) for role in TARGET_ROLES for column in given.get(role, ())]
    for column, count in Counter(column for _, column in uses).items():
        if count > 1:
            keys = dict.fromkeys(f"data.columns.{role}" for role, used in uses if used == column)
            raise UserError(f"The column {grid.headers[column]!r} is named twice, by {' and '.join(keys)}.")
    asked = [grid.asked(KINDS[role], [column]) for role, column in uses if role != Tags.kind]
    if tags := given.get(Tags.kind):
        ticks = any(grid.mostly(column, mark) for column in tags)
        if not ticks and len(tags) > 1 and all(grid.mostly(column, number) for column in tags):
            typed = ",".join(typed_header(grid.headers[column], column) for column in tags)
            raise UserError(
                f"data.columns.tags takes columns of 0 and 1, and those of {grid.table} hold other numbers. "
                f"For a score of each condition, use data.columns.grade=[{typed}] or "
                f"data.columns.amount=[{typed}]"
            )
        asked.append(grid.asked(Tags, tags, ticks=ticks))
    return asked


@lru_cache(maxsize=256)
def mark(cell: str) -> bool | None:
    """Whether a cell of a 0/1 column is ticked, or None where it is neither."""
    try:
        return {0.0: False, 1.0: True}.get(float(cell.replace(",", ".")))
    except ValueError:
        return _MARK_WORDS.get(cell.casefold())


def _is_header(role: str, text: str) -> bool:
    return bool(re.fullmatch(_HEADERS[role], re.sub(r"\W", "", class_key(text))))


def _photo_columns(rows: list[Row], photos: PhotoNames) -> list[int]:
    """The column that names the most photos, then those that name more than half as many."""
    width = max(len(row.cells) for row in rows)
    counts = [sum(map(photos.names_photo, {row[column] for row in rows})) for column in range(width)]
    most = max(counts)
    return sorted((c for c in range(width) if 2 * counts[c] > most), key=lambda column: -counts[column])


def _header(rows: list[Row], path: int, photos: PhotoNames, columns: Columns) -> Row | None:
    """Above the first photo may lie titles, the header, and rows whose photo is missing."""
    first = next(place for place, row in enumerate(rows) if photos.names_photo(row[path]))
    below = {(column, cell) for row in rows[first:] for column, cell in enumerate(row.cells) if cell}
    given = {class_key(name) for names in columns.headers.values() for name in names}

    def is_data(row: Row) -> bool:
        alike = row[path].lower().endswith(PHOTO_SUFFIXES) or not below.isdisjoint(enumerate(row.cells))
        return alike and not _is_header("path", row[path])

    def likeness(row: Row) -> tuple[int, int]:
        known = sum(class_key(c) in given or any(_is_header(role, c) for role in _HEADERS) for c in row.cells)
        return known, sum(map(bool, row.cells))

    above = [row for row in rows[:first] if any(row.cells[1:]) and not is_data(row)]
    return max(reversed(above), key=likeness, default=None)


def _require_no_spill(grid: _Grid, header: Row) -> None:
    """An unquoted separator inside a label would otherwise cut the label short without a word."""
    for row in grid.rows:
        if any(row.cells[len(header.cells) :]):
            raise UserError(
                f"{grid.table}, line {row.line} has more cells than the header on line {header.line}. "
                "Put quotation marks around a value that holds the separator, or give every column a header."
            )


def _path_column(grid: _Grid, naming: list[int], photos: PhotoNames) -> int:
    """An id beside its file name is no second reading: both name the same photos."""

    def agrees(column: int) -> bool:
        others = [other for other in naming if other != column]
        pairs = ((photos.find(row[column]), photos.find(row[other])) for other in others for row in grid.rows)
        return all(set(mine) <= set(theirs) for mine, theirs in pairs if mine and theirs)

    def is_aside(column: int) -> bool:
        return all(path in photos.aside for cell in grid.values(column) for path in photos.find(cell))

    naming = [column for column in naming if not is_aside(column)] or naming
    agreeing = [column for column in naming if agrees(column)][:1]
    # Beside whole file names, a row number that is some photo's name is so by chance.
    naming = [column for column in naming if any(map(words_of, grid.values(column)))] or naming
    return grid.only("path", agreeing or grid.headed("path", naming) or naming)


def _label_columns(grid: _Grid, header: Row | None, free: list[int], same: list[int]) -> list[int]:
    if not free:
        raise NoLabels(
            f"{grid.table} has no labels: its columns are {some(grid.headers, 12)}. "
            "Fill in a label column, or name it with data.columns.label=HEADER."
        )
    if named := grid.headed("label", free):
        exact = [column for column in named if class_key(grid.headers[column]) == "label"]
        return same or [_in_words(grid, exact or named, free)]
    plausible = [column for column in free if _could_be_label(grid.values(column))]
    ticks = [column for column in free if header and header[column] and grid.mostly(column, mark)]
    one_each = all(sum(bool(mark(row[column])) for column in ticks) == 1 for row in grid.rows)
    if len(ticks) > 1 and (one_each or set(plausible) <= set(ticks)):
        return ticks
    meant = [column for column in plausible if not _is_bookkeeping(grid, column)]
    return same or [_in_words(grid, meant or plausible or free, free)]


def _in_words(grid: _Grid, candidates: list[int], free: list[int]) -> int:
    """The one label column. Of columns that say the same, names go before numbers, and long before short."""

    def agree(one: int, other: int) -> bool:
        pairs = {(row[one], row[other]) for row in grid.rows if row[one]}
        return all(len(pairs) == len(set(side) - {""}) for side in zip(*pairs, strict=True))

    def is_numeric(column: int) -> bool:
        return not any(map(words_of, grid.values(column)))

    first, *others = candidates
    if not all(_could_be_label(grid.values(other)) and agree(first, other) for other in others):
        return grid.only("label", candidates)
    if all(map(is_numeric, candidates)) and _could_be_label(grid.values(first)):
        twins = (c for c in free if not (is_numeric(c) or _is_bookkeeping(grid, c)) and agree(first, c))
        candidates = list(twins) or candidates
    return max(candidates, key=lambda column: sum(len(words_of(value)) for value in grid.values(column)))


def _is_bookkeeping(grid: _Grid, column: int) -> bool:
    moments = grid.mostly(column, re.compile(r"\d{4}-\d\d-\d\d").match)
    return moments or bool(_BOOKKEEPING.search(words_of(grid.headers[column])))


def _could_be_label(values: Counter[str]) -> bool:
    """Row numbers, remarks and constants are not labels, unless there is nothing else."""
    filled = [count for value, count in values.items() if value]
    return len(filled) > 1 and max(filled) > 1
