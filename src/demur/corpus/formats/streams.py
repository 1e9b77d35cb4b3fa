"""From a file, gzipped or not, to blocks and lines of UTF-8."""

import codecs
import gzip
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc

from demur.base.errors import InputError
from demur.corpus import limits
from demur.corpus.table import Source

BLOCK = 1 << 22
_GZIP = b"\x1f\x8b"
_USUAL = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
# Nearly any bytes are valid Windows-1252. But its text never has the pairs that UTF-8 turns into,
# long runs of accents as other scripts do, or these symbols inside a word.
_GARBLED = "|".join(
    [
        r"[ÂÃ][\xa0-\xbf\x{152}-\x{2122}]|â€",
        r"[\xb0-\xb6\xb8-\xff]{4}",
        r"[a-z][\x{201a}\x{201e}\x{2c6}ƒ†‡Ž³¹¿][a-z]",
    ]
)


class EncodingError(InputError):
    pass


class SizeError(InputError):
    pass


def raw_blocks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek().startswith(_GZIP) else file
        while block := stream.read(BLOCK):
            if stream.tell() > max(limits.RECORD_BYTES, limits.GZIP_RATIO * file.tell()):
                raise SizeError(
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


def utf8_blocks(source: Source) -> Iterator[bytes]:
    """The file as UTF-8, without a byte-order mark."""
    blocks = raw_blocks(source.path)
    for block in blocks:
        if not source.encoding and block.isascii() and b"\0" not in block:
            yield block  # it says nothing of the encoding, and the first accent may come late
        else:
            yield from _transcoded(
                chain([block], blocks), source, source.encoding or _detect(block)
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
    """Lines, with their ends."""
    for block in line_blocks(blocks, path):
        yield from map(bytes.decode, block.splitlines(keepends=True))


def _detect(block: bytes) -> str:
    import chardet

    whole = block + b"\n" * (len(block) < BLOCK)  # or a last accent passes for half a character
    found = chardet.detect(whole, max_bytes=len(whole), include_encodings=_USUAL)["encoding"]
    return codecs.lookup(found or "utf-8").name


def _transcoded(blocks: Iterable[bytes], source: Source, encoding: str) -> Iterator[bytes]:
    guessed = encoding == "cp1252" and not source.encoding
    try:
        for number, text in enumerate(codecs.iterdecode(blocks, encoding)):
            utf8 = (text if number else text.removeprefix("\ufeff")).encode()
            if (
                guessed
                and pc.match_substring_regex(pa.scalar(utf8, pa.large_string()), _GARBLED).as_py()
            ):
                raise UnicodeError
            yield utf8
    except UnicodeError:
        encoding = "utf-8" if guessed else encoding
        raise EncodingError(
            f"Line {_first_bad_line(source.path, encoding)} of {source.path} is not text in "
            f"{encoding.upper()}. If the whole file has another encoding, name it with --encoding."
        ) from None


def _first_bad_line(path: Path, encoding: str) -> int:
    line = 1
    with suppress(UnicodeError):  # a stream of UTF-16 without its mark fails at once
        for text in codecs.iterdecode(raw_blocks(path), encoding, errors="replace"):
            good, bad, _ = text.partition("\ufffd")
            line += good.count("\n") or good.count("\r")
            if bad:
                break
    return line
