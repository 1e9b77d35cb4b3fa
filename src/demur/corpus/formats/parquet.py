"""Parquet files, and folders of them."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote
from uuid import UUID

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.parquet import ParquetFile

from demur.base.errors import InputError
from demur.base.names import name_key
from demur.corpus.formats.streams import BLOCK, seekable
from demur.corpus.read_log import ReadLog
from demur.corpus.table import Table, as_text

_ROWS = 256  # few, because their size is unknown until they are decoded
_NOT_TEXT = re.compile("[\0-\x08\ufffd]")
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def open_parquet(path: Path) -> Table:
    with seekable(path) as file:
        schema = ParquetFile(file).schema_arrow

    def read(names: Sequence[str], log: ReadLog) -> Iterator[pa.Table]:
        with seekable(path) as file:
            # Unbuffered, a row group is read whole, and one group may be the whole file.
            parquet = ParquetFile(file, buffer_size=BLOCK, pre_buffer=False)
            for batch in parquet.iter_batches(_ROWS, columns=names, use_threads=False):
                batch.validate(full=True)  # or bad UTF-8 fails later, in a message that quotes it
                yield pa.table({name: _strings(batch[name], name, log.path) for name in names})

    return Table(path, schema.names, read)


def open_dataset(folder: Path, names: Sequence[str]) -> Table:
    """Parts, as Spark writes them. A folder named `lab=north` gives its parts that column."""
    in_order = sorted(names, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(20), name))
    parts = [(open_parquet(folder / name), _partition(name)) for name in in_order]

    def read(wanted: Sequence[str], log: ReadLog) -> Iterator[pa.Table]:
        for part, partition in parts:
            own = {name: found for name in wanted if (found := part.find(name))}
            for batch in part.read(list(own.values()) or part.columns[:1], log):
                cells = (pa.scalar(partition.get(name), pa.large_string()) for name in wanted)
                columns = [
                    batch[own[name]] if name in own else pa.repeat(cell, batch.num_rows)
                    for name, cell in zip(wanted, cells, strict=True)
                ]
                yield pa.table(columns, names=list(wanted))

    every = (name for part, partition in parts for name in (*part.columns, *partition))
    return Table(folder, list({name_key(name): name for name in every}.values()), read)


def _text_or_uuid(raw: bytes | None) -> str | None:
    """Some writers store a UUID as bare bytes."""
    if raw is None:
        return None
    is_uuid = len(raw) == 16 and _NOT_TEXT.search(raw.decode(errors="replace"))
    return str(UUID(bytes=raw)) if is_uuid else raw.decode()


def _partition(name: str) -> dict[str, str | None]:
    pairs = (each.split("=", 1) for each in name.split("/")[:-1] if "=" in each)
    return {key: None if value == _NULL_PARTITION else unquote(value) for key, value in pairs}


def _strings(cells: pa.Array, name: str, path: Path) -> pa.Array:
    kind = cells.type
    if pa.types.is_large_string(kind):
        return cells
    if pa.types.is_string(kind):
        return cells.cast(pa.large_string())
    if kind == pa.uuid():
        return pa.array(map(as_text, cells.to_pylist()), pa.large_string())
    if kind in (pa.binary(), pa.large_binary(), pa.binary(16)):
        return pa.array(map(_text_or_uuid, cells.to_pylist()), pa.large_string())
    if isinstance(kind, pa.BaseExtensionType):
        return _strings(cells.storage, name, path)
    if pa.types.is_dictionary(kind):
        return _strings(cells.dictionary_decode(), name, path)
    if pa.types.is_nested(kind):
        listed = pa.types.is_list(kind) or pa.types.is_large_list(kind)
        if not listed or (pc.max(cells.value_lengths()).as_py() or 0) > 1:
            raise InputError(f"In {path}, the column '{name}' holds lists or records.")
        only = [each[0] if each else None for each in cells.to_pylist()]
        return _strings(pa.array(only, kind.value_type), name, path)
    if kind == pa.float32():  # by way of its shortest spelling, or 8140.3 gains digits
        return _strings(cells.cast(pa.string()).cast(pa.float64()), name, path)
    typed = (pa.types.is_floating, pa.types.is_decimal, pa.types.is_temporal, pa.types.is_boolean)
    if any(test(kind) for test in typed):
        return pa.array(map(as_text, cells.to_pylist()), pa.large_string())
    return cells.cast(pa.large_string())
