"""What a table's cells say of each kind of target, as the text that the photo table holds."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from phytolab.data.index.listing import class_key, some, tidy
from phytolab.data.index.numbers import decimal_mark, number, reads_either_way
from phytolab.data.index.table_columns import Asked, mark, typed_header
from phytolab.data.index.tags import holding_another, lists_among, tags_in, unwrapped
from phytolab.data.target import BETWEEN_TAGS, NO_TAG, Amount, Grade, Label, Tags, Target
from phytolab.errors import UserError

NO_COMBINATION = "none"

_FORMULA_ERRORS = {"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!"}
_NOT_MEASURED = re.compile(r"n/?a|n\.a\.", re.IGNORECASE)  # R writes NA for an empty cell
_UNLABELLED = re.compile(r"unlabell?ed")  # a column of Roboflow's


@dataclass(frozen=True)
class Said:
    """One row's cells under one target's columns."""

    table: Path
    line: int
    asked: Asked
    cells: tuple[str, ...]

    @property
    def where(self) -> str:
        return f"{self.table}, line {self.line}"

    @property
    def cell(self) -> str:
        return "" if self.cells[0] in _FORMULA_ERRORS else self.cells[0]

    @property
    def names(self) -> tuple[str, ...]:
        """The headers that are ticked, or else the cells' own text."""
        if self.asked.exact and not self.asked.ticks:
            return tuple(filter(None, self.cells))
        if not self.asked.ticks:
            return tuple(
                name for cell in self.cells if cell not in _FORMULA_ERRORS for name in unwrapped(cell)
            )
        for header, cell in zip(self.asked.headers, self.cells, strict=True):
            if mark(cell) is None:
                raise UserError(f"{self.where}: {cell!r} under {header!r} is not 0 or 1.")
        return tuple(name for name, cell in zip(self.asked.headers, self.cells, strict=True) if mark(cell))


def read_truths(kind: type[Target], rows: Sequence[Said], notes: list[str]) -> list[str]:
    """A text for each row, which is empty where the row says nothing."""
    return list(_READERS[kind](rows, notes))


def reason_for_tags(rows: Sequence[Said]) -> str | None:
    """Why these rows give tags and not one label each, if they do."""
    if found := _first_with_several(rows):
        return found
    if rows[0].asked.ticks and not any(map(_stands_for_none, rows[0].asked.headers)):
        blanks_are_zeros = _blanks_are_zeros(rows)
        untagged = (row for row in rows if not row.names and (blanks_are_zeros or all(row.cells)))
        return next((f"{row.where} marks none, which is a healthy plant" for row in untagged), None)
    return None


def combinations(rows: Sequence[Said]) -> Iterator[str]:
    """Each combination as a class. Where a row may tick several columns, one that ticks none is one too."""
    spellings: dict[frozenset[str], str] = {}
    for row, tags in zip(rows, _listed(rows), strict=True):
        if len(tags) > 1:
            yield spellings.setdefault(frozenset(map(class_key, tags)), " + ".join(row.names))
        else:
            yield row.names[0] if tags else NO_COMBINATION * row.asked.ticks


def _labels(rows: Sequence[Said], notes: list[str]) -> Iterator[str]:
    if found := _first_with_several(rows):
        raise UserError(
            f"{found}, and a photo can have only one label.\n"
            f"For several conditions on a photo, name the column as data.columns.tags="
            f"{typed_header(rows[0].asked.headers[0], rows[0].asked.columns[0])}. "
            "To make each combination a class of its own, add data.label_from=combinations"
        )
    return (next(iter(row.names), "") for row in rows)


def _grades(rows: Sequence[Said], notes: list[str]) -> Iterator[str]:
    return ("" if _NOT_MEASURED.fullmatch(row.cell) else number(row.cell) or row.cell for row in rows)


