"""Tables and JSON, written so that users' text stays text."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from demur.base.errors import InputError
from demur.base.files import replacing
from demur.base.records import to_plain

TABLE_SUFFIXES = (".csv", ".parquet", ".xlsx")

# A cell that a spreadsheet would compute. Leading apostrophes count too, so that the one which
# `_escape_formulas` adds can be taken off again without doubt.
FORMULA = r"'*([\t\r]|[\s\pZ]*[-+=@\x{FF0B}\x{FF0D}\x{FF1D}\x{FF20}])"
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"


def write_table(
    batches: Iterable[pd.DataFrame], path: Path | str, *, inputs: Iterable[Path | str] = ()
) -> None:
    """Stream frames with the same columns to a .csv, .parquet or .xlsx file."""
    with table_writer(path, inputs=inputs) as write:
        for frame in batches:
            write(frame)


@contextmanager
def table_writer(
    path: Path | str, *, inputs: Iterable[Path | str] = ()
) -> Iterator[Callable[[pd.DataFrame], None]]:
    """`write_table`, for a caller that fills several files at once."""
    suffix = check_suffix(path, *TABLE_SUFFIXES)
    with replacing(path, inputs=inputs) as draft, draft.open("wb") as sink, ExitStack() as stack:
        writer, schema = None, None

        def write(frame: pd.DataFrame) -> None:
            nonlocal writer, schema
            table = _without_formulas(_arrow(frame)) if suffix == ".csv" else _arrow(frame)
            if writer is None:
                schema = table.schema
                writer = stack.enter_context(_open_writer(suffix, sink, schema, draft, path))
            writer.write_table(table.cast(schema))

        yield write
        if writer is None:
            write(pd.DataFrame())


def write_json(
    value: Any, path: Path | str, *, inputs: Iterable[Path | str] = (), indent: int | None = 2
) -> None:
    """Write a dataclass or plain data as strict JSON, in which NaN is null."""
    with replacing(path, inputs=inputs) as draft:
        draft.write_text(json.dumps(to_plain(value), indent=indent) + "\n", encoding="utf-8")


def check_suffix(path: Path | str, *suffixes: str) -> str:
    """The suffix of an output, in lower case, if it is one of these."""
    if (suffix := Path(path).suffix.lower()) not in suffixes:
        raise InputError(f"{path} must end in {' or '.join(suffixes)}.")
    return suffix


def _open_writer(
    suffix: str, sink: IO[bytes], schema: pa.Schema, draft: Path, path: Path | str
) -> AbstractContextManager[Any]:
    if suffix == ".parquet":
        return pyarrow.parquet.ParquetWriter(sink, schema)
    if nested := [field.name for field in schema if pa.types.is_nested(field.type)]:
        raise InputError(f"{path} can't hold the lists in column '{nested[0]}': write .parquet.")
    if suffix == ".csv":
        return pyarrow.csv.CSVWriter(sink, schema)
    from demur.base.workbook_writer import WorkbookWriter  # openpyxl is slow to import

    return WorkbookWriter(sink, schema.names, draft.with_suffix(".sheet"), path)


def _arrow(frame: pd.DataFrame) -> pa.Table:
    """The frame with types that hold from batch to batch, whatever categories or nulls it has."""
    columns = []
    for column in pa.Table.from_pandas(frame, preserve_index=False).columns:
        kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
        columns.append(column.cast(pa.large_string() if kind in (pa.null(), pa.string()) else kind))
    return pa.table(columns, names=[str(name) for name in frame.columns])


def _without_formulas(table: pa.Table) -> pa.Table:
    names = _escape_formulas(pa.array(table.column_names, pa.large_string())).to_pylist()
    return pa.table([_escape_formulas(column) for column in table.columns], names=names)


def _escape_formulas(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_floating(cells.type) and pc.any(pc.is_inf(cells)).as_py():
        cells = cells.cast(pa.large_string())  # -inf is a formula
    if cells.type != pa.large_string():
        return cells
    risky = pc.match_substring_regex(cells, f"^{FORMULA}")
    if not pc.any(risky).as_py():
        return cells
    risky = pc.and_not(risky, pc.match_substring_regex(cells, _NUMBER))
    return pc.if_else(risky, pc.binary_replace_slice(cells, 0, 0, "'"), cells)
