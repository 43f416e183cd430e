"""A table of a page, written once: `parts.html` shows it, and offers it as CSV and as LaTeX."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from phytolab.output.files import as_cell
from phytolab.output.wording import MISSING

_NUMBER = re.compile(r"-?\d+(\.\d+)?%?")
_ORNAMENTS = re.compile(r"[,±\N{NO-BREAK SPACE}]")


@dataclass(frozen=True)
class Cell:
    """`note` qualifies the text, as an interval does. The fields after it are for the page alone."""

    text: str
    note: str = ""
    strong: bool = False
    link: str = ""
    tags: Sequence[tuple[str, str]] = ()  # a word, and "", "warning" or "serious"
    pictures: Sequence[str] = ()
    share: float | None = None  # drawn as a bar


Rows = list[list[str | Cell]]


@dataclass(frozen=True)
class Column:
    """`note` says what the notes of its cells are. In CSV they get a column of their own."""

    heading: str
    note: str = "note"


@dataclass(frozen=True)
class Table:
    """The first `words` columns hold text, and the others figures, as `output.wording` writes them.

    `name` is its class on the page, and names its files. `marked` is the number of the row that stands out.
    """

    name: str
    caption: str
    columns: Sequence[str | Column]
    rows: Sequence[Sequence[str | Cell]]
    words: int = 1
    marked: int | None = None
    optimistic: bool = False

    @property
    def headings(self) -> list[str]:
        return [column.heading for column in self._columns]

    @property
    def cells(self) -> list[list[Cell]]:
        return [[Cell(cell) if isinstance(cell, str) else cell for cell in row] for row in self.rows]

    @property
    def csv(self) -> str:
        """One value in each cell, and none that a spreadsheet would run."""
        columns = [[as_cell(heading), *values] for heading, values in self._plain_columns()]
        csv.writer(text := io.StringIO()).writerows(zip(*columns, strict=True))
        return text.getvalue()

    @property
    def _columns(self) -> list[Column]:
        return [Column(column) if isinstance(column, str) else column for column in self.columns]

    def _plain_columns(self) -> Iterator[tuple[str, list[str]]]:
        rows = self.cells
        for place, column in enumerate(self._columns):
            parts = {column.heading: [row[place].text for row in rows]}
            if any(notes := [row[place].note for row in rows]):
                parts[f"{column.heading}, {column.note}"] = notes
            for heading, texts in parts.items():
                if place < self.words:
                    yield heading, list(map(as_cell, texts))
                elif any(" to " in text for text in texts):
                    yield f"{heading}, low", [_plain(text.partition(" to ")[0]) for text in texts]
                    yield f"{heading}, high", [_plain(text.partition(" to ")[2]) for text in texts]
                else:
                    yield heading, list(map(_plain, texts))
        if self.optimistic:
            yield "Optimistic", ["True"] * len(rows)


def _plain(figure: str) -> str:
    """As a spreadsheet or R reads a number."""
    bare = _ORNAMENTS.sub("", figure).strip()
    return bare if _NUMBER.fullmatch(bare) else "" if figure == MISSING else as_cell(figure)
