"""Open a file as what it holds, whatever it is called."""

import codecs
import os
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pyarrow as pa

from demur.base.errors import InputError
from demur.corpus import limits
from demur.corpus.formats.delimited import open_delimited
from demur.corpus.formats.folder import open_folder
from demur.corpus.formats.hl7 import is_hl7, open_hl7
from demur.corpus.formats.json_records import open_json
from demur.corpus.formats.streams import encoding_error, raw_blocks, utf8_blocks
from demur.corpus.read_log import ReadLog
from demur.corpus.table import Source, Table, rebatch

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def open_table(source: Source, expected: Sequence[str]) -> Table:
    """`expected` holds the names by which a header is known, the essential one first."""
    with _plain_errors(source):
        table = _open(source, expected)

    def read(names: Sequence[str], log: ReadLog) -> Iterator[pa.Table]:
        with _plain_errors(source):
            yield from rebatch(table.read(list(dict.fromkeys(names)), log))

    return Table(source.path, table.columns, read)


def _open(source: Source, expected: Sequence[str]) -> Table:
    # The formats that need a library of their own are imported only when one turns up.
    path = source.path
    if path.is_dir():
        return open_folder(source)
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a pipe or a device: save it as a file first.")
    magic = next(raw_blocks(path), b"")[:4]
    if magic == b"PAR1":
        from demur.corpus.formats.parquet import open_parquet

        return open_parquet(path)
    if magic in _WORKBOOKS:
        from demur.corpus.formats.workbook import open_workbook

        return open_workbook(path, expected)
    if magic == b"%PDF":
        raise InputError(f"{path} is a PDF: extract its text first.")
    start = next(utf8_blocks(source), b"")[: limits.MB]
    head = codecs.getincrementaldecoder("utf-8")().decode(start.lstrip()[:4096])
    if not head:
        raise InputError(f"{path} is empty.")
    if head.startswith("<"):
        from demur.corpus.formats.naaccr import open_naaccr

        return open_naaccr(source)
    if head.startswith("{") or (head[0] == "[" and head[1:].lstrip().startswith("{")):
        return open_json(source, head)
    if is_hl7(head):
        return open_hl7(source)
    return open_delimited(source, start, expected)


@contextmanager
def _plain_errors(source: Source) -> Iterator[None]:
    """Libraries quote the row that they choke on, so their messages are never passed on."""
    path = source.path
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{path} does not exist.") from None
    except UnicodeError:
        raise encoding_error(source) from None
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, pa.ArrowException) as error:
        code = getattr(error, "errno", None)
        cause = os.strerror(code).lower() if code else "it is damaged or cut short"
        raise InputError(f"{path} can't be read: {cause}.") from None
