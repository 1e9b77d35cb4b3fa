"""The names of codes, from tables that the user supplies."""

from collections.abc import Iterable, Mapping

from demur.base.names import name_key
from demur.oncology.codes import code_key, topography
from demur.oncology.fields import field_named


class CodeNames:
    """Built from rows of `code`, `name` and perhaps `task`."""

    def __init__(self, rows: Iterable[Mapping[str, str]] = ()) -> None:
        # Malignant last, so that its name is the one that a histology gets.
        self._rows = sorted(rows, key=lambda row: row["code"].endswith("/3"))
        self._by_task: dict[str, dict[str, str]] = {}

    def name(self, task: str, label: str) -> str | None:
        if task not in self._by_task:
            own = (row for row in self._rows if _applies(row, task))
            self._by_task[task] = {code_key(task, row["code"]): row["name"] for row in own}
        key, names = code_key(task, label), self._by_task[task]
        # C34.9 names the site C34 or, where there is no such code, C22.0 names C22.
        unspecified = names.get(f"{key}9", names.get(f"{key}0")) if topography(key) else None
        return names.get(key) or (unspecified and unspecified.removesuffix(", NOS"))


def _applies(row: Mapping[str, str], task: str) -> bool:
    """A lone digit means one thing in laterality and another in grade, so it needs its task."""
    if not row.get("task"):
        return len(row["code"]) > 1
    return name_key(row["task"]) in (name_key(task), field_named(task))
