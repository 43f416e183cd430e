"""Read a delimited text file or an Excel workbook into numbered rows of text."""

import csv
import io
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from charset_normalizer import from_bytes

from phytolab.data.index.listing import some
from phytolab.errors import UserError
from phytolab.output.files import from_cell

MAX_TABLE_BYTES = 100_000_000
MAX_CELLS = 20_000_000
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")

# A few short cells cannot tell one code page from the next: left free, the library reads feijão as feijăo.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252"]
_SEPARATORS = ",;\t| "
_SAMPLE_CHARACTERS = 50_000
_OTHER_FORMATS = (".numbers", ".json", ".jsonl", ".parquet", ".xml", ".zip", ".gz")

_Sheets = Iterator[tuple[str, Iterator[list[str]]]]  # each title, and its rows


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    cells: list[str]

    def __getitem__(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def read_rows(table: Path, names_photo: Callable[[str], bool]) -> list[Row]:
    """The rows that are not empty, from the sheet or with the separator that makes cells name photos."""
    if not table.is_file():
        raise UserError(f"There is no label table {table}. Give the path of a CSV or .xlsx file.")
    if table.stat().st_size > MAX_TABLE_BYTES:
        raise UserError(
            f"{table} is above the limit of {MAX_TABLE_BYTES // 10**6} MB. Drop the columns not needed."
        )
    suffix = table.suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise UserError(f"{table}: a label table cannot be a {suffix} file. Save it as CSV or .xlsx.")
    return (_read_workbook if suffix in _WORKBOOKS else _read_text)(table, names_photo)


def _read_text(table: Path, names_photo: Callable[[str], bool]) -> list[Row]:
    text = _text(table)
    return list(_rows(table, _records(table, text, _separator(text[:_SAMPLE_CHARACTERS], names_photo))))


def _text(table: Path) -> str:
    try:
        content = table.read_bytes()
    except OSError as error:
        raise UserError(f"{table} cannot be read ({error.strerror}). Make it readable.") from error
    # The library scores text as prose, and a column of `sã` beside numbers is none: hence the high threshold,
    # and no `best()`, which would read some valid UTF-8 byte by byte.
    matches = from_bytes(content, cp_isolation=_ENCODINGS, threshold=1, preemptive_behaviour=False)
    if not matches:
        raise UserError(
            f"{table} is not text in UTF-8, UTF-16 or Windows-1252. Save it as 'CSV UTF-8' or as .xlsx."
        )
    return str(max(matches, key=lambda match: match.multi_byte_usage))


def _separator(sample: str, names_photo: Callable[[str], bool]) -> str:
    """The one that cuts out the most photo names. csv.Sniffer is misled by title rows and decimal commas."""

    def fit(separator: str) -> tuple[int, int]:
        records = csv.reader(io.StringIO(sample, None), delimiter=separator, skipinitialspace=True)
        rows = [cells for cells in records if len(cells) > 1]
        naming = sum(any(names_photo(from_cell(cell)) for cell in cells) for cells in rows)
        return naming, max(Counter(map(len, rows)).values(), default=0)

    return max(_SEPARATORS, key=fit)


def _records(table: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, None), delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise UserError(f"{table}, line {line}: {error}. Check the quotation marks on that line.") from error


def _read_workbook(table: Path, names_photo: Callable[[str], bool]) -> list[Row]:
    try:
        with table.open("rb") as file, warnings.catch_warnings(action="ignore"):
            found = _WORKBOOKS[table.suffix.lower()](file)
            sheets = {title: list(_rows(table, enumerate(cells, start=1))) for title, cells in found}
    except (UserError, ModuleNotFoundError):
        raise
    except Exception as error:  # zipfile, the XML parser and both readers each have their own
        raise UserError(
            f"{table} cannot be read as a workbook ({error}). Save it again as .xlsx or CSV."
        ) from error
    naming = [title for title, rows in sheets.items() if any(any(map(names_photo, r.cells)) for r in rows)]
    if len(naming) > 1:
        raise UserError(
            f"{table} names photos on several sheets: {some(naming)}. Put all rows on one sheet, "
            "or save the right one as CSV."
        )
    return sheets[naming[0]] if naming else next(iter(sheets.values()), [])


def _xlsx_sheets(file: BinaryIO) -> _Sheets:
    """With openpyxl, since it alone gives a cell's format."""
    import openpyxl

    for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
        sheet.reset_dimensions()  # some programs store a wrong extent, which would cut rows off
        yield sheet.title, ([_as_shown(c.value, c.number_format) for c in row] for row in sheet.iter_rows())


def _other_sheets(file: BinaryIO) -> _Sheets:
    from python_calamine import load_workbook

    book = load_workbook(file)
    for title in book.sheet_names:
        rows = book.get_sheet_by_name(title).to_python(skip_empty_area=False)
        yield title, (list(map(_as_shown, row)) for row in rows)


_WORKBOOKS = dict.fromkeys((".xlsx", ".xlsm"), _xlsx_sheets) | dict.fromkeys(
    (".xls", ".xlsb", ".ods"), _other_sheets
)


def _as_shown(value: Any, number_format: str | None = None) -> str:
    """A cell as the spreadsheet shows it: the number 1 in the format 000 is the id 001."""
    if type(value) in (int, float) and (number_format or "").endswith(("0%", "0 %", "0\\ %")):
        return f"{value * 100:.12g}%"
    if type(value) in (int, float) and value == int(value):
        return str(int(value)).zfill(0 if (number_format or "").strip("0") else len(number_format or ""))
    return "" if value is None else str(value)


def _rows(table: Path, records: Iterable[tuple[int, list[str]]]) -> Iterator[Row]:
    count = 0
    for line, cells in records:
        count += len(cells)
        if count > MAX_CELLS:
            raise UserError(
                f"{table} is above the limit of {MAX_CELLS:,} cells. Drop the columns not needed."
            )
        row = Row(line, [from_cell(cell.strip()) for cell in cells])
        if any(row.cells):
            yield row
