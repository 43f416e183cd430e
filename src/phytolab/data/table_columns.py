"""Work out a label table's header row and what each of its columns is for."""

import re
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path

from phytolab.data.listing import Columns, class_key, part_named, some
from phytolab.data.photo_names import PhotoNames
from phytolab.data.sheets import Row
from phytolab.data.walk import PHOTO_SUFFIXES
from phytolab.errors import UserError, did_you_mean

TICKED = {"1", "1.0", "1,0", "true", "yes", "x"}
UNTICKED = {"0", "0.0", "0,0", "false", "no", ""}

_HEADERS = {
    "path": r"(image|img|photo|file)s?(id|name|path|file|filename)?|path|id",
    "label": r"(label|class|category|target)(s|es|name|id)?",
    "group": r"group(s|id)?",
    "fold": r"(k|cv)?fold(s|id|no|number)?",
    "split": r"split",
}


@dataclass(frozen=True)
class Reading:
    """One way to read a table: its rows below the header, and its columns by position."""

    headers: list[str]
    rows: list[Row]
    path: int
    labels: list[int]  # one column of class names, or one 0/1 column per class
    group: int | None
    fold: int | None
    split: int | None


def understand(table: Path, rows: list[Row], photos: PhotoNames, columns: Columns) -> Reading:
    naming = _photo_columns(rows, photos)
    header = _header(rows, next(iter(naming)), photos, columns)
    rows = [row for row in rows if header is None or (row.line > header.line and row.cells != header.cells)]
    width = max(len(row.cells) for row in [*rows, header] if row)
    headers = [(header and header[column]) or f"column {column + 1}" for column in range(width)]
    values = [Counter(row[column] for row in rows) for column in range(width)]

    chosen = {role: _named(table, headers, role, name) for role, name in asdict(columns).items() if name}
    if "path" not in chosen:
        chosen["path"] = _path_column(table, headers, rows, naming, photos)
    free = [c for c in range(width) if any(values[c]) and c not in chosen.values()]
    for role in ("group", "fold", "split"):
        fitting = [c for c in free if _is_header(role, headers[c])]
        if role == "split" and not fitting:
            fitting = [c for c in free if all(part_named(value) for value in values[c] if value)]
        if fitting and role not in chosen:
            chosen[role] = _only(table, headers, role, fitting)
            free.remove(chosen[role])
    free = [column for column in free if column not in naming or _is_header("label", headers[column])]
    labels = [chosen["label"]] if "label" in chosen else _label_columns(table, headers, values, free, header)
    if header:
        _require_no_spill(table, header, rows, chosen["path"], photos)
    return Reading(headers, rows, chosen["path"], labels, *map(chosen.get, ("group", "fold", "split")))


def _is_header(role: str, text: str) -> bool:
    return bool(re.fullmatch(_HEADERS[role], re.sub(r"[\W_]", "", text.casefold())))


def _photo_columns(rows: list[Row], photos: PhotoNames) -> list[int]:
    """The column that names the most photos, then those that name more than half as many."""
    counts = {
        column: sum(map(photos.names_photo, {row[column] for row in rows}))
        for column in range(max(len(row.cells) for row in rows))
    }
    most = max(counts.values())
    return sorted((c for c in counts if 2 * counts[c] > most), key=lambda column: -counts[column])


def _header(rows: list[Row], path: int, photos: PhotoNames, columns: Columns) -> Row | None:
    """Above the first photo may lie titles, the header, and rows whose photo is missing."""
    first = next(number for number, row in enumerate(rows) if photos.names_photo(row[path]))
    above = [
        row
        for row in rows[:first]
        if sum(map(bool, row.cells)) > (1 if row[path] else 0)
        and not row[path].lower().endswith(PHOTO_SUFFIXES)
    ]
    given = {class_key(name) for name in asdict(columns).values() if name}
    below = {(column, cell) for row in rows[first:] for column, cell in enumerate(row.cells) if cell}

    def likeness(row: Row) -> tuple[int, int]:
        known = sum(class_key(c) in given or any(_is_header(role, c) for role in _HEADERS) for c in row.cells)
        return known, sum(map(bool, row.cells))

    unlike_data = [r for r in above if _is_header("path", r[path]) or below.isdisjoint(enumerate(r.cells))]
    return max(reversed(unlike_data), key=likeness, default=None)