def _amounts(rows: Sequence[Said], notes: list[str]) -> Iterator[str]:
    cells = {row.cell for row in rows}
    decimal = decimal_mark(cells)
    if not decimal and (unclear := sorted(cell for cell in cells if "," in cell and reads_either_way(cell))):
        notes.append(f"Read {unclear[0]!r} as {number(unclear[0])}: the comma as a decimal one.")
    for row in rows:
        if not row.cell or _NOT_MEASURED.fullmatch(row.cell):
            yield ""
        elif amount := number(row.cell, decimal):
            yield amount
        else:
            raise UserError(
                f"{row.where}: {row.cell!r} under {row.asked.headers[0]!r} is not a finite number. Correct "
                "it, or leave the cell empty. For ordered words, name the column with data.columns.grade."
            )


def _tags(rows: Sequence[Said], notes: list[str]) -> Iterator[str]:
    scored = [row for row in rows if not _is_unscored(row)]
    blanks_are_zeros = _blanks_are_zeros(scored)
    exact = all(row.asked.exact for row in rows)
    lists = tags_in({name for row in scored if not row.asked.ticks for name in row.names}, exact)
    if not exact and (doubtful := holding_another({tag for tags in lists.values() for tag in tags})):
        notes.append(
            f"Took {some(list(map(repr, doubtful)))} as one tag{' each' * (len(doubtful) > 1)}. "
            "Where several are meant, write a semicolon between the tags in every cell."
        )
    for row in rows:
        if _is_unscored(row):
            yield ""
            continue
        if row.asked.ticks:
            names = row.names
            # Beside a column for healthy plants, a row of zeros is one that nobody has looked at.
            known = names or not any(map(_means_healthy, row.asked.headers))
            known = known and (blanks_are_zeros or all(row.cells))
        else:
            names = tuple(
                tag for name in row.names for tag in lists[name] if not _NOT_MEASURED.fullmatch(tag)
            )
            known = names or "[]" in row.cells
        if unfit := [name for name in names if BETWEEN_TAGS in name]:
            raise UserError(f"{row.where}: the tag {unfit[0]!r} holds a semicolon. Rename it in the table.")
        tags = [name for name in names if not _stands_for_none(name)]
        unlabelled = not tags and any(_UNLABELLED.fullmatch(class_key(name)) for name in names)
        yield Tags.cell(tags) if known and not unlabelled else ""


_READERS: dict[type[Target], Callable[[Sequence[Said], list[str]], Iterator[str]]] = {
    Label: _labels,
    Grade: _grades,
    Amount: _amounts,
    Tags: _tags,
}


def tags_among(headers: Sequence[str]) -> tuple[str, ...]:
    return tuple(tidy(header) for header in headers if not _stands_for_none(header))


def _is_unscored(row: Said) -> bool:
    """One `NA` among 0/1 cells leaves the tags unknown. Beside a cell that names a tag, it names none."""
    missing = [bool(_NOT_MEASURED.fullmatch(cell)) for cell in row.cells if cell]
    return any(missing) and (row.asked.ticks or all(missing))


def _means_healthy(name: str) -> bool:
    return class_key(name) in (NO_TAG, NO_COMBINATION)


def _stands_for_none(name: str) -> bool:
    return _means_healthy(name) or bool(_UNLABELLED.fullmatch(class_key(name)))


def _blanks_are_zeros(rows: Sequence[Said]) -> bool:
    """Some tables tick with an x and leave the rest empty. In those that write zeros, empty is unknown.

    Rows with a tick tell which it is, as the others may be many and simply not scored.
    """
    ticked = Counter(c for row in rows if any(map(mark, row.cells)) for c in row.cells if not mark(c))
    if ticked:
        return 2 * ticked[""] > ticked.total()
    return not any(cell and not mark(cell) for row in rows for cell in row.cells)


def _listed(rows: Sequence[Said]) -> list[tuple[str, ...]]:
    """Each row's names, with a cell that lists others taken apart."""
    found = [row.names for row in rows]
    doubtful = (own for row, own in zip(rows, found, strict=True) if not (row.asked.ticks or row.asked.exact))
    lists = lists_among({names[0] for names in doubtful if len(names) == 1})
    return [lists.get(names[0], names) if len(names) == 1 else names for names in found]


def _first_with_several(rows: Sequence[Said]) -> str | None:
    for row, tags in zip(rows, _listed(rows), strict=True):
        if len(tags) > 1:
            return f"{row.where} {'marks' if row.asked.ticks else 'lists'} {some(tags)}"
    return None
