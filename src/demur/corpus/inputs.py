"""DATA's paths as tables: one for each file of rows, and one for all the messages."""

import filecmp
from collections.abc import Sequence
from pathlib import Path

from demur.base.errors import InputError
from demur.corpus.formats.feeds import MessageInput
from demur.corpus.formats.folder import holds
from demur.corpus.formats.opening import as_one_table, open_file, unpacked
from demur.corpus.header import MissingHeaderError
from demur.corpus.table import Source, Table

_HEADER_ADVICE = (
    "If the column of texts has another name, give it with --text. "
    "For text files that are one report each, give their folder. "
)


def distinct_paths(paths: Sequence[Path]) -> list[Path]:
    """Without those that would be read twice: repeats, copies, and parts of a given folder."""
    folders = [path.resolve() for path in paths if path.is_dir()]
    kept: dict[object, list[Path]] = {}
    distinct = []
    for path in paths:
        is_file = path.is_file()
        alike = kept.setdefault(path.stat().st_size if is_file else path.resolve(), [])
        is_copy = any(not is_file or _same_bytes(path, other) for other in alike)
        if not is_copy and not any(holds(folder, path.resolve()) for folder in folders):
            alike.append(path)
            distinct.append(path)
    return distinct


def open_inputs(
    paths: Sequence[Path], encoding: str | None, texts: Sequence[str], expected: Sequence[str]
) -> list[tuple[Table, str]]:
    """Each table and its column of texts. The messages stand where the first of them was given."""
    sources = [file for path in paths for file in unpacked(Source(path, encoding))]
    opened = [_open(source, texts, expected) for source in sources]
    messages = [each for each in opened if isinstance(each, MessageInput)]
    tables = [
        each if isinstance(each, Table) else as_one_table(messages)
        for each in opened
        if isinstance(each, Table) or each is messages[0]
    ]
    return [(table, table.first(texts) or table.require(texts[0], "--text")) for table in tables]


def _same_bytes(first: Path, second: Path) -> bool:
    try:
        return filecmp.cmp(first, second, shallow=False)
    except OSError:  # opening the file will say what is wrong
        return False


def _open(source: Source, texts: Sequence[str], expected: Sequence[str]) -> Table | MessageInput:
    """A table's header is found by the first of these names for its text that it has."""
    errors: list[InputError] = []
    for name in texts:
        try:
            opened = open_file(source, (name, *expected))
            if isinstance(opened, Table):
                opened.require(name, "--text")
            return opened
        except MissingHeaderError:
            errors.append(MissingHeaderError(source.path, name, _HEADER_ADVICE))
        except InputError as error:
            errors.append(error)
    raise errors[0]
