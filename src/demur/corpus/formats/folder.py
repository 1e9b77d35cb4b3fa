"""A folder of text files: each is one report, named by its file, or holds HL7 or FHIR.

A file's name may be an id, so no message has it.
"""

import os
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from demur.base.errors import InputError
from demur.corpus import limits
from demur.corpus.formats.feeds import MessageFile, MessageInput, message_file
from demur.corpus.formats.streams import BLOCK, SizeError, raw_blocks, utf8_blocks
from demur.corpus.read_log import ReadLog
from demur.corpus.table import Record, Source, Table

_SUFFIX = re.compile(r"\.(txt|hl7|json|jsonl|ndjson)(\.gz)?$", re.IGNORECASE)
_JSON = re.compile(r"\.(json|jsonl|ndjson)(\.gz)?$", re.IGNORECASE)
_SKIPPED = "files skipped, being neither .txt, .hl7 nor FHIR"
_PART = re.compile(
    r"((?!_)[^/]+/)*(?!_)[^/]+\.parquet", re.IGNORECASE
)  # Spark's own files start with _


def open_folder(source: Source) -> Table | MessageInput:
    folder = source.path
    names = sorted(_names(folder))
    texts = [name for name in names if _SUFFIX.search(name)]
    parts = [name for name in names if _PART.fullmatch(name)]
    if parts and not any(map(_is_text, texts)):
        from demur.corpus.formats.parquet import open_dataset

        return open_dataset(folder, parts)
    if not texts:
        raise InputError(f"The folder {folder} holds no .txt, .hl7, FHIR or .parquet files.")

    def contents(log: ReadLog) -> Iterator[MessageFile | Record]:
        if len(names) > len(texts):
            log.notes[_SKIPPED] += len(names) - len(texts)
        for number, name in enumerate(texts, start=1):
            place = f"file {number} in order of name"  # the name itself is an id
            file = Source(folder / name, source.encoding)
            try:
                if messages := message_file(file, next(raw_blocks(file), b"")[: limits.MB], place):
                    yield messages
                elif _JSON.search(name):
                    log.notes[_SKIPPED] += 1
                else:
                    yield {"id": _SUFFIX.sub("", name), "text": _text(file)}
            except UnicodeError:
                log.refuse(place, "is not text in the expected encoding: name one with --encoding")
            except SizeError:
                log.refuse(place, "is over the limit on a file's size")
            except (OSError, EOFError, zlib.error):
                log.refuse(place, "is damaged or can't be opened")

    return MessageInput(folder, contents)


def holds(folder: Path, path: Path) -> bool:
    """Whether reading the folder reads this path too."""
    if folder not in path.parents or not path.exists():
        return False
    name = path.relative_to(folder).as_posix()
    if "/." in f"/{name}":
        return False
    if path.is_file() and _SUFFIX.search(name):  # a table may be called .txt or .json
        with suppress(OSError, EOFError, zlib.error):
            return bool(message_file(Source(path), next(raw_blocks(Source(path)), b"")))
    inner = [f"{name}/{each}" for each in _names(path)] if path.is_dir() else [name]
    has_texts = any(map(_is_text, _names(folder)))
    return any(_is_text(each) if has_texts else _PART.fullmatch(each) for each in inner)


def _is_text(name: str) -> bool:
    return bool(_SUFFIX.search(name)) and not _JSON.search(name)


def _text(file: Source) -> str:
    content = b"".join(islice(utf8_blocks(file), limits.REPORT_BYTES // BLOCK + 1))
    cut = len(content) > limits.REPORT_BYTES  # and so about to be refused
    return content.decode(errors="replace" if cut else "strict")


def _names(folder: Path) -> Iterator[str]:
    """The files at any depth that are not hidden. Unlike a glob, it fails on a closed folder."""
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith("."):
                continue
            if entry.is_dir():
                yield from (f"{entry.name}/{name}" for name in _names(Path(entry)))
            else:
                yield entry.name
