"""Tables and methods as LaTeX documents, with users' text kept as text."""

import textwrap
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import jinja2

from phytolab.reports.tables import Cell, Table

BEGIN = "\\begin{document}"
ESCAPES = str.maketrans(
    {
        **{letter: f"\\{letter}" for letter in "#$%&_{}"},
        **{letter: f"{{{letter}}}" for letter in "[]*"},  # after a line break they would start its option
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "`": r"\textasciigrave{}",
        "\N{NO-BREAK SPACE}": "~",
        "\N{GREEK SMALL LETTER ALPHA}": r"$\alpha$",
    }
)
MOST_LINES = 40  # of a table that floats. A longer one breaks across pages
HEADING_LETTERS = 9
LINE_LETTERS = 104  # across the page, at the size of a table
GAP_LETTERS = 2
FEWEST_LETTERS = 14


class Latex(str):
    """Text that needs no escaping."""


@dataclass(frozen=True)
class Section:
    title: str = ""
    paragraphs: Sequence[str] = ()
    tables: Sequence[Table] = ()


def document(sections: Sequence[Section], bibliography: Mapping[str, str] | None = None) -> str:
    """It compiles by itself. In the template, ((* *)) holds a statement and ((( ))) a value, escaped."""
    text = _templates().get_template("document.tex").render(sections=sections, bibliography=bibliography)
    return text.replace(BEGIN, _stand_ins(text) + BEGIN)


def escape(value: object) -> str:
    if isinstance(value, Latex):
        return value
    text = unicodedata.normalize("NFC", str(value)).translate(ESCAPES).replace("--", "-{}-")
    return text if text.isprintable() else "".join(each if each.isprintable() else " " for each in text)


@dataclass(frozen=True)
class _Grid:
    """A table cut into lines that fit the page. TeX would break neither a heading nor a long file name."""

    alignment: str
    rows: list[Latex]  # the headings first
    floats: bool

    @classmethod
    def of(cls, table: Table) -> "_Grid":
        rows, words = table.cells, table.words
        headings = [
            textwrap.wrap(heading, HEADING_LETTERS, break_long_words=False) for heading in table.headings
        ]
        figures = [[_figure_lines(cell) for cell in row[words:]] for row in rows]
        taken = sum(
            GAP_LETTERS + max((len(line) for lines in column for line in lines), default=0)
            for column in zip(headings[words:], *figures, strict=True)
        )
        room = max((LINE_LETTERS - taken) // words - GAP_LETTERS, FEWEST_LETTERS)
        lines = [
            [textwrap.wrap(f"{cell.text} {cell.note}", room) for cell in row[:words]] + own
            for row, own in zip(rows, figures, strict=True)
        ]
        sides = "l" * words + "r" * (len(headings) - words)
        texts = [_row(headings, sides, "b"), *(_row(row, sides, "t") for row in lines)]
        return cls(sides, texts, sum(max(map(len, row)) for row in lines) <= MOST_LINES)


def _figure_lines(cell: Cell) -> list[str]:
    if cell.note.startswith("±"):
        return [f"{cell.text} {cell.note}"]
    return [cell.text, cell.note] if cell.note else [cell.text]


def _row(cells: Sequence[Sequence[str]], sides: str, anchor: str) -> Latex:
    def stacked(lines: Sequence[str], side: str) -> str:
        text = r"\\".join(map(escape, lines))
        if side == "r" and anchor == "t":
            text = text.replace("-", "$-$")
        return rf"\begin{{tabular}}[{anchor}]{{@{{}}{side}@{{}}}}{text}\end{{tabular}}" if lines[1:] else text

    return Latex(" & ".join(map(stacked, cells, sides)))


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        *("((*", "*))", "(((", ")))", "((=", "=))"),
        loader=jinja2.PackageLoader("phytolab.reports"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=escape,
    )
    environment.filters.update(grid=_Grid.of, verbatim=Latex)
    return environment


def _stand_ins(text: str) -> str:
    """pdfLaTeX stops at a letter it lacks, so it gets the code point. XeLaTeX and LuaLaTeX get the letter."""
    return "".join(
        f"\\standin{{{letter}}}{{{ord(letter):04X}}}\n" for letter in sorted(set(text)) if ord(letter) > 127
    )
