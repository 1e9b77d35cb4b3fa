"""What every format comes down to: named columns, and batches of strings."""

import datetime
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path

import pyarrow as pa

from demur.base.errors import InputError
from demur.corpus.read_log import ReadLog

BATCH_ROWS = 4096
BATCH_BYTES = 32_000_000
HEAD_ROWS = 50  # how far down a header is looked for
SAMPLE_ROWS = 4096  # how many records tell which fields a file has, and what they hold

Record = dict[str, str | None]

_NAME = re.compile(r"(?!.*\d{3})(?![A-Za-z]\d\d)[^\W\d][\w .:/#()-]{0,39}")
_HEADING_WORD = re.compile(r"\b(id|no|number|text|report|code|date|label|name)\b", re.I)


@dataclass(frozen=True)
class Table:
    """An opened file. `read` streams some of its columns, anew at each call."""

    path: Path
    columns: Sequence[str]
    read: Callable[[Sequence[str], ReadLog], Iterator[pa.Table]]

    def find(self, name: str) -> str | None:
        """The file's spelling of a column's name."""
        exact = [column for column in self.columns if column == name]
        found = exact or [column for column in self.columns if name_key(column) == name_key(name)]
        if len(found) > 1:
            raise InputError(f"{self.path} has {len(found)} columns named '{name}': rename one.")
        return found[0] if found else None

    def first(self, names: Iterable[str]) -> str | None:
        return next(filter(None, map(self.find, names)), None)

    def require(self, name: str, option: str | None = None) -> str:
        """`option` is the one by which a user names another column."""
        found = self.find(name)
        if found is None:
            hint = f" Name one with {option}." if option else ""
            raise InputError(f"{self.path} has no column '{name}'; {self.listing()}.{hint}")
        return found

    def listing(self) -> str:
        return "its columns are " + ", ".join(filter(None, map(str.strip, self.columns)))


@lru_cache(maxsize=1024)
def name_key(name: str) -> str:
    """What `patient_id`, `Patient ID ` and `PatientId` have in common."""
    return re.sub(r"(?<=\w)[\s_-]+(?=\w)", "", name.strip().casefold())


def header_score(row: Sequence[str], expected: Sequence[str]) -> int:
    """How many expected names a row has; none without the first, which is the essential one."""
    keys = {name_key(cell) for cell in row if len(cell) < 1000}
    return len(keys & set(map(name_key, expected))) if name_key(expected[0]) in keys else 0


def find_header(rows: Sequence[Sequence[str]], expected: Sequence[str]) -> int | None:
    """Which of the top rows is the header, below any title.

    Failing the expected names it is the first full row, but only if that is plainly no report,
    because its cells will be listed in a message.
    """
    scores = [header_score(row, expected) for row in rows]
    if any(scores):
        return scores.index(max(scores))
    filled = [[cell.strip() for cell in row if cell.strip()] for row in rows]
    if not any(filled):
        return None
    names = max(filled, key=len)
    at = filled.index(names)
    recurs = any(set(names) & set(row) for row in filled[at + 1 :])
    wordy = any(" " in name for name in names) and not any(map(_HEADING_WORD.search, names))
    return at if all(map(_NAME.fullmatch, names)) and not recurs and not wordy else None


def no_header(path: Path, expected: Sequence[str]) -> InputError:
    return InputError(f"{path} has no header row with a column '{expected[0]}'.")


def as_text(value: object) -> str | None:
    """A typed cell as a person would have typed it: 8140, not 8140.0."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def from_rows(rows: Iterable[Sequence[str | None]], names: Sequence[str]) -> Iterator[pa.Table]:
    """Gather rows of Python strings into batches."""
    rows = iter(rows)
    for first in rows:
        batch, size = [], 0
        for row in chain([first], islice(rows, BATCH_ROWS - 1)):
            # JSON can spell half a surrogate pair, which UTF-8 can't hold.
            batch.append([cell and cell.encode(errors="replace") for cell in row])
            size += sum(map(len, filter(None, row)))
            if size > BATCH_BYTES // 4:
                break
        columns = [pa.array(cells, pa.large_string()) for cells in zip(*batch, strict=True)]
        yield pa.table(columns, names=list(names))


def from_records(
    path: Path, columns: Sequence[str], records: Callable[[ReadLog], Iterable[Record]]
) -> Table:
    def read(names: Sequence[str], log: ReadLog) -> Iterator[pa.Table]:
        return from_rows(([record.get(name) for name in names] for record in records(log)), names)

    return Table(path, columns, read)


def rebatch(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """The same rows in batches that are full, by rows or by bytes, but for the last."""
    held: list[pa.Table] = []
    rows = size = 0
    for table in tables:
        while table.num_rows:
            piece = table.slice(0, BATCH_ROWS - rows)
            while piece.num_rows > 1 and piece.nbytes > BATCH_BYTES // 4:
                piece = piece.slice(0, piece.num_rows // 2)
            table = table.slice(piece.num_rows)
            held.append(piece)
            rows, size = rows + piece.num_rows, size + piece.nbytes
            if rows == BATCH_ROWS or size > BATCH_BYTES * 3 // 4:
                yield pa.concat_tables(held)
                held, rows, size = [], 0, 0
    if held:
        yield pa.concat_tables(held)
