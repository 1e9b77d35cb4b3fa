"""From a file, compressed or not, to blocks and lines of UTF-8."""

import codecs
import gzip
import os
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain, filterfalse
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa

from demur.base.errors import InputError
from demur.corpus import limits
from demur.corpus.table import Source

BLOCK = 1 << 22
_GZIP = b"\x1f\x8b"
_USUAL = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
# Nearly any bytes are valid Windows-1252, but these mean that they were written as something else.
_GARBLED = re.compile(
    rb"[\xc2-\xc5\xce-\xd1][\x80-\xbf]"  # accents, Greek and Cyrillic in UTF-8
    rb"|[\xe2\xef][\x80-\xbf]{2}"  # its punctuation, symbols and byte-order mark
    rb"|(?:[\xe0-\xef][\x80-\xbf]{2}){2}"  # its Asian scripts
    rb"|[\xb0-\xb6\xb8-\xff]{4}"  # a word in another encoding's script
    rb"|[a-z](?:[\x82-\x84\x87\x88\x8e\xb9\xbf]|(?<!m)\xb3)[a-z]"  # a symbol in place of a letter
)


class SizeError(InputError):
    pass


def raw_blocks(source: Source) -> Iterator[bytes]:
    with source.path.open("rb") as file, ExitStack() as stack:
        stream: Any = file
        if source.member:
            stream = stack.enter_context(zipfile.ZipFile(file).open(source.member))
        if stream.peek().startswith(_GZIP):
            stream = gzip.GzipFile(fileobj=stream)
        packed = os.fstat(file.fileno()).st_size
        while block := stream.read(BLOCK):
            used = packed if source.member else file.tell()
            if stream.tell() > max(limits.RECORD_BYTES, limits.GZIP_RATIO * used):
                raise SizeError(
                    f"{source.path} expands more than {limits.GZIP_RATIO} times, the limit for "
                    "gzip and zip."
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
        copy.writelines(raw_blocks(Source(path)))
        copy.seek(0)
        yield copy


def utf8_blocks(source: Source) -> Iterator[bytes]:
    """The file as UTF-8, without a byte-order mark. A block may end inside a character.

    A file that is UTF-8 already is not validated here, so decoding it may raise UnicodeError too.
    """
    blocks = raw_blocks(source)
    for block in blocks:
        if not source.encoding and _is_plain(block):
            yield block  # it says nothing of the encoding, and the first accent may come late
            continue
        encoding = codecs.lookup(source.encoding or _detect(block)).name
        rest: Iterator[bytes] = chain([block.removeprefix(codecs.BOM_UTF8)], blocks)
        if encoding == "cp1252" and not source.encoding:
            rest = map(unless_garbled, chain([block], blocks))
        if encoding not in ("utf-8", "utf-8-sig"):
            rest = (
                text.removeprefix("\ufeff").encode() for text in codecs.iterdecode(rest, encoding)
            )
        yield from rest


@contextmanager
def plain_errors(source: Source) -> Iterator[None]:
    """Libraries quote the row that they choke on, so their messages are never passed on."""
    path = source.path
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{path} does not exist.") from None
    except UnicodeError:
        raise _encoding_error(source) from None
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, pa.ArrowException) as error:
        code = getattr(error, "errno", None)
        cause = os.strerror(code).lower() if code else "it is damaged or cut short"
        raise InputError(f"{path} can't be read: {cause}.") from None


def _encoding_error(source: Source) -> InputError:
    """For a file whose decoding has failed."""
    first = next(filterfalse(_is_plain, raw_blocks(source)), b"")
    encoding, line = source.encoding or _detect(first).replace("cp1252", "utf-8"), 1
    with suppress(UnicodeError):  # UTF-16 without its mark fails whatever `errors` is
        for text in codecs.iterdecode(raw_blocks(source), encoding, errors="replace"):
            good, bad, _ = text.partition("\ufffd")
            line += good.count("\n") or good.count("\r")
            if bad:
                break
    return InputError(
        f"Line {line} of {source.path} is not text in {encoding.removesuffix('-sig').upper()}. "
        "If the whole file has another encoding, name it, as in --encoding cp1252."
    )


def line_blocks(blocks: Iterable[bytes], path: Path) -> Iterator[bytes]:
    """The same bytes, cut only at line ends, which are LF, CRLF or CR."""
    rest = b""
    for block in blocks:
        block = rest + block
        end = max(block.rfind(b"\n"), block.rfind(b"\r", 0, -1)) + 1  # a last CR may be half a CRLF
        rest = block[end:]
        yield block[:end]
        if len(rest) > limits.RECORD_BYTES:
            raise SizeError(
                f"{path} has a line over the limit of {limits.RECORD_BYTES // limits.MB} MB."
            )
    yield rest


def lines(blocks: Iterable[bytes], path: Path) -> Iterator[str]:
    """Lines with their ends, but without the byte-order marks of joined files."""
    for block in line_blocks(blocks, path):
        if codecs.BOM_UTF8 in block:
            block = re.sub(rb"(?<![^\n\r])\xef\xbb\xbf", b"", block)
        yield from map(bytes.decode, block.splitlines(keepends=True))


def _is_plain(block: bytes) -> bool:
    return block.isascii() and b"\0" not in block


def _detect(block: bytes) -> str:
    import chardet

    whole = block + b"\n" * (len(block) < BLOCK)  # or a last accent passes for half a character
    found = chardet.detect(
        whole, max_bytes=len(whole), include_encodings=_USUAL, compat_names=False
    )
    return found["encoding"] or "utf-8"


def unless_garbled(block: bytes) -> bytes:
    """Only the bytes beyond ASCII are searched, each with its neighbours."""
    octets = np.frombuffer(block, np.uint8)
    high = np.pad(octets >= 0x80, 1)
    if _GARBLED.search(octets[high[:-2] | high[1:-1] | high[2:]].tobytes()):
        raise UnicodeError
    return block
