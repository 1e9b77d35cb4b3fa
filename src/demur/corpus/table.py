"""What every format comes down to: named columns, and batches of strings."""

import datetime
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from demur.base.errors import InputError
from demur.base.names import name_key
from demur.corpus.header import list_names
from demur.corpus.read_log import ReadLog

BATCH_ROWS = 4096
BATCH_BYTES = 32_000_000

Record = dict[str, str | None]


@dataclass(frozen=True)
class Source:
    """A file or folder to read."""

    path: Path
    encoding: str | None = None  # of its text; None: UTF-8, UTF-16 or Windows-1252
    member: str | None = None  # the file to read, if `path` is a zip archive


class KeyParts(NamedTuple):
    """The hidden columns behind an id that was made unique, by which it can still be joined."""

    bare: str  # the id as it was sent
    issuer: str  # who gave it; an equal id from another issuer is another's


def qualified(key: str, issuer: str) -> str:
    return f"{key}@{issuer.upper()}"


@dataclass(frozen=True)
class Table:
    """An opened file. `read` streams some of its columns, anew at each call."""

    path: Path
    columns: Sequence[str]
    read: Callable[[Sequence[str], ReadLog], Iterator[pa.Table]]
    key_parts: Mapping[str, KeyParts] = field(default_factory=dict)  # by column
    other_keys: Mapping[str, Sequence[str]] = field(default_factory=dict)  # that name a row too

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
            listed = list_names(self.columns)
            raise InputError(f"{self.path} has no column '{name}'; its columns are {listed}.{hint}")
        return found

    def listing(self) -> str:
        """For a table whose essential column has been found."""
        return f"its columns are {list_names(self.columns, self.columns)}"


def as_text(value: object) -> str | None:
    """A typed cell as a person would have typed it: 8140, not 8140.0."""
    if type(value) is str:
        return value
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, Decimal) and value.is_finite():
        return str(int(value)) if value == int(value) else f"{value:f}".rstrip("0")
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def from_rows(rows: Iterable[Sequence[str | None]], names: Sequence[str]) -> Iterator[pa.Table]:
    """Gather rows of Python strings into batches. The first column is the one that may be long."""
    rows = iter(rows)
    for first in rows:
        batch, size = [], 0
        for row in chain([first], islice(rows, BATCH_ROWS - 1)):
            batch.append(row)
            size += len(row[0] or "")
            if size > BATCH_BYTES // 4:
                break
        yield pa.table(list(map(_strings, zip(*batch, strict=True))), names=list(names))


def _strings(cells: Sequence[str | None]) -> pa.Array:
    try:
        return pa.array(cells, pa.large_string())
    except UnicodeError:  # JSON can spell half a surrogate pair, which UTF-8 can't hold
        return pa.array(
            [cell and cell.encode(errors="replace") for cell in cells], pa.large_string()
        )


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
