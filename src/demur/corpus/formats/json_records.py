"""JSON Lines: one object a line."""

import json
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from demur.base.errors import InputError
from demur.corpus.formats.streams import lines, utf8_blocks
from demur.corpus.read_log import ReadLog
from demur.corpus.table import SAMPLE_ROWS, Table, as_text, find_header, from_rows, name_key

# Numbers stay as they were typed, so that a long id is not rounded.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, strict=False)


def open_jsonl(path: Path, expected: Sequence[str]) -> Table:
    sample = islice(_objects(path), SAMPLE_ROWS)
    columns = list({name_key(key): key for _, found in sample for key in found or ()}.values())
    if find_header([columns], expected) is None:
        raise InputError(f"{path} is not JSON Lines, one object a line, with '{expected[0]}'.")

    def rows(names: Sequence[str], log: ReadLog) -> Iterator[list[str | None]]:
        for number, found in _objects(path):
            if found is None:
                log.refuse(f"line {number}", "is not one whole JSON object")
                continue
            by_key = {name_key(key): value for key, value in found.items()}
            values = [by_key.get(name_key(name)) for name in names]
            if any(isinstance(value, list | dict) for value in values):
                log.refuse(f"line {number}", "has a list or an object in place of a value")
            else:
                yield [as_text(value) for value in values]

    def read(names: Sequence[str], log: ReadLog) -> Iterator[pa.Table]:
        return from_rows(rows(names, log), names)

    return Table(path, columns, read)


def _objects(path: Path) -> Iterator[tuple[int, dict[str, Any] | None]]:
    """Each filled line's number and object; None where it is not one."""
    for number, line in enumerate(lines(utf8_blocks(path), path), start=1):
        if line.isspace():
            continue
        try:
            found = _DECODER.decode(line.lstrip("\ufeff"))
        except (ValueError, RecursionError):
            found = None
        yield number, found if isinstance(found, dict) else None
