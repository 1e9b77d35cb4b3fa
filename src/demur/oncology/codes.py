"""The spellings of registry codes, and which of them are one class.

A task is taken for a registry field by its name, and then only those of its labels that have the
field's form are read as codes. Values alone can't tell: 81403 is also a postcode.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from demur.base.errors import InputError
from demur.corpus import limits
from demur.corpus.table import as_text

FIELDS = ("site", "subsite", "histology", "laterality", "behavior", "grade")

_TITLE = r"(?:\s*[-\u2013:,(]\s*[^\d\s].*|\s+[^\W\d].*)?"  # as in "C50.4-Upper-outer quadrant"
_TOPOGRAPHY = re.compile(rf"(?P<code>C(?P<site>\d\d)(?:\.?(?P<part>\d))?)\.?{_TITLE}", re.I | re.S)
_MORPHOLOGY = re.compile(
    rf"(?:M[- ]?)?(?P<histology>[89]\d{{3}})(?:(?P<mark> ?[-/] ?|\.?)(?P<behavior>[012369]))?"
    rf"(?:\.0+)?{_TITLE}",
    re.I | re.S,
)
_DIGIT = re.compile(rf"/?(\d)(?:\.0+)?{_TITLE}", re.S)
_THOUSANDS = re.compile(r"[89]\d?[,.'\s]\d{3}")
_EXPONENT = re.compile(r"[89]\.\d+[eE]\+?0*[34]")
_FLOAT = re.compile(r"(\d+)\.0+")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NULL!|NUM!)")

_KINDS = {
    "subsite": r"sub[ _-]?site",
    "topography": r"site|topo",
    "histology": r"histo(?!r)|hist\b",
    "morphology": r"morph",
    "laterality": r"laterality",
    "behavior": r"behaviou?r",
    "grade": r"grade",
}
_DIGIT_WORDS = {
    "laterality": {
        "not paired": "0",
        "right": "1",
        "r": "1",
        "rt": "1",
        "left": "2",
        "l": "2",
        "lt": "2",
        "bilateral": "4",
        "midline": "5",
        "unknown": "9",
        "unk": "9",
    },
    "behavior": {"benign": "0", "borderline": "1", "in situ": "2", "malignant": "3"},
    "grade": {},
}


def topography(label: str) -> re.Match[str] | None:
    """The groups `code` as typed, `site` (two digits) and `part` (the third, if any)."""
    return _TOPOGRAPHY.fullmatch(label)


def morphology(label: str) -> re.Match[str] | None:
    """The groups `histology`, `mark` and `behavior`, even if formatted as a quantity."""
    if _THOUSANDS.fullmatch(label):
        label = re.sub(r"\D", "", label)
    elif _EXPONENT.fullmatch(label):
        label = f"{float(label):g}"
    return _MORPHOLOGY.fullmatch(label)


def malformed(counts: Mapping[str, int], task: str) -> set[str]:
    """The classes that lack the field's form. None do where most labels are words, not codes."""
    forms = {"subsite": topography, "topography": topography}
    form = (forms | dict.fromkeys(("histology", "morphology"), morphology)).get(_kind(task) or "")
    strays = {name for name in counts if not (form and form(name))}
    return strays if 2 * sum(counts[name] for name in strays) < sum(counts.values()) else set()


def code_key(task: str, label: str) -> str:
    """A label's canonical form: `C341`, `8140`, `2` for left; for other words, their lower case."""
    kind = _kind(task)
    label = " ".join(unicodedata.normalize("NFKC", label).split())
    if kind in ("subsite", "topography") and (code := topography(label)):
        return f"C{code['site']}{code['part'] or ''}"
    if kind in ("histology", "morphology") and (code := morphology(label)):
        behavior = behavior_of(code) if kind == "morphology" else None
        return f"{code['histology']}/{behavior}" if behavior else code["histology"]
    if kind in _DIGIT_WORDS:
        digit = _DIGIT.fullmatch(label)
        return digit[1] if digit else _DIGIT_WORDS[kind].get(label.casefold(), label.casefold())
    return label.casefold()


