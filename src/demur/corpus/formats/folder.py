"""A folder of text files: each is one report, named by its file, or holds HL7 messages.

A file's name may be an id, so no message has it.
"""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from demur.base.errors import InputError
from demur.corpus import limits
from demur.corpus.formats import hl7
from demur.corpus.formats.streams import BLOCK, SizeError, utf8_blocks
from demur.corpus.read_log import ReadLog
from demur.corpus.table import Record, Source, Table, from_records

_SUFFIX = re.compile(r"\.(txt|hl7)(\.gz)?$", re.IGNORECASE)
_PART = re.compile(
    r"((?!_)[^/]+/)*(?!_)[^/]+\.parquet", re.IGNORECASE
)  # Spark's own files start with _


def open_folder(source: Source) -> Table:
    folder = source.path
    names = sorted(_names(folder))
    texts = [name for name in names if _SUFFIX.search(name)]
    if not texts and (parts := [name for name in names if _PART.fullmatch(name)]):
        from demur.corpus.formats.parquet import open_dataset

        return open_dataset(folder, parts)
    if not texts:
        raise InputError(f"The folder {folder} holds no .txt, .hl7 or .parquet files.")

    def reports(log: ReadLog) -> Iterator[Record]:
        if len(names) > len(texts):
            log.notes["files skipped, being neither .txt nor .hl7"] += len(names) - len(texts)
        for number, name in enumerate(texts, start=1):
            place = f"file {number} in order of name"  # the name itself is an id
            file = Source(folder / name, source.encoding)
            try:
                blocks = islice(utf8_blocks(file), limits.REPORT_BYTES // BLOCK + 1)
                content = b"".join(blocks)
                if hl7.is_hl7(content[:4096].decode(errors="replace")):
                    yield from hl7.reports(file, log, within=f"{place}, ")
                else:
                    cut = len(content) > limits.REPORT_BYTES  # and so about to be refused
                    text = content.decode(errors="replace" if cut else "strict")
                    yield {"id": _SUFFIX.sub("", name), "text": text}
            except UnicodeError:
                log.refuse(place, "is not text in the expected encoding: name one with --encoding")
            except SizeError:
                log.refuse(place, "is over the limit on a file's size")
            except (OSError, EOFError):
                log.refuse(place, "is damaged or can't be opened")

    return from_records(folder, hl7.COLUMNS, reports)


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
