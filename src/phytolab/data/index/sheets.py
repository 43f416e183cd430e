"""Read a delimited text file or an Excel workbook into numbered rows of text."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from phytolab.data.index.listing import some
from phytolab.errors import UserError
from phytolab.output.files import from_cell

MAX_TABLE_BYTES = 100_000_000
MAX_CELLS = 20_000_000
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")

_SEPARATORS = ",;\t| "
_SAMPLE_CHARACTERS = 50_000
_OTHER_FORMATS = (".xls", ".xlsb", ".ods", ".numbers", ".json", ".jsonl", ".parquet", ".xml", ".zip", ".gz")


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
    return (_read_workbook if suffix in (".xlsx", ".xlsm") else _read_text)(table, names_photo)


def _read_text(table: Path, names_photo: Callable[[str], bool]) -> list[Row]:
    try:
        text = table.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{table} is not UTF-8 text. Save it as 'CSV UTF-8' or as .xlsx.") from None
    except OSError as error:
        raise UserError(f"{table} cannot be read ({error.strerror}). Make it readable.") from error

    return list(_rows(table, _records(table, text, _separator(text[:_SAMPLE_CHARACTERS], names_photo))))


def _separator(sample: str, names_photo: Callable[[str], bool]) -> str:
    """The one that cuts out the most photo names. csv.Sniffer is misled by title rows and decimal commas."""

    def fit(separator: str) -> tuple[int, int]:
        records = csv.reader(io.StringIO(sample), delimiter=separator, skipinitialspace=True)
        rows = [cells for cells in records if len(cells) > 1]
        naming = sum(any(names_photo(from_cell(cell)) for cell in cells) for cells in rows)
        return naming, max(Counter(map(len, rows)).values(), default=0)

    return max(_SEPARATORS, key=fit)


def _records(table: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise UserError(f"{table}, line {line}: {error}. Check the quotation marks on that line.") from error


def _read_workbook(table: Path, names_photo: Callable[[str], bool]) -> list[Row]:
    import openpyxl

    try:
        with table.open("rb") as file, warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheets = {sheet.title: list(_rows(table, _sheet_records(sheet))) for sheet in book.worksheets}
    except UserError:
        raise
    except Exception as error:  # zipfile, the XML parser and openpyxl each have their own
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


def _sheet_records(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # some programs store a wrong extent, which would cut rows off
    for line, cells in enumerate(sheet.iter_rows(), start=1):
        yield line, [_as_shown(cell) for cell in cells]


def _as_shown(cell: Any) -> str:
    """A cell as the spreadsheet shows it: the number 1 in the format 000 is the id 001."""
    value = cell.value
    if type(value) in (int, float) and value == int(value):
        return str(int(value)).zfill(len(cell.number_format) if re.fullmatch("0+", cell.number_format) else 0)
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
