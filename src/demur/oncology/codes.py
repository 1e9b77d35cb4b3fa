"""The spellings of registry codes, and which of them are one class.

A task is taken for a registry field by its name, and then only those of its labels that have the
field's form are read as codes. Values alone can't tell: 81403 is also a postcode.
"""

import re
import unicodedata
from collections.abc import Mapping

from demur.oncology.fields import kind_of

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
    form = (forms | dict.fromkeys(("histology", "morphology"), morphology)).get(kind_of(task) or "")
    invalid = {name for name in counts if not (form and form(name))}
    return invalid if 2 * sum(counts[name] for name in invalid) < sum(counts.values()) else set()


def code_key(task: str, label: str) -> str:
    """A label's canonical form: `C341`, `8140`, `2` for left; for other words, their lower case."""
    kind = kind_of(task)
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


def mention(task: str, label: str) -> str:
    """A regular expression for a label as a text would give it away."""
    kind, key = kind_of(task), code_key(task, label)
    if kind in ("subsite", "topography") and topography(key):
        return rf"\b{key[:3]}\.?{key[3:]}\b" if key[3:] else rf"\b{key}\d?\b"
    if kind in ("histology", "morphology") and morphology(key):
        return rf"\bM?{key[:4]}\d?\b"
    literal = "".join(rf"\x{{{ord(character):x}}}" for character in label)
    return rf"(^|\W){literal}(\W|$)"


def qualifier(task: str, label: str) -> str | None:
    """What a label says beyond its class: the behavior in the histology `8500/3`."""
    code = morphology(label) if kind_of(task) == "histology" else None
    return behavior_of(code) if code else None


def is_missing_code(task: str, label: str) -> bool:
    """Whether a label says nothing in this field, as a bare `C34` says nothing of the subsite."""
    if label.casefold() in ("nan", "null"):  # an exporter's blank, though elsewhere a word
        return kind_of(task) is not None
    code = topography(label)
    return code is not None and code["part"] is None and kind_of(task) == "subsite"
