"""Leading zeros that an Excel cell shows but does not store: 42 in the format `0000` is 0042."""

import html
import re
import warnings
import zipfile
from typing import IO

_PIECE = re.compile(r'"([^"]*)"|\\(.)|([-/ ()])|([0#])')  # three kinds of literal, or a digit
_PADDED = re.compile(r'(?:"[^"]*"|\\.|[-/ ()0#])+')


def padded_numbers(file: IO[bytes], sheet: str) -> dict[tuple[int, int], str]:
    """The whole numbers with such a format, as they are shown, by (row, column) from 0."""
    with zipfile.ZipFile(file) as archive:
        styles = archive.read("xl/styles.xml") if "xl/styles.xml" in archive.namelist() else b""
    formats = re.findall(r'formatCode="([^"]*)"', styles.decode(errors="replace"))
    if not any(_pads(html.unescape(each)) for each in formats):
        return {}
    import openpyxl  # ten times slower than calamine, which reads no formats

    with warnings.catch_warnings(action="ignore"):  # of features that it would not save
        cells = openpyxl.load_workbook(file, read_only=True, data_only=True)[sheet]
        cells.reset_dimensions()
        return {
            (cell.row - 1, cell.column - 1): _shown(int(cell.value), cell.number_format)
            for row in cells.iter_rows()
            for cell in row
            if type(cell.value) in (int, float)
            and cell.value == abs(int(cell.value))
            and _pads(cell.number_format)
        }


def _positive(number_format: str) -> str:
    """The part for positive numbers, less its colour, locale and padding."""
    return re.sub(r'("[^"]*"|\\.)|\[[^\]]*\]|_.', r"\1", number_format.partition(";")[0])


def _pads(number_format: str) -> bool:
    positive = _positive(number_format)
    digits = [piece[3] for piece in _PIECE.findall(positive)]
    return bool(_PADDED.fullmatch(positive)) and digits.count("0") > 1


def _shown(number: int, number_format: str) -> str:
    """Digits fill the placeholders from the right, and the first takes any that are left."""
    pieces, digits, shown = _PIECE.findall(_positive(number_format)), str(number), ""
    first = next(at for at, piece in enumerate(pieces) if piece[3])
    for at, (*literals, placeholder) in reversed(list(enumerate(pieces))):
        taken = "" if not placeholder else digits if at == first else digits[-1:]
        digits = digits.removesuffix(taken)
        shown = ("".join(literals) or taken or placeholder.strip("#")) + shown
    return shown
