"""A whole column of labels, read as codes.

A column is a registry field only if its name says so and most of its values are that field's
codes. Neither is enough alone: `pay_grade` is no tumour's, and 81403 is also a postcode.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import combinations

from demur.base.names import find_name, name_key
from demur.oncology.codes import Code, code_key, parse_code
from demur.oncology.fields import CONTEXT_TASK, REPORTABLE, field_named, tasks_for

_ICD_O = ("site", "subsite", "histology", "morphology")
_BLANKS = ("nan", "null")  # an exporter's, though in other columns they may be words
_SIDES = {"left", "right", "bilateral", "l", "r", "lt", "rt", "lul", "lll", "rul", "rml", "rll"}
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_DATE = re.compile(
    rf"\d{{4}}-\d\d-\d\d|\d\d?[-/.]\d\d?[-/.]\d{{2,4}}"
    rf"|(\d\d?[- ])?{_MONTH}[- ]\d{{2,4}}|\d\d?[- ]{_MONTH}",
    re.IGNORECASE,
)


def field_of(task: str, counts: Mapping[str, int], known: Collection[str] = ()) -> str | None:
    """The field that a column with these label counts holds. `known` are a model's classes."""
    field = field_named(task)

    def fits(labels: Mapping[str, int]) -> bool:
        filled = {label: n for label, n in labels.items() if label.casefold() not in ("", *_BLANKS)}
        codes = sum(count for label, count in filled.items() if parse_code(field, label))
        return 2 * codes > sum(filled.values())

    if not field or not (fits(dict.fromkeys(known, 1)) or fits(counts)):
        return None
    # Only a column called `histology` gives its behaviors to a task of their own.
    if field == "histology" and name_key(task) != field:
        codes = filter(None, (parse_code(field, label) for label in known or counts))
        return "morphology" if len({code.suffix[:1] for code in codes} - {""}) > 1 else field
    return field


def context_task(classes: Mapping[str, Collection[str]]) -> str:
    """Which of a model's tasks is the site, such as `Site` or `Primary Site`; else that word."""
    holding = (task for task, own in classes.items() if field_of(task, {}, own) == CONTEXT_TASK)
    return find_name(CONTEXT_TASK, classes) or next(holding, CONTEXT_TASK)


def has_registry_fields(classes: Mapping[str, Collection[str]]) -> bool:
    """Whether a model codes tumours. One task called `site` may be about anything."""
    named = {field_named(task) for task in classes} - {None, REPORTABLE}
    coded = any(field_of(task, {}, own) in _ICD_O for task, own in classes.items())
    return coded or "histology" in named or (len(named) > 1 and "laterality" in named)


def dismissal_class(classes: Mapping[str, Sequence[str]]) -> tuple[int, int] | None:
    """The positions of the task `reportable` and of its class "no", if it has "yes" too."""
    for number in tasks_for([REPORTABLE], list(classes)):
        task, own = list(classes.items())[number]
        keys = [code_key(task, name) for name in own]
        if {"0", "1"} <= set(keys):
            return number, keys.index("0")
    return None


def read_codes(field: str | None, labels: Collection[str]) -> dict[str, Code]:
    """The labels that are codes. Where one code's titles disagree, each title is a class."""
    codes = {label: code for label in labels if (code := parse_code(field, label))}
    titles = defaultdict(set)
    for code in codes.values():
        titles[code.key].add(code.title)
    disputed = {
        key
        for key, own in titles.items()
        if not all(_titles_agree(key, *pair) for pair in combinations(own, 2))
    }
    return {
        label: code for label, code in codes.items() if not (code.key in disputed and code.title)
    }


def is_missing_code(task: str, field: str | None, label: str) -> bool:
    """Whether a label says nothing of its field, as a bare `C34` says nothing of the subsite."""
    code = parse_code(field, label) if field == "subsite" else None
    is_blank = label.casefold() in _BLANKS and field_named(task) is not None
    return is_blank or (code is not None and len(code.key) == len("C34"))


def is_lost_code(task: str, label: str) -> bool:
    """Whether a spreadsheet has turned a code into a date from which it can't be recovered."""
    field = field_named(task)
    spoilable = field in ("histology", "morphology", "grade")  # 8140/3, 2-3 and 2/3 look like dates
    return spoilable and bool(_DATE.fullmatch(label)) and not parse_code(field, label)


def malformed(counts: Mapping[str, int], task: str) -> set[str]:
    """In a column of ICD-O codes, the classes that are not one."""
    field = field_of(task, counts)
    return {name for name in counts if not parse_code(field, name)} if field in _ICD_O else set()


def bare_code(task: str, label: str) -> str | None:
    """A label's code without any words that were typed beside it; None if it is not a code."""
    code = parse_code(field_named(task), label)
    if code is None or not code.title:
        return code and code.spelling
    return f"{code.key}/{code.suffix}" if code.suffix else code.key


def _titles_agree(key: str, first: frozenset[str], second: frozenset[str]) -> bool:
    """ICD-O's names for a full code share a word. A short code, such as C10, may be anyone's."""
    nested = first <= second or second <= first
    alike = bool(first & second) and not (first ^ second) & _SIDES
    return nested or (alike and len(key) > len("C10"))
