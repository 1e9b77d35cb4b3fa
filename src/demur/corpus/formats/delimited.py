"""CSV and its dialects.

pyarrow is fast, but after a stray quotation mark it merges rows without a word. So it gets only
the blocks whose quoting is regular. The csv module, which is strict and can name a line, gets
the rest.
"""

import csv
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from demur.base.writing import FORMULA
from demur.corpus import limits
from demur.corpus.formats.streams import lines, utf8_blocks
from demur.corpus.read_log import ReadLog
from demur.corpus.table import HEAD_ROWS, Table, find_header, from_rows, header_score, no_header

_DELIMITERS = ",\t;|"
_UNDELIMITED = "\x1f"  # in a file of one column, a comma is text
_QUOTE, _LF, _CR = b'"\n\r'


def open_delimited(path: Path, expected: Sequence[str]) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), limits.RECORD_BYTES))
    head = next(utf8_blocks(path))[: limits.MB].splitlines(keepends=True)[: 20 * HEAD_ROWS]
    layouts = [_layout(path, head, delimiter, expected) for delimiter in _DELIMITERS]
    best = max(
        filter(None, layouts),
        key=lambda layout: (header_score(layout.header, expected), len(layout.header)),
        default=None,
    )
    if best is None:
        raise no_header(path, expected)
    return Table(path, best.header, best.read)


@dataclass(frozen=True)
class _Delimited:
    path: Path
    header: list[str]
    delimiter: str
    spaced: bool  # a space follows each delimiter
    head_lines: int  # up to the end of the header
    head_bytes: int

    def read(self, names: Sequence[str], log: ReadLog) -> Iterator[pa.Table]:
        for table in self._tables(names, log):
            yield pa.table(
                [_unescape_formulas(column) for column in table.columns], names=list(names)
            )

    def _tables(self, names: Sequence[str], log: ReadLog) -> Iterator[pa.Table]:
        blocks = utf8_blocks(self.path)
        line, pending = self.head_lines, next(blocks)[self.head_bytes :]
        while not self.spaced and (end := self._regular_end(pending)) is not None:
            whole, pending = np.frombuffer(pending, np.uint8, end), pending[end:]
            table = self._parse_quickly(whole)
            if table is None:
                rows = self._parse_strictly([whole.tobytes()], line, names, log)
                yield from from_rows(rows, names)
            else:
                yield table.select([self.header.index(name) for name in names])
            line += int(np.count_nonzero(whole == _LF) or np.count_nonzero(whole == _CR))
            block = next(blocks, b"")
            pending += block
            if not block or len(pending) > limits.RECORD_BYTES:
                break
        rows = self._parse_strictly(chain([pending], blocks), line, names, log)
        yield from from_rows(rows, names)

    def _regular_end(self, block: bytes) -> int | None:
        """Where the last whole row ends; None if some quotation mark is in mid-cell."""
        data = np.frombuffer(block, np.uint8)
        quotes = np.flatnonzero(data == _QUOTE)
        before = data.take(quotes[0::2] - 1, mode="clip")
        after = data.take(quotes[1::2] + 1, mode="clip")
        if not np.isin(np.r_[before, after], [ord(self.delimiter), _QUOTE, _LF, _CR]).all():
            return None
        # Unquoted stretches run from the start or a closing mark to an opening mark or the end.
        edges = np.r_[0, quotes, len(block)]
        for at in range(len(quotes) // 2 * 2, -1, -2):
            start, stop = edges[at : at + 2]
            end = max(block.rfind(_LF, start, stop), block.rfind(_CR, start, stop))
            if end >= 0:
                return end + 1
        return 0

    def _parse_quickly(self, whole: np.ndarray) -> pa.Table | None:
        """None if some row needs a closer look: it is ragged, blank or the header again."""
        names = [str(at) for at in range(len(self.header))]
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
        doubtful = table
        for at, name in enumerate(self.header):
            cells = doubtful.column(at)
            empty = pc.or_(pc.utf8_is_space(cells), pc.is_in(cells, pa.array(["", name])))
            doubtful = doubtful.filter(empty)
            if not doubtful.num_rows:
                return table
        return None

    def _parse_strictly(
        self, blocks: Iterable[bytes], line: int, names: Sequence[str], log: ReadLog
    ) -> Iterator[list[str]]:
        wanted, width = [self.header.index(name) for name in names], len(self.header)
        rows = csv.reader(
            lines(blocks, self.path),
            delimiter=self.delimiter,
            skipinitialspace=self.spaced,
            strict=True,
        )
        while True:
            first = line + rows.line_num + 1
            try:
                cells = next(rows)
            except StopIteration:
                return
            except csv.Error:
                reason = "has a quotation mark that is not closed where its cell ends"
                log.refuse(_place(first, line + rows.line_num), reason)
                continue
            if not cells:
                continue
            if width > 1 and not any(map(str.strip, cells)):
                log.notes["blank rows skipped"] += 1
            elif width > 1 and cells == self.header:
                log.notes["repeats of the header skipped"] += 1
            elif len(cells) != width:
                reason = (
                    f"has {len(cells)} cell{'s' * (len(cells) > 1)} where the header has {width}"
                )
                log.refuse(_place(first, line + rows.line_num), reason)
            else:
                yield [cells[at] for at in wanted]


def _layout(
    path: Path, head: Sequence[bytes], delimiter: str, expected: Sequence[str]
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
    return _Delimited(path, header, delimiter, spaced, end, sum(map(len, head[:end])))


def _place(first: int, last: int) -> str:
    return f"line {first}" if first == last else f"line {first} (to {last})"


def _unescape_formulas(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Take off the apostrophe that keeps a spreadsheet from computing a cell."""
    if not pc.any(pc.starts_with(cells, "'")).as_py():
        return cells
    defused = pc.match_substring_regex(cells, f"^'{FORMULA}")
    return pc.if_else(defused, pc.binary_replace_slice(cells, 0, 1, ""), cells)