def behavior_of(code: re.Match[str], dotted: bool = False) -> str | None:
    """The digit after the histology. `8140.0` is a float, unless its column also has `8140.3`."""
    is_float = code["mark"] == "." and code["behavior"] == "0" and not dotted
    return None if is_float else code["behavior"]


def unify(labels: pd.Series, task: str, known: Sequence[str] = ()) -> pd.Series:
    """Labels of any type as strings and nulls, with one spelling for each class."""
    try:
        positions, distinct = pd.factorize(labels)
    except TypeError:
        raise InputError(f"The task '{task}' must have one label a report, not lists.") from None
    _check_count(len(distinct), task, 10 * limits.CLASSES)
    spelled = [(as_text(value) or "").strip() for value in distinct.tolist()]
    counts: Counter[str] = Counter()
    for label, count in zip(spelled, np.bincount(positions[positions >= 0]), strict=True):
        counts[label] += int(count)
    chosen = spellings(counts, task, known)
    classes = pa.array([chosen[label] for label in spelled], pa.large_string())
    column = classes.take(pa.array(positions, mask=positions < 0)).to_pandas()
    return column.set_axis(labels.index).rename(labels.name)


def spellings(
    counts: Mapping[str, int], task: str, known: Sequence[str] = ()
) -> dict[str, str | None]:
    """For each label of a column, its class's spelling; None where it is no label at all."""
    if any(len(label) > limits.LABEL_CHARACTERS for label in counts):
        raise InputError(
            f"The task '{task}' has a label over the limit of {limits.LABEL_CHARACTERS} "
            "characters, so it looks like free text."
        )
    commonest_first = sorted(counts, key=lambda label: (-counts[label], len(label), label))
    keys = _keys([label for label in commonest_first if not _is_missing(task, label)], task)
    _check_count(len(set(keys.values())), task, limits.CLASSES)
    # A histology must not be spelt 8500/3 if some of its reports are 8500/2.
    behaviors = {label: _stated_behavior(task, label) for label in (*known, *keys)}
    mixed = len(set(behaviors.values()) - {None}) > 1
    chosen = {key: label for label, key in reversed(_keys(known, task).items())}
    for label, key in keys.items():
        chosen.setdefault(key, key if mixed and behaviors[label] else label)

    def spelt(label: str) -> str:
        key = keys[label]
        ours, theirs = behaviors[label], behaviors.get(chosen[key])
        return f"{key}/{ours}" if ours and theirs and ours != theirs else chosen[key]

    exact = set(known)
    return {
        label: label if label in exact else spelt(label) if label in keys else None
        for label in counts
    }


def mention(task: str, label: str) -> str:
    """A regular expression for a label as a text would give it away."""
    kind, key = _kind(task), code_key(task, label)
    if kind in ("subsite", "topography") and topography(key):
        return rf"\b{key[:3]}\.?{key[3:]}\b" if key[3:] else rf"\b{key}\d?\b"
    if kind in ("histology", "morphology") and morphology(key):
        return rf"\bM?{key[:4]}\d?\b"
    literal = "".join(rf"\x{{{ord(character):x}}}" for character in label)
    return rf"(^|\W){literal}(\W|$)"


def _kind(task: str) -> str | None:
    return next((kind for kind, name in _KINDS.items() if re.search(name, task, re.I)), None)


def _stated_behavior(task: str, label: str) -> str | None:
    code = morphology(label) if _kind(task) == "histology" else None
    return behavior_of(code) if code else None


def _keys(labels: Iterable[str], task: str) -> dict[str, str]:
    keys = {label: code_key(task, label) for label in labels}
    if all(map(_FLOAT.fullmatch, keys.values())):  # whole numbers that passed through floats
        return {label: key.partition(".")[0] for label, key in keys.items()}
    return keys


def _is_missing(task: str, label: str) -> bool:
    if not label or _SPREADSHEET_ERROR.fullmatch(label):
        return True
    if label.casefold() in ("nan", "null"):  # an exporter's blank, though elsewhere a word
        return _kind(task) is not None
    code = topography(label)
    return code is not None and code["part"] is None and _kind(task) == "subsite"


def _check_count(count: int, task: str, most: int) -> None:
    if count > most:
        raise InputError(
            f"The task '{task}' has more than the limit of {limits.CLASSES:,} classes, "
            "so it looks like free text or ids."
        )
