"""Small tables that go with the reports, in any format that reports come in."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from demur.corpus.formats.opening import open_table
from demur.corpus.read_log import ReadLog
from demur.oncology.codes import code_key, topography


def read_rows(
    path: Path, required: Sequence[str], optional: Sequence[str] = ()
) -> list[dict[str, str]]:
    table = open_table(path, (*required, *optional))
    columns = {name: table.require(name) for name in required}
    columns |= {name: found for name in optional if (found := table.find(name))}
    rows = (
        row
        for batch in table.read(list(columns.values()), ReadLog(path))
        for row in batch.to_pylist()
    )
    return [{name: _tidy(row[source]) for name, source in columns.items()} for row in rows]


def read_names(paths: Iterable[Path]) -> Callable[[str, str], str | None]:
    """The name of a task's class, from tables of `code`, `name` and perhaps `task`."""
    rows = [row for path in paths for row in read_rows(path, ("code", "name"), ("task",))]
    by_task: dict[str, dict[str, str]] = {}

    def name(task: str, label: str) -> str | None:
        if task not in by_task:
            own = [row for row in rows if _applies(row, task)]
            own.sort(key=lambda row: row["code"].endswith("/3"))  # malignant last, so that it wins
            by_task[task] = {code_key(task, row["code"]): row["name"] for row in own}
        key, names = code_key(task, label), by_task[task]
        # C34.9 names the site C34 or, where there is no such code, C22.0 names C22.
        unspecified = names.get(f"{key}9", names.get(f"{key}0")) if topography(key) else None
        return names.get(key) or (unspecified and unspecified.removesuffix(", NOS"))

    return name


def _tidy(cell: str | None) -> str:
    return unicodedata.normalize("NFKC", cell or "").strip()


def _applies(row: dict[str, str], task: str) -> bool:
    """A lone digit means one thing in laterality and another in grade, so it needs its task."""
    return row["task"].casefold() == task.casefold() if row.get("task") else len(row["code"]) > 1