def _named(table: Path, headers: list[str], role: str, name: str) -> int:
    """The column that `data.columns.<role>` names: by its header, or else by its number from 1."""
    name = str(name)
    for key in (str, class_key):
        if found := [column for column, header in enumerate(headers) if key(header) == key(name)]:
            return _only(table, headers, role, found)
    if name.isdecimal() and 1 <= int(name) <= len(headers):
        return int(name) - 1
    raise UserError(
        f"data.columns.{role}: {table} has no column {name!r}; it has {some(headers, 12)}."
        + did_you_mean(name, headers)
    )


def _only(table: Path, headers: list[str], role: str, fitting: list[int]) -> int:
    if len(fitting) == 1:
        return fitting[0]
    names = [headers[c] for c in fitting]
    keys = [
        n if n.isidentifier() and n.isascii() and headers.count(n) == 1 else c + 1
        for n, c in zip(names, fitting)
    ]
    raise UserError(
        f"{table}: the {role} could be any of the columns {some([repr(name) for name in names])}. "
        f"Say which, by header or by number: data.columns.{role}={keys[0]} or data.columns.{role}={keys[1]}."
    )


def _path_column(
    table: Path, headers: list[str], rows: list[Row], naming: list[int], photos: PhotoNames
) -> int:
    """An id beside its file name is no second reading: both name the same photos."""

    def settles(column: int) -> bool:
        pairs = ((photos.find(row[column]), photos.find(row[other])) for row in rows for other in naming)
        return all(set(mine) <= set(theirs) for mine, theirs in pairs if mine and theirs)

    if len(naming) == 1:
        return naming[0]
    fitting = [c for c in naming if settles(c)][:1] or [c for c in naming if _is_header("path", headers[c])]
    return _only(table, headers, "path", fitting or naming)


def _label_columns(
    table: Path, headers: list[str], values: list[Counter[str]], free: list[int], header: Row | None
) -> list[int]:
    ticks = [
        c for c in free if header and header[c] and {v.casefold() for v in values[c]} <= TICKED | UNTICKED
    ]
    named = [c for c in free if _is_header("label", headers[c])]
    if named and not (
        len(ticks) > 2 and all(c in ticks and class_key(headers[c]) == "target" for c in named)
    ):
        return [
            _only(table, headers, "label", [c for c in named if class_key(headers[c]) == "label"] or named)
        ]
    if not free:
        raise UserError(
            f"{table} has no column left for the label; it has {some(headers, 12)}. "
            "Add one, or name it with data.columns.label=HEADER."
        )
    # Row numbers, remarks and constants cannot be the label, unless there is nothing else.
    plausible = [c for c in free if _could_be_label(values[c])]
    if len(ticks) > 1 and set(plausible) <= set(ticks):
        return ticks
    return [_only(table, headers, "label", plausible or free)]


def _could_be_label(values: Counter[str]) -> bool:
    filled = [count for value, count in values.items() if value]
    return len(filled) > 1 and max(filled) > 1


def _require_no_spill(table: Path, header: Row, rows: list[Row], path: int, photos: PhotoNames) -> None:
    """An unquoted separator inside a label would otherwise cut the label short without a word."""
    for row in rows:
        if any(row.cells[len(header.cells) :]) and photos.names_photo(row[path]):
            raise UserError(
                f"{table}, line {row.line} has more cells than the header on line {header.line}. "
                "Put quotation marks around a value that holds the separator, or give every column a header."
            )
