"""The fields of a cancer registry, and the part that each plays in the two papers."""

import re

FIELDS = ("site", "subsite", "histology", "laterality", "behavior", "grade")
SYNONYMS = {"behavior": ("behaviour", "behaviorCodeIcdO3")}  # other names for a field's column

CONTEXT_TASK = "site"  # the hierarchy's rules and the first paper's cohorts are by its classes
DIAGNOSED_TASK = "histology"  # the first paper explains its errors
MAPPED_TASK = "site"  # the second paper maps it

_KINDS = {
    "subsite": r"sub[ _-]?site",
    "topography": r"site|topo",
    "histology": r"histo(?!r)|hist\b",
    "morphology": r"morph",
    "laterality": r"laterality",
    "behavior": r"behaviou?r",
    "grade": r"grade",
}


def kind_of(task: str) -> str | None:
    """The kind of code that a task's name suggests."""
    return next((kind for kind, name in _KINDS.items() if re.search(name, task, re.I)), None)
