"""Parquet files."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
from pyarrow.parquet import ParquetFile

from demur.base.errors import InputError
from demur.corpus.formats.streams import BLOCK, seekable
from demur.corpus.read_log import ReadLog
from demur.corpus.table import Table, as_text

_ROWS = 256  # few, because their size is unknown until they are decoded


def open_parquet(path: Path) -> Table:
    with seekable(path) as file:
        schema = ParquetFile(file).schema_arrow

    def read(names: Sequence[str], log: ReadLog) -> Iterator[pa.Table]:
        for name in names:
            if pa.types.is_nested(schema.field(name).type):
                raise InputError(f"In {path}, the column '{name}' holds lists or records.")
        with seekable(path) as file:
            # Unbuffered, a row group is read whole, and one group may be the whole file.
            parquet = ParquetFile(file, buffer_size=BLOCK, pre_buffer=False)
            for batch in parquet.iter_batches(_ROWS, columns=names, use_threads=False):
                batch.validate(full=True)  # or bad UTF-8 fails later, in a message that quotes it
                yield pa.table({name: _strings(batch[name]) for name in names})

    return Table(path, schema.names, read)


def _strings(cells: pa.Array) -> pa.Array:
    kind = cells.type
    if pa.types.is_floating(kind) or pa.types.is_temporal(kind) or pa.types.is_boolean(kind):
        return pa.array(map(as_text, cells.to_pylist()), pa.large_string())
    return cells.cast(pa.large_string())
