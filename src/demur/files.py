"""Outputs that appear whole or not at all, and that only their owner can read."""

import ctypes
import errno
import json
import math
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from demur.errors import InputError

# A cell that a spreadsheet would compute. Leading apostrophes count too, so that the one which
# `_defuse` adds can be taken off again without doubt.
FORMULA = r"'*([\t\r]|[\s\pZ]*[-+=@\x{FF0B}\x{FF0D}\x{FF1D}\x{FF20}])"
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"

_UNWRITABLE = {
    errno.EACCES,
    errno.EBUSY,
    errno.EDQUOT,
    errno.EEXIST,
    errno.EFBIG,
    errno.ENAMETOOLONG,
    errno.ENOSPC,
    errno.ENOTDIR,
    errno.EPERM,
    errno.EROFS,
}


@contextmanager
def replacing(path: Path | str, *, inputs: Iterable[Path | str] = ()) -> Iterator[Path]:
    """Yield a temporary file, which takes the place of `path` if the block succeeds."""
    with _drafting(path, inputs) as (target, draft):
        if target.exists() and not target.is_file():
            raise InputError(f"{path} is not an ordinary file: name a file to write.")
        draft.touch()
        yield draft
        _seal(draft)
        draft.replace(target)


@contextmanager
def replacing_folder(
    path: Path | str, *, marker: str, inputs: Iterable[Path | str] = ()
) -> Iterator[Path]:
    """Yield a temporary folder, which takes the place of `path` if the block succeeds.

    An existing folder is ours to replace if it is empty or holds the file `marker`. Whatever it
    holds that the new one lacks is carried over, since a user may have put it there.
    """
    check_folder(path, marker=marker, inputs=inputs)
    with _drafting(path, ()) as (target, draft):
        draft.mkdir()
        yield draft
        for entry in [*draft.rglob("*"), draft]:
            _seal(entry)
        if target.exists():
            _carry_over(target, draft)
            _exchange(draft, target)
        else:
            draft.rename(target)


def check_folder(path: Path | str, *, marker: str, inputs: Iterable[Path | str] = ()) -> None:
    """Refuse a folder that `replacing_folder` would, before the work of filling it is done."""
    with _drafting(path, inputs) as (target, _):
        if target.exists() and not target.is_dir():
            raise InputError(f"{path} is a file: name a folder to write.")
        if target.exists() and any(target.iterdir()) and not (target / marker).is_file():
            raise InputError(f"{path} holds other files and no {marker}: name a new folder.")
        if Path.cwd().is_relative_to(target):
            raise InputError(f"{path} is in use as the current folder: name another.")


def write_table(
    batches: Iterable[pd.DataFrame], path: Path | str, *, inputs: Iterable[Path | str] = ()
) -> None:
    """Stream frames with the same columns to a .csv or .parquet file."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".csv", ".parquet"):
        raise InputError(f"{path} must end in .csv or .parquet.")
    with replacing(path, inputs=inputs) as draft:
        tables: Iterator[pa.Table] = map(_arrow, batches)
        if suffix == ".csv":
            open_writer, tables = pyarrow.csv.CSVWriter, map(_without_formulas, tables)
        else:
            from pyarrow.parquet import ParquetWriter

            open_writer = ParquetWriter
        first = next(tables, pa.table({}))
        with draft.open("wb") as sink, open_writer(sink, first.schema) as writer:
            for table in chain([first], tables):
                writer.write_table(table.cast(first.schema))


def write_json(
    value: Any, path: Path | str, *, inputs: Iterable[Path | str] = (), indent: int | None = 2
) -> None:
    """Write strict JSON: numpy values as plain ones, NaN and the infinities as null."""
    with replacing(path, inputs=inputs) as draft:
        draft.write_text(json.dumps(plain(value), indent=indent) + "\n", encoding="utf-8")


@contextmanager
def _drafting(path: Path | str, inputs: Iterable[Path | str]) -> Iterator[tuple[Path, Path]]:
    """The real place of `path`, and a free name in a private folder on the same disk."""
    try:
        target = Path(path).resolve()
        for source in inputs:
            if _within(target, Path(source)) or _within(Path(source).resolve(), target):
                raise InputError(f"Writing {path} would alter the input {source}: name another.")
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".demur-", dir=target.parent) as scratch:
            yield target, Path(scratch, target.name)
            _sync(target.parent)
    except OSError as error:
        if error.errno not in _UNWRITABLE:
            raise
        raise InputError(f"{path} can't be written: {os.strerror(error.errno).lower()}.") from None


def _within(path: Path, other: Path) -> bool:
    places = (path, *path.parents)
    return other.exists() and any(place.exists() and place.samefile(other) for place in places)


def _seal(path: Path) -> None:
    path.chmod(0o700 if path.is_dir() else 0o600)
    _sync(path)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _carry_over(old: Path, new: Path) -> None:
    for entry in old.iterdir():
        twin = new / entry.name
        if entry.is_dir() and not entry.is_symlink():
            twin.mkdir(exist_ok=True)
            _carry_over(entry, twin)
            shutil.copymode(entry, twin)
        elif not twin.exists():
            shutil.copy2(entry, twin, follow_symlinks=False)
            if not twin.is_symlink():
                _sync(twin)


def _exchange(draft: Path, target: Path) -> None:
    """Swap two folders in one step, which a plain rename refuses to do."""
    libc, here, swap = ctypes.CDLL(None), -100, 2  # AT_FDCWD; RENAME_EXCHANGE or RENAME_SWAP
    new, old = os.fsencode(draft), os.fsencode(target)
    if hasattr(libc, "renameat2") and libc.renameat2(here, new, here, old, swap) == 0:
        return
    if hasattr(libc, "renamex_np") and libc.renamex_np(new, old, swap) == 0:
        return
    # Network disks can't swap. A kill between these renames leaves the earlier folder beside it.
    earlier = target.rename(target.with_name(f"{target.name}.earlier{draft.parent.name}"))
    try:
        draft.rename(target)
    except BaseException:
        earlier.rename(target)
        raise
    earlier.rename(draft)


def _arrow(frame: pd.DataFrame) -> pa.Table:
    """The frame with types that hold from batch to batch, whatever categories or nulls it has."""
    columns = []
    for column in pa.Table.from_pandas(frame, preserve_index=False).columns:
        kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
        columns.append(column.cast(pa.large_string() if kind in (pa.null(), pa.string()) else kind))
    return pa.table(columns, names=[str(name) for name in frame.columns])


def _without_formulas(table: pa.Table) -> pa.Table:
    names = _defuse(pa.array(table.column_names, pa.large_string())).to_pylist()
    return pa.table([_defuse(column) for column in table.columns], names=names)


def _defuse(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_floating(cells.type) and pc.any(pc.is_inf(cells)).as_py():
        cells = cells.cast(pa.large_string())  # -inf is a formula
    if cells.type != pa.large_string():
        return cells
    risky = pc.match_substring_regex(cells, f"^{FORMULA}")
    if not pc.any(risky).as_py():
        return cells
    risky = pc.and_not(risky, pc.match_substring_regex(cells, _NUMBER))
    return pc.if_else(risky, pc.binary_replace_slice(cells, 0, 0, "'"), cells)


def plain(value: Any) -> Any:
    """The value in the types that JSON has."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, dict):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
