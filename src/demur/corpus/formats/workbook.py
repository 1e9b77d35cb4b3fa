"""Excel and OpenDocument workbooks."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import IO

import pyarrow as pa
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetVisibleEnum,
)

from demur.base.errors import InputError
from demur.corpus import limits
from demur.corpus.formats.number_formats import padded_numbers
from demur.corpus.formats.streams import seekable
from demur.corpus.header import HEAD_ROWS, MissingHeaderError, RowPicker, find_header, header_score
from demur.corpus.read_log import ReadLog
from demur.corpus.table import Table, as_text, from_rows

_LAST_CELL = re.compile(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')


def open_workbook(path: Path, expected: Sequence[str]) -> Table:
    """The one visible sheet that has the expected header."""
    headed = []
    for sheet in _sheets(path):
        top = list(islice(_rows(sheet), HEAD_ROWS))
        at = find_header(top, expected)
        if at is not None:
            headed.append((sheet, at, top[at]))
    if not headed:
        raise MissingHeaderError(path, expected[0])
    matching = [found for found in headed if header_score(found[2], expected)]
    if len(matching) > 1:
        raise InputError(
            f"{path} has a column '{expected[0]}' on {len(matching)} sheets: "
            "hide all but one, or join them."
        )
    sheet, at, header = (matching or headed)[0]

    with seekable(path) as file:
        padded = padded_numbers(file, sheet.name) if zipfile.is_zipfile(file) else {}

    def read(names: Sequence[str], log: ReadLog) -> Iterator[pa.Table]:
        picker = RowPicker(header, names, log, skip_blank=True)
        below = islice(_rows(sheet, padded), at + 1, None)
        rows = (picker.pick(row, "row", n, n) for n, row in enumerate(below, at + 2))
        return from_rows(filter(None, rows), names)

    return Table(path, header, read)


def _sheets(path: Path) -> list[CalamineSheet]:
    with seekable(path) as file:
        try:
            if zipfile.is_zipfile(file):
                _check_size(file, path)
            file.seek(0)
            book = CalamineWorkbook.from_filelike(file)
            shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in shown]
            return [sheet for sheet in sheets if sheet.height]
        except PasswordError:
            raise InputError(f"{path} is protected by a password: save it without one.") from None
        except (CalamineError, RuntimeError):  # zipfile's word for a method it lacks
            raise InputError(
                f"{path} is a damaged workbook, or an archive or document of another kind."
            ) from None


def _check_size(file: IO[bytes], path: Path) -> None:
    """calamine allots memory for every cell up to the furthest, and aborts if there is none."""
    with zipfile.ZipFile(file) as archive:
        size, cells = sum(part.file_size for part in archive.infolist()), 0
        for name in archive.namelist():
            if name.startswith("xl/worksheets/"):
                with archive.open(name) as part:
                    for letters, rows in _LAST_CELL.findall(part.read(4096)):
                        width = sum((c - 64) * 26**i for i, c in enumerate(reversed(letters)))
                        cells += width * int(rows)
    if size > limits.WORKBOOK_BYTES or cells > limits.WORKBOOK_CELLS:
        raise InputError(
            f"{path} is over a workbook's limits of {limits.WORKBOOK_BYTES // limits.MB} MB "
            f"unzipped and {limits.WORKBOOK_CELLS:,} cells: save it as CSV."
        )


def _rows(
    sheet: CalamineSheet, padded: dict[tuple[int, int], str] | None = None
) -> Iterator[list[str]]:
    """From the sheet's first row, but from its first column that is used."""
    left = (sheet.start or (0, 0))[1]
    for number, row in enumerate(sheet.iter_rows()):
        cells = [as_text(cell) or "" for cell in row]
        yield (
            [padded.get((number, left + i), cell) for i, cell in enumerate(cells)]
            if padded
            else cells
        )
