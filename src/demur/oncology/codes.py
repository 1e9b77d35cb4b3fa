"""One label, read as a code of a registry field."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from demur.oncology.fields import field_named

# As in "C50.4-Upper-outer quadrant". Words that hedge or add to the code are not a title.
_LINK = r"(?:and|or|to|with|plus|not?|negative|uncertain)\b"  # these may come later in a title
_HEDGE = (
    r".*\b(?:vs|versus|possibl\w+|probabl\w+|(?:un)?likely|favou?r\w*|susp[ei]c\w+|ruled?|r/o"
    r"|exclud\w+|pending|unconfirmed)\b"
)
_TITLE = rf"(?:(?:\s*[-\u2013:,(]\s*|\s+)(?!{_LINK}|{_HEDGE})(?P<title>[^\W\d][^?]*))?"
_TOPOGRAPHY = re.compile(
    rf"(?!.+\bC\d\d)(?P<code>C(?P<site>\d\d)(?:\.?(?P<part>\d))?)\.?{_TITLE}", re.I | re.S
)
_MORPHOLOGY = re.compile(
    r"(?!.{4,}(?<!\d)[89]\d{3})"  # no second code follows
    r"(?:M[- ]?)?(?P<histology>[89]\d{3})"  # 8140, M-8140
    r"(?:(?P<mark> ?[-/] ?|\.?)(?P<behavior>[012369])(?P<grade>[1-9])?)?"  # 8140/3, 81403, 8140/32
    rf"(?:\.0+)?{_TITLE}",  # 81403.0, 8140/3 Adenocarcinoma
    re.I | re.S,
)
_DIGIT = re.compile(r"[/0]?(?P<digit>\d)(?:\.0+)?(?:[\s\-\u2013:,(=]+(?P<title>[^\W\d].*))?", re.S)

# What spreadsheets make of a morphology: a quantity, or the first day of a month in the year 8140.
_THOUSANDS = re.compile(r"[89]\d?[,.'\s]\d{3}")
_EXPONENT = re.compile(r"[89]\.\d+[eE]\+?0*[34]")
_AS_DATES = [
    re.compile(r"(?P<year>[89]\d{3})[-/]0?(?P<month>[12369])[-/]0?1(?:[ T]00:00(?::00)?)?"),
    re.compile(r"0?1[-/.]0?(?P<month>[12369])[-/.](?P<year>[89]\d{3})"),
    re.compile(r"0?(?P<month>[12369])[-/]0?1[-/](?P<year>[89]\d{3})"),
]

# The meanings of the one-digit codes: plain words, and the wording of NAACCR and SEER.
_MEANINGS = {
    "laterality": {
        "0": r"not (a )?paired( site| organ)?|unpaired",
        "1": r"(right|r|rt)( origin of primary)?",
        "2": r"(left|l|lt)( origin of primary)?",
        "3": r"(only )?one side( involved)?( (right or left origin|side) unspecified)?",
        "4": r"bilateral( single primary| involvement.*)?",
        "5": r"(paired site )?midline( tumou?r)?",
        "9": r"unknown|unk|paired site (but )?no information concerning laterality.*",
    },
    "behavior": {
        "0": r"benign",
        "1": r"borderline( malignancy)?|uncertain whether benign or malignant",
        "2": r"(carcinoma )?in ?situ",
        "3": r"malignant( primary site)?( invasive)?",
        "6": r"malignant metastatic site",
    },
    "reportable": {
        "0": r"no?|f(alse)?|(not|non) ?reportable|nr",
        "1": r"y(es)?|t(rue)?|reportable",
    },
    "grade": {
        digit: rf"((grade ({digit}|{roman})|g{digit}|{words})( |$))+"
        for digit, roman, words in (
            ("1", "i", "well differentiated"),
            ("2", "ii", "moderately (well )?differentiated"),
            ("3", "iii", "poorly differentiated"),
            ("4", "iv", "undifferentiated|anaplastic"),
            ("9", "ix", "unknown|not determined|cannot be assessed"),
        )
    },
}


class Code(NamedTuple):
    key: str  # the canonical form: `C341`, `8140`, `2` for left
    spelling: str  # as it was typed, or as it was before a spreadsheet altered it
    suffix: str = ""  # the behavior and grade that a histology also states: `32` in `8140/32`
    title: frozenset[str] = frozenset()  # the words after an ICD-O code


@lru_cache(maxsize=20_000)
def parse_code(field: str | None, label: str) -> Code | None:
    """None unless the label is exactly one code of the field."""
    text = " ".join(unicodedata.normalize("NFKC", label).split())
    if field in ("site", "subsite") and (code := topography(text)):
        return Code(f"C{code['site']}{code['part'] or ''}", label, title=_title(code))
    if field in ("histology", "morphology") and (code := morphology(text)):
        spelling = label if code.string == text else code.string
        suffix = (behavior_of(code) or "") + (code["grade"] or "")
        if field == "morphology" and suffix:
            return Code(f"{code['histology']}/{suffix}", spelling, title=_title(code))
        return Code(code["histology"], spelling, suffix, _title(code))
    if field in _MEANINGS and (digit := _digit(field, text)):
        return Code(digit, label)
    return None


def code_key(task: str, label: str) -> str:
    """The canonical form of one label. For one that is not a code, its `word_key`."""
    code = parse_code(field_named(task), label)
    return code.key if code else word_key(label)


def word_key(label: str) -> str:
    return " ".join(unicodedata.normalize("NFC", label).casefold().split())


def topography(label: str) -> re.Match[str] | None:
    """The groups `code` as typed, `site` (two digits) and `part` (the third, if any)."""
    return _TOPOGRAPHY.fullmatch(label)


def morphology(label: str) -> re.Match[str] | None:
    """The groups `histology`, `mark`, `behavior` and `grade`."""
    if _THOUSANDS.fullmatch(label):
        label = re.sub(r"\D", "", label)
    elif _EXPONENT.fullmatch(label):
        label = f"{float(label):g}"
    elif date := next(filter(None, (form.fullmatch(label) for form in _AS_DATES)), None):
        label = f"{date['year']}/{date['month']}"
    return _MORPHOLOGY.fullmatch(label)


def behavior_of(code: re.Match[str], dotted: bool = False) -> str | None:
    """The digit after the histology. `8140.0` is a float, unless its column also has `8140.3`."""
    return None if may_be_float(code) and not dotted else code["behavior"]


def may_be_float(code: re.Match[str]) -> bool:
    return code["mark"] == "." and code["behavior"] == "0"


def mention(task: str, label: str) -> str:
    """A regular expression that finds a label in a text."""
    field = field_named(task)
    if (code := parse_code(field, label)) and field in ("site", "subsite"):
        site, part = code.key[:3], code.key[3:]
        return rf"\b{site}\.?{part}\b" if part else rf"\b{site}\d?\b"
    if code and field in ("histology", "morphology"):
        return rf"\bM?{code.key[:4]}\d?\b"
    literal = "".join(rf"\x{{{ord(character):x}}}" for character in label)
    return rf"(^|\W){literal}(\W|$)"


def _digit(field: str, text: str) -> str | None:
    """Words beside a digit must be its meaning: `2 - Left` is 2, but `2 to 3` and `3 A` are not."""
    numbered = _DIGIT.fullmatch(text)
    if numbered and not numbered["title"]:
        return numbered["digit"]
    if not numbered and field == "grade":  # grading systems differ in what their words mean
        return None
    words = " ".join(re.findall(r"[\w?]+", (numbered["title"] if numbered else text).casefold()))
    meant = (digit for digit, meaning in _MEANINGS[field].items() if re.fullmatch(meaning, words))
    return next((digit for digit in meant if not numbered or digit == numbered["digit"]), None)


def _title(code: re.Match[str]) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", (code["title"] or "").casefold())) - {"nos"}
