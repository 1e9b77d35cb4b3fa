"""CSV and its dialects.

pyarrow is fast, but after a stray quotation mark it merges rows without a word. So it gets only
the blocks whose quoting is regular. The csv module, which is strict and can name a line, gets
the rest.
"""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice, tee

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from demur.base.writing import FORMULA
from demur.corpus import limits
from demur.corpus.formats.streams import lines, utf8_blocks
from demur.corpus.header import HEAD_ROWS, MissingHeaderError, RowPicker, find_header, header_score
from demur.corpus.read_log import ReadLog, place
from demur.corpus.table import Source, Table, from_rows

_DELIMITERS = ",\t;|"
_UNDELIMITED = "\x1f"  # in a file of one column, a comma is text
_UNCLOSED = "has a quotation mark that is not closed where its cell ends"
_AMBIGUOUS = "may be one row or several with stray quotation marks; save the file with commas"
_QUOTE, _LF, _CR, _TAB = b'"\n\r\t'


def open_delimited(source: Source, start: bytes, expected: Sequence[str]) -> Table:
    """`start` is the first part of the file, in which the header is looked for."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.RECORD_BYTES))
    head = start.splitlines(keepends=True)[: 20 * HEAD_ROWS]
    dialects = [_dialect(source, head, delimiter, expected) for delimiter in _DELIMITERS]
    best = max(
        filter(None, dialects),
        key=lambda dialect: (header_score(dialect.header, expected), len(dialect.header)),
        default=None,
    )
    if best is None:
        raise MissingHeaderError(source.path, expected[0])
    return Table(source.path, best.header, best.read)


@dataclass(frozen=True)
class _Delimited:
    source: Source
    header: list[str]
    delimiter: str
    spaced: bool  # a space follows each delimiter
    head_lines: int  # up to the end of the header
    head_bytes: int

    def read(self, names: Sequence[str], log: ReadLog) -> Iterator[pa.Table]:
        for table in self._tables(RowPicker(self.header, names, log, len(self.header) > 1)):
            yield pa.table(list(map(_unescape_formulas, table.columns)), names=list(names))

    def _tables(self, picker: RowPicker) -> Iterator[pa.Table]:
        blocks = utf8_blocks(self.source)
        line, pending = self.head_lines, next(blocks)[self.head_bytes :]
        while not self.spaced and (end := self._regular_end(pending)) is not None:
            whole, pending = np.frombuffer(pending, np.uint8, end), pending[end:]
            table = self._parse_quickly(whole, picker)
            if table is None:
                rows = self._parse_strictly([whole.tobytes()], line, picker)
                yield from from_rows(rows, picker.names)
            else:
                yield table.select(picker.positions)
            line += int(np.count_nonzero(whole == _LF) or np.count_nonzero(whole == _CR))
            block = next(blocks, b"")
            pending += block
            if not block or len(pending) > limits.RECORD_BYTES:
                break
        rows = self._parse_strictly(chain([pending], blocks), line, picker)
        yield from from_rows(rows, picker.names)

    def _regular_end(self, block: bytes) -> int | None:
        """Where the last whole row ends; None if some quotation mark is in mid-cell."""
        data = np.frombuffer(block, np.uint8)
        quotes = np.flatnonzero(data == _QUOTE)
        before = data.take(quotes[0::2] - 1, mode="clip")
        after = data.take(quotes[1::2] + 1, mode="clip")
        if np.r_[before, after].tobytes().translate(None, b'"\n\r' + self.delimiter.encode()):
            return None
        # Unquoted stretches run from the start or a closing mark to an opening mark or the end.
        edges = np.r_[0, quotes, len(block)]
        for at in range(len(quotes) // 2 * 2, -1, -2):
            start, stop = edges[at : at + 2]
            end = max(block.rfind(_LF, start, stop), block.rfind(_CR, start, stop))
            if end >= 0:
                return end + 1
        return 0

    def _parse_quickly(self, whole: np.ndarray, picker: RowPicker) -> pa.Table | None:
        """None if some row needs a closer look: it is ragged or blank, or may be a header."""
        names = [str(at) for at in range(picker.width)]
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(whole),
                pyarrow.csv.ReadOptions(
                    column_names=names, block_size=len(whole) + 1, use_threads=False
                ),
                pyarrow.csv.ParseOptions(delimiter=self.delimiter, newlines_in_values=True),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
            )
        except pa.ArrowInvalid:
            return None
        tabs = np.count_nonzero(whole == _TAB) if self.delimiter == "\t" else None
        if tabs not in (None, table.num_rows * (picker.width - 1)):
            return None  # perhaps rows that two stray marks have joined
        # In a blank row or a header, the cell that should hold a text is short or all spaces.
        lead = table.column(picker.positions[0])
        short = pc.less_equal(pc.binary_length(lead), picker.longest_name)
        doubtful = blank = table.filter(pc.or_(short, pc.utf8_is_space(lead)))
        for at in range(picker.width if doubtful.num_rows else 0):
            if pc.any(pc.match_substring_regex(doubtful[at], picker.wanted_name.pattern)).as_py():
                return None
            blank = blank.filter(pc.equal(pc.utf8_trim_whitespace(blank[at]), ""))
        return None if blank.num_rows else table

    def _parse_strictly(
        self, blocks: Iterable[bytes], line: int, picker: RowPicker
    ) -> Iterator[list[str]]:
        """`line` lines come before the blocks."""
        pending = lines(blocks, self.source.path)
        while True:
            # `pending` stays at the start of a row, so that its lines can be parsed again.
            ahead, pending = tee(pending)
            rows = csv.reader(
                ahead, delimiter=self.delimiter, skipinitialspace=self.spaced, strict=True
            )
            start, joined = line, False
            with suppress(csv.Error):
                for cells in rows:
                    first, last = line + 1, start + rows.line_num
                    if joined := last > first and self._are_plain_rows(cells, picker.width):
                        break
                    while line < last:
                        next(pending)
                        line += 1
                    if cells and (row := picker.pick(cells, "line", first, last)):
                        yield row
                else:
                    return
            first, last = line + 1, start + rows.line_num
            plain = self._unquoted(next(pending), picker.width)
            ambiguous = joined and picker.width == 2  # a text may well have one tab in each line
            if plain and not ambiguous:
                line += 1
                yield from filter(None, [picker.pick(plain, "line", line, line)])
            else:
                picker.log.refuse(place("line", first, last), _AMBIGUOUS if joined else _UNCLOSED)
                deque(islice(pending, last - first), maxlen=0)
                line = last

    def _unquoted(self, text: str, width: int) -> list[str] | None:
        """A line's cells with their quotation marks as text, if that is clearly what was meant.

        Tab-separated files seldom quote their cells. In other files the marks must come in pairs.
        """
        cells = text.rstrip("\r\n").split(self.delimiter)
        paired = not any(cell.count('"') % 2 for cell in cells)
        whole = self.delimiter == "\t" and text.endswith(("\n", "\r"))
        if len(cells) != width or not (paired or whole):
            return None
        return [re.sub(r'^"([^"]*)"$', r"\1", cell) for cell in cells]

    def _are_plain_rows(self, cells: Sequence[str], width: int) -> bool:
        """Whether what parsed as one row of a tab-separated file is several, with stray marks."""
        if self.delimiter != "\t":
            return False
        rows = re.split("\r\n|\r|\n", "\t".join(cells))
        return all(row.count("\t") == width - 1 for row in rows)


def _dialect(
    source: Source, head: Sequence[bytes], delimiter: str, expected: Sequence[str]
) -> _Delimited | None:
    """How the file reads with this delimiter, if that reveals a header."""
    text = [line.decode(errors="replace") for line in head]
    reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True)
    top = [(row, reader.line_num) for row in islice(reader, HEAD_ROWS)]
    at = find_header([row for row, _ in top], expected)
    if at is None:
        return None
    header, end = top[at]
    below = [row for row, _ in top[at + 1 :] if row]
    if len(header) == 1:
        delimiter = _UNDELIMITED
    elif below and all(row[len(header) :] == [""] for row in below):
        header = [*header, ""]  # every row but the header ends in a delimiter
    spaced = text[end - 1].count(f"{delimiter} ") >= max(len(header) - 1, 1)
    return _Delimited(source, header, delimiter, spaced, end, sum(map(len, head[:end])))


def _unescape_formulas(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Take off the apostrophe that keeps a spreadsheet from computing a cell."""
    if not pc.any(pc.starts_with(cells, "'")).as_py():
        return cells
    defused = pc.match_substring_regex(cells, f"^'{FORMULA}")
    return pc.if_else(defused, pc.binary_replace_slice(cells, 0, 1, ""), cells)
