"""The fields of a cancer registry, and the part that each plays in the two papers."""

from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

from demur.base.names import find_name, name_key, name_words

FIELDS = ("site", "subsite", "histology", "laterality", "behavior", "grade")
REPORTABLE = "reportable"
SYNONYMS = {"behavior": ("behaviour", "behaviorCodeIcdO3")}  # other names for a field's column

CONTEXT_TASK = "site"  # the hierarchy's rules and the first paper's cohorts are by its classes
DIAGNOSED_TASK = "histology"  # the first paper explains its errors
MAPPED_TASK = "site"  # the second paper maps it
PLACE_FIELDS = ("site", "subsite", "laterality")  # a metastasis does not show them
ORGAN_FIELD, SIDE_FIELD = "site", "laterality"  # these tell a patient's tumours apart

# The first that a name has decides: "histologic grade" is a grade.
_WORDS = {
    "grade": {"grade"},
    "laterality": {"laterality"},
    "behavior": {"behavior", "behaviour", "behav", "beh"},
    "subsite": {"subsite"},
    "histology": {"histology", "histologic", "histological", "histo", "hist"},
    "morphology": {"morphology", "morph"},
    "site": {"site", "topography", "topo"},
}
_RUN_TOGETHER = {
    **dict.fromkeys((REPORTABLE, "isreportable", "reportability"), REPORTABLE),
    "primarysite": "site",
    "histologictypeicdo3": "histology",
    "behaviorcodeicdo3": "behavior",
}


@lru_cache(maxsize=1024)
def field_named(task: str) -> str | None:
    """The field that a whole word of a task's name suggests. `morphology` is two fields in one."""
    words = set(" ".join(name_words(task)).replace("sub site", "subsite").split())
    found = [field for field, names in _WORDS.items() if words & names and "date" not in words]
    if found[:1] == ["behavior"] and {"histology", "morphology"} & set(found):
        return "morphology"
    return found[0] if found else _RUN_TOGETHER.get(name_key(task))


def prerequisites(tasks: Sequence[str]) -> dict[int, int]:
    """By position, the task that must be coded for another to be: a subsite needs its site."""
    part, whole = task_for("subsite", tasks), task_for("site", tasks)
    return {tasks.index(part): tasks.index(whole)} if part and whole else {}


def tasks_for(fields: Collection[str], tasks: Sequence[str]) -> list[int]:
    """The positions of the tasks whose names suggest one of these fields."""
    return [number for number, task in enumerate(tasks) if field_named(task) in fields]


def task_for(field: str, tasks: Iterable[str]) -> str | None:
    """The task that has a field's own name or, failing that, whose name suggests it."""
    tasks = list(tasks)
    return find_name(field, tasks) or next((t for t in tasks if field_named(t) == field), None)
