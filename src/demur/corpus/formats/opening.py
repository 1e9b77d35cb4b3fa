"""Open a file as what it holds, whatever it is called."""

import codecs
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace

import pyarrow as pa

from demur.base.errors import InputError
from demur.corpus import limits
from demur.corpus.formats.delimited import open_delimited
from demur.corpus.formats.feeds import MessageInput, message_file, open_messages
from demur.corpus.formats.folder import open_folder
from demur.corpus.formats.json_records import open_json
from demur.corpus.formats.streams import plain_errors, raw_blocks, utf8_blocks
from demur.corpus.read_log import ReadLog
from demur.corpus.table import Source, Table, rebatch

_ZIP = b"PK\x03\x04"
_WORKBOOKS = (_ZIP, b"\xd0\xcf\x11\xe0")
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_WORKBOOK_MEMBERS = ("[Content_Types].xml", "mimetype", "xl/workbook.xml", "content.xml")


def open_table(source: Source, expected: Sequence[str]) -> Table:
    """`expected` holds the names by which a header is known, the essential one first."""
    files = unpacked(source)
    if len(files) > 1:
        raise InputError(f"{source.path} holds {len(files)} files, where one is needed.")
    opened = open_file(files[0], expected)
    return opened if isinstance(opened, Table) else as_one_table([opened])


def unpacked(source: Source) -> list[Source]:
    """The files in a zip archive, or else the source itself."""
    with plain_errors(source):
        if not source.path.is_file() or not zipfile.is_zipfile(source.path):
            return [source]
        with source.path.open("rb") as file:
            if file.read(4) != _ZIP:
                return [source]
            members = zipfile.ZipFile(file).infolist()
    if any(member.filename in _WORKBOOK_MEMBERS for member in members):
        return [source]
    if any(member.flag_bits & 1 for member in members):
        raise InputError(f"{source.path} needs a password: unzip it first.")
    if any(member.compress_type not in _METHODS for member in members):
        raise InputError(f"{source.path} is compressed in an unusual way: unzip it first.")
    names = sorted(member.filename for member in members if not member.is_dir())
    shown = [name for name in names if "/." not in f"/{name}" and not name.startswith("__MACOSX")]
    if not shown:
        raise InputError(f"{source.path} is an empty archive.")
    return [replace(source, member=name) for name in shown]


def open_file(source: Source, expected: Sequence[str]) -> Table | MessageInput:
    """Messages are no table yet, since those of other files may change their reports."""
    with plain_errors(source):
        opened = _open(source, expected)
    return _guarded(opened, source) if isinstance(opened, Table) else opened


def as_one_table(inputs: Sequence[MessageInput]) -> Table:
    return _guarded(open_messages(inputs), Source(inputs[0].path))


def _guarded(table: Table, source: Source) -> Table:
    def read(names: Sequence[str], log: ReadLog) -> Iterator[pa.Table]:
        with plain_errors(source):
            yield from rebatch(table.read(list(dict.fromkeys(names)), log))

    return replace(table, path=source.path, read=read)


def _open(source: Source, expected: Sequence[str]) -> Table | MessageInput:
    # The formats that need a library of their own are imported only when one turns up.
    path = source.path
    if path.is_dir():
        return open_folder(source)
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a pipe or a device: save it as a file first.")
    raw = next(raw_blocks(source), b"")[: limits.MB]
    magic = raw[:4]
    if source.member and magic in (b"PAR1", *_WORKBOOKS):
        raise InputError(f"{path} holds a workbook, Parquet or another archive: unzip it first.")
    if magic == b"PAR1":
        from demur.corpus.formats.parquet import open_parquet

        return open_parquet(path)
    if magic in _WORKBOOKS:
        from demur.corpus.formats.workbook import open_workbook

        return open_workbook(path, expected)
    if magic == b"%PDF":
        raise InputError(f"{path} is a PDF: extract its text first.")
    if messages := message_file(source, raw):
        return MessageInput(path, lambda _: iter([messages]))
    start = next(utf8_blocks(source), b"")[: limits.MB]
    head = codecs.getincrementaldecoder("utf-8")().decode(start.lstrip()[:4096])
    if not head:
        raise InputError(f"{path} is empty.")
    if head.startswith("<"):
        from demur.corpus.formats.naaccr import open_naaccr

        return open_naaccr(source)
    if head.startswith("{") or (head[0] == "[" and head[1:].lstrip().startswith("{")):
        return open_json(source, head)
    return open_delimited(source, start, expected)
