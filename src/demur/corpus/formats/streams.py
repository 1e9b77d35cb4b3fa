"""From a file, gzipped or not, to blocks and lines of UTF-8."""

import codecs
import gzip
import math
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO

from demur.base.errors import InputError
from demur.corpus import limits

BLOCK = 1 << 22
_GZIP = b"\x1f\x8b"
_NARROW = ["utf_8", "utf_16", "cp1252"]
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]


def raw_blocks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek().startswith(_GZIP) else file
        while block := stream.read(BLOCK):
            if stream.tell() > max(limits.RECORD_BYTES, limits.GZIP_RATIO * file.tell()):
                raise InputError(
                    f"{path} expands more than {limits.GZIP_RATIO} times, the limit for gzip."
                )
            yield block


@contextmanager
def seekable(path: Path) -> Iterator[IO[bytes]]:
    """The file for formats that are read from the end; if gzipped, a nameless copy."""
    with path.open("rb") as file:
        if not file.peek().startswith(_GZIP):
            yield file
            return
    with tempfile.TemporaryFile() as copy:
        copy.writelines(raw_blocks(path))
        copy.seek(0)
        yield copy


def utf8_blocks(path: Path) -> Iterator[bytes]:
    """The file as UTF-8 without a byte-order mark. A block may end inside a character."""
    blocks = raw_blocks(path)
    for block in blocks:
        if block.isascii() and b"\0" not in block:
            yield block  # says nothing of the encoding, and the first accent may come late
            continue
        encoding = _encoding(block)
        rest: Iterator[bytes] = chain([block.removeprefix(codecs.BOM_UTF8)], blocks)
        if encoding != "utf_8":
            rest = map(str.encode, codecs.iterdecode(rest, encoding))
        yield from rest


def lines(blocks: Iterable[bytes], path: Path) -> Iterator[str]:
    """Lines with their ends, which are LF, CRLF or CR."""
    last = b""
    for block in filter(None, blocks):
        *whole, last = (last + block).splitlines(keepends=True)
        yield from map(bytes.decode, whole)
        if len(last) > limits.RECORD_BYTES:
            raise InputError(
                f"{path} has a line over the limit of {limits.RECORD_BYTES // limits.MB} MB."
            )
    if last:
        yield last.decode()


def _encoding(block: bytes) -> str:
    from charset_normalizer import from_bytes

    end = len(block)
    while len(block) == BLOCK and not block[end - 4 : end].isascii():
        end -= 4  # a full block may have been cut inside a character
    candidates = _WIDE if b"\0" in block[:4] else _NARROW
    matches = from_bytes(
        block[:end], cp_isolation=candidates, threshold=math.inf, preemptive_behaviour=False
    )
    if not matches:
        raise UnicodeError
    # However odd its characters, text is hardly ever valid UTF-8 by chance.
    return min(matches, key=lambda match: match.encoding != "utf_8").encoding
