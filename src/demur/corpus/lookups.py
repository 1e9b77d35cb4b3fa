"""Small tables that go with the reports, in any format that reports come in."""

import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

from demur.base.errors import InputError
from demur.corpus.formats.opening import open_table
from demur.corpus.read_log import ReadLog
from demur.corpus.table import Source
from demur.oncology.hierarchy import BUILT_IN, COLUMNS, OPTIONAL_COLUMNS, Hierarchy
from demur.oncology.names import CodeNames
from demur.oncology.valid_pairs import PLACE_COLUMNS, TYPE_COLUMNS, ValidPairs, parse_valid_pairs


def read_rows(
    path: Path, required: Sequence[str], optional: Sequence[str] = ()
) -> list[dict[str, str]]:
    table = open_table(Source(path), (*required, *optional))
    columns = {name: table.require(name) for name in required}
    columns |= {name: found for name in optional if (found := table.find(name))}
    rows = (
        row
        for batch in table.read(list(columns.values()), ReadLog(path))
        for row in batch.to_pylist()
    )
    return [{name: _tidy(row[source]) for name, source in columns.items()} for row in rows]


def read_names(paths: Iterable[Path]) -> CodeNames:
    return CodeNames(row for path in paths for row in read_rows(path, ("code", "name"), ("task",)))


def read_hierarchy(path: Path | str | None = None) -> Hierarchy:
    """Without a path it is the built-in hierarchy, and "none" is an empty one."""
    if str(path) == "none":
        return Hierarchy()
    path = Path(path or BUILT_IN)
    return Hierarchy.parse(read_rows(path, COLUMNS, OPTIONAL_COLUMNS), path)


def read_valid_pairs(path: Path) -> ValidPairs:
    errors = []
    for essential in PLACE_COLUMNS:
        try:
            table = open_table(Source(path), (essential, *TYPE_COLUMNS))
            names = table.require(essential), table.first(TYPE_COLUMNS) or TYPE_COLUMNS[1]
        except InputError as error:
            errors.append(error)
            continue
        rows = read_rows(path, names)
        return parse_valid_pairs(((row[names[0]], row[names[1]]) for row in rows), path)
    raise errors[0]


def _tidy(cell: str | None) -> str:
    return unicodedata.normalize("NFKC", cell or "").strip()
