"""A table as an Excel workbook, in which text stays text."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any, Self

import pyarrow as pa
from openpyxl import Workbook
from openpyxl.cell import Cell, WriteOnlyCell
from openpyxl.styles import Font
from openpyxl.styles.numbers import FORMAT_TEXT
from openpyxl.utils import get_column_letter
from openpyxl.worksheet._writer import WorksheetWriter

from demur.base.errors import InputError

# Excel's limits.
MAX_ROWS, MAX_COLUMNS, MAX_CHARACTERS = 1_048_576, 16_384, 32_767
MAX_EXACT_INTEGER = 10**15 - 1
MIN_COLUMN_WIDTH = 14

# The format spells as `_x000B_` what XML forbids or would turn into a line feed. Text that already
# looks so has its underscore spelled likewise.
_ESCAPED = re.compile(r"[\x00-\x08\x0b-\x1f]|_(?=x[0-9A-Fa-f]{4})")
_NOT_CHARACTERS = re.compile("[\ufffe\uffff]")


class _SheetFile(WorksheetWriter):
    """Holds the rows at a path of our choice. openpyxl's is in the system's temporary folder."""

    def cleanup(self) -> None:
        Path(self.out).unlink()


class WorkbookWriter:
    """Streams rows to `scratch`, a path in a private folder, and zips them into `sink` on exit."""

    def __init__(
        self, sink: IO[bytes], columns: Sequence[str], scratch: Path, path: Path | str
    ) -> None:
        self._sink, self._columns, self._path = sink, columns, path
        if len(columns) > MAX_COLUMNS:
            raise self._too_much(f"more than {MAX_COLUMNS:,} columns")
        self._book = Workbook(write_only=True)
        self._sheet = sheet = self._book.create_sheet("demur")
        self._rows = 1
        header = [self._fill(self._text_cell(), name, name) for name in columns]
        sheet.freeze_panes = "A2"
        for number, cell in enumerate(header, start=1):
            cell.font = Font(bold=True)
            width = max(MIN_COLUMN_WIDTH, min(len(cell.value) + 2, 60))
            sheet.column_dimensions[get_column_letter(number)].width = width
        sheet._writer = _SheetFile(sheet, str(scratch))
        sheet._writer.write_top()
        sheet.append(header)
        # A row is on disk before the next is begun, so a column needs only one styled cell.
        self._cells = [self._text_cell() for _ in columns]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if error is None:
            self._book.save(self._sink)
        else:
            self._sheet.close()

    def write_table(self, table: pa.Table) -> None:
        if self._rows + table.num_rows > MAX_ROWS:
            raise self._too_much(f"more than {MAX_ROWS - 1:,} rows")
        for row in zip(*map(_values, table.columns), strict=True):
            self._rows += 1
            self._sheet.append(
                [
                    self._fill(cell, value, column) if type(value) is str else value
                    for cell, value, column in zip(self._cells, row, self._columns, strict=True)
                ]
            )

    def _text_cell(self) -> Cell:
        cell = WriteOnlyCell(self._sheet)
        cell.number_format = FORMAT_TEXT
        return cell

    def _fill(self, cell: Cell, text: str, column: str) -> Cell:
        text = _ESCAPED.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
        if _NOT_CHARACTERS.search(text):
            raise self._too_much(f"the character U+FFFE or U+FFFF {self._place(column)}")
        if len(text.encode("utf-16-le")) > 2 * MAX_CHARACTERS:  # Excel counts UTF-16 units
            raise self._too_much(f"over {MAX_CHARACTERS:,} characters {self._place(column)}")
        cell.value = text
        cell.data_type = "s"  # openpyxl takes `=1` for a formula and `#N/A` for an error
        return cell

    def _place(self, column: str) -> str:
        return f"in column '{column}', row {self._rows - 1:,}" if self._rows > 1 else "in a name"

    def _too_much(self, what: str) -> InputError:
        return InputError(f"{self._path} can't hold {what}: write .csv or .parquet.")


def _values(column: pa.ChunkedArray) -> list[Any]:
    """Booleans and the numbers that Excel can hold as they are, and all else as text."""
    if pa.types.is_boolean(column.type):
        return column.to_pylist()
    if pa.types.is_integer(column.type):
        return [str(n) if n and abs(n) > MAX_EXACT_INTEGER else n for n in column.to_pylist()]
    if pa.types.is_floating(column.type):
        return [str(x) if x and math.isinf(x) else x for x in column.to_pylist()]
    return column.cast(pa.large_string()).to_pylist()
