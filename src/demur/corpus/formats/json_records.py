"""JSON Lines, which is streamed, and a JSON array of objects, which is held in memory."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import pyarrow as pa

from demur.base.errors import InputError
from demur.base.names import name_key
from demur.corpus import limits
from demur.corpus.formats.streams import line_blocks, lines, utf8_blocks
from demur.corpus.read_log import ReadLog
from demur.corpus.table import Source, Table, from_rows

# Numbers stay as they were typed, so that a long id is not rounded.
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False
)
_KEY_END = re.compile(rb'"\s*:')
_WRAPPED = re.compile(r'\{\s*"[^"]*"\s*:\s*\[\s*\{')  # {"reports": [{


def open_json(source: Source, head: str) -> Table:
    """`head` is the start of the file."""
    first_line = head.partition("\n")[0].strip()
    if head.startswith("[") or first_line == "{" or (_WRAPPED.match(head) and _one_line(source)):
        records = _array(source)
        return _table(source, _keys(records), "record", lambda: enumerate(records, 1))
    return _table(source, _keys_of_lines(source), "line", partial(_objects, source))


def json_values(source: Source) -> Iterator[tuple[str, Any]]:
    """The place and value of each line or item of an array, or the file's one object."""
    head = next(utf8_blocks(source)).lstrip()
    first, _, rest = head.partition(b"\n")
    is_lines = first.rstrip().endswith(b"}") or rest.lstrip(b"\r\n").startswith(b"{")
    if head.startswith(b"{") and rest.strip() and is_lines:
        return ((f"line {number}", value) for number, value in _objects(source))
    whole = _whole(source)
    items = whole if isinstance(whole, list) else [whole]
    return ((f"record {number}", value) for number, value in enumerate(items, start=1))


def _table(
    source: Source, keys: Iterable[str], unit: str, objects: Callable[[], Iterable[tuple[int, Any]]]
) -> Table:
    keys = list(keys)

    def rows(names: Sequence[str], log: ReadLog) -> Iterator[list[str | None]]:
        spelt = {key: name for name in names for key in keys if name_key(key) == name_key(name)}
        respell = any(key != name for key, name in spelt.items())
        for number, found in objects():
            if not isinstance(found, dict):
                log.refuse(f"{unit} {number}", "is not one whole JSON object")
                continue
            try:
                found = _respelt(found, spelt) if respell else found
                yield [cell if type(cell) is str else _cell(cell) for cell in map(found.get, names)]
            except ValueError:
                log.refuse(f"{unit} {number}", "has several values, or an object, in place of one")

    def read(names: Sequence[str], log: ReadLog) -> Iterator[pa.Table]:
        return from_rows(rows(names, log), names)

    return Table(source.path, list({name_key(key): key for key in keys}.values()), read)


def _respelt(found: dict[str, Any], spelt: Mapping[str, str]) -> dict[str, Any]:
    """Where `id` and `ID` are in one object, they must agree."""
    cells: dict[str, Any] = {}
    for key, value in found.items():
        if key in spelt and value is not None and cells.setdefault(spelt[key], value) != value:
            raise ValueError
    return cells


def _cell(value: Any) -> str | None:
    """Labelling tools write a single label as a list of one."""
    if isinstance(value, list) and len(value) < 2:
        value = value[0] if value else None
    if isinstance(value, list | dict):
        raise ValueError
    return None if value is None else str(value)


def _keys(objects: Iterable[Any]) -> dict[str, None]:
    return dict.fromkeys(key for found in objects if isinstance(found, dict) for key in found)


def _keys_of_lines(source: Source) -> dict[str, None]:
    """All the file's. A block is parsed only if it seems to have a key that is new."""
    keys: dict[str, None] = {}
    for block in line_blocks(utf8_blocks(source), source.path):
        # What is quoted before `":` is a key or, with a backslash, a quotation in some text.
        endings = {piece[piece.rfind(b'"') :] for piece in _KEY_END.split(block)[:-1]}
        quoted = (raw for raw in endings if raw.startswith(b'"') and not raw.endswith(b"\\"))
        seeming = {_parse(raw.decode() + '"') for raw in quoted}
        for line in () if seeming <= keys.keys() else block.splitlines():
            keys |= _keys([_parse(line.decode("utf-8-sig").strip())])
            if seeming <= keys.keys():
                break
    return keys


def _objects(source: Source) -> Iterator[tuple[int, Any]]:
    """Each filled line's number and value."""
    for number, line in enumerate(map(str.strip, lines(utf8_blocks(source), source.path)), 1):
        if line:
            yield number, _parse(line)


def _parse(text: str) -> Any:
    try:
        value, end = _DECODER.raw_decode(text)
    except (ValueError, RecursionError):
        return None
    return value if end == len(text) else None


def _one_line(source: Source) -> bool:
    return b"\n" not in next(utf8_blocks(source)).strip()


def _array(source: Source) -> list[Any]:
    """The file's array, or the one array of objects that its object holds."""
    whole = _whole(source)
    inner = whole.values() if isinstance(whole, dict) else [whole]
    arrays = [each for each in inner if isinstance(each, list) and _keys(each[:1])]
    return arrays[0] if len(arrays) == 1 else [whole]


def _whole(source: Source) -> Any:
    content = bytearray()
    for block in utf8_blocks(source):
        content += block
        if len(content) > limits.JSON_ARRAY_BYTES:
            raise InputError(
                f"{source.path} is over the limit of {limits.JSON_ARRAY_BYTES // limits.MB} MB for "
                "a JSON array: save it as JSON Lines."
            )
    text = content.decode()
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError) as error:
        line = getattr(error, "lineno", 1)
        raise InputError(f"{source.path} is not valid JSON at line {line}.") from None
