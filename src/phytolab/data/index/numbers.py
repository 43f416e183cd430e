"""Numbers as people and spreadsheets write them: `12.5`, `12,5`, `12 %`, `1.234,5`."""

import re
import unicodedata

LARGEST = 1e15  # so that a squared error stays finite in float32

_PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE | re.ASCII)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,' ])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


def number(cell: str, decimal: str = "") -> str | None:
    """The number in its shortest spelling, or None. In `1,234` the mark is a decimal one, unless the
    column is known to have another `decimal` mark."""
    text = _bare(cell)
    grouped = _GROUPED.fullmatch(text)
    if grouped and (not _EITHER_WAY.fullmatch(text) or decimal not in ("", grouped[1])):
        text = text.replace(grouped[1], "")
    text = text.replace(",", ".")
    if not _PLAIN.fullmatch(text) or abs(value := float(text)) >= LARGEST:
        return None
    return str(int(value) if value.is_integer() else value)


def decimal_mark(cells: set[str]) -> str:
    """The mark that a column's unmistakable numbers agree on, or nothing."""
    plain = (text for text in map(_bare, cells) if not reads_either_way(text))
    marks = {found[1] for text in plain if (found := re.fullmatch(r"[^a-z]*?([.,])\d+", text))
             and text.count(found[1]) == 1}  # fmt: skip
    return marks.pop() if len(marks) == 1 else ""


def reads_either_way(cell: str) -> bool:
    return bool(_EITHER_WAY.fullmatch(_bare(cell)))


def _bare(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-").removesuffix("%").strip()
