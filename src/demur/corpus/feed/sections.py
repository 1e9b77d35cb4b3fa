"""The sections of a pathology report, and the headings by which its text shows them."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby

from demur.corpus.feed.versions import Row
from demur.corpus.markup import plain_text

ADDENDUM, DIAGNOSIS, HISTORY = "ADDENDUM", "FINAL DIAGNOSIS", "CLINICAL HISTORY"
COMMENT, GROSS, SPECIMEN = "COMMENT", "GROSS DESCRIPTION", "SPECIMEN"
MICROSCOPIC = "MICROSCOPIC DESCRIPTION"
# Text that has no heading gets this one where it would pass for more of a preamble.
_FINDINGS, _PREAMBLES = "FINDINGS", (HISTORY, SPECIMEN, GROSS)

# For each heading, its LOINC codes and the names that laboratories give it.
_SECTIONS = {
    DIAGNOSIS: (
        "22637-3 34574-4",
        r"(?:(?:final|pathologic(?:al)?|pathology|microscopic|cytologic(?:al)?) )*"
        r"(?:diagnos[ie]s|dx)|conclusion|impression|interpretation",
    ),
    HISTORY: (
        "22636-5 55752-0",
        r"(?:(?:clinical|relevant|patient) )*(?:history|hx)|indications?"
        r"|(?:clinical|pre-?op(?:erative)?) (?:information|data|diagnos[ie]s|impression)",
    ),
    SPECIMEN: ("22633-2", r"(?:nature of )?specimen(?:s|\(s\))?(?: (?:received|submitted))?"),
    GROSS: ("22634-0", r"(?:gross|macroscopic)(?: (?:description|observation|pathology|exam\w*))?"),
    MICROSCOPIC: (
        "22635-7",
        r"microscop(?:ic|y)(?: (?:description|observation|pathology|exam\w*))?",
    ),
    COMMENT: ("22638-1", r"comments?"),
    ADDENDUM: ("35265-8 22639-9", r"addend(?:um|a)(?: report)?|supplement(?:al|ary) reports?"),
}
_BY_CODE = {code: heading for heading, (codes, _) in _SECTIONS.items() for code in codes.split()}
_BY_NAME = {heading: re.compile(names) for heading, (_, names) in _SECTIONS.items()}
_PREFIX = re.compile(r"^path(?:ology)? report[ .]+")
_ANY_NAME = "|".join(names for _, names in _SECTIONS.values())
_HEADING = re.compile(rf"[\s*#=-]*(?:{_ANY_NAME})[ *]*(?::|\n|$)", re.IGNORECASE)
_ADDENDUM = r"[\s*#=-]*(?:(?:comments?|note) *:\s*)?addend(?:um|a)\b(?! (?:to follow|will|pending))"
_ADDENDUM_START = re.compile(_ADDENDUM, re.IGNORECASE)
_ADDENDUM_HEADING = re.compile(rf"{_ADDENDUM}[^:\n]{{0,40}}(?::|\n|$)", re.IGNORECASE)
_WHOLE_TEXT_CODES = ("33746-9", "11529-5", "11526-1", "60567-5")
_WHOLE_TEXT = re.compile(
    r"\b(?:report|text|narrative)\b|^(?:(?:surgical )?path(?:ology)?|results?)$"
)


@lru_cache(maxsize=4096)
def heading_for(code: str, name: str) -> str:
    """Blank if it is no standard section."""
    bare = _PREFIX.sub("", (name or code).casefold().replace("_", " ")).strip(" :")
    named = (heading for heading, names in _BY_NAME.items() if names.fullmatch(bare))
    return _BY_CODE.get(code) or next(named, "")


@lru_cache(maxsize=4096)
def is_question(code: str, name: str) -> bool:
    """Whether an answer would lose its meaning without this name."""
    is_whole = code in _WHOLE_TEXT_CODES or _WHOLE_TEXT.search(name.casefold())
    return bool(name) and not is_whole and not heading_for(code, name)


def starts_addendum(text: str) -> bool:
    return bool(_ADDENDUM_START.match(text))


def with_heading(heading: str, text: str) -> str:
    has_one = _ADDENDUM_HEADING if heading == ADDENDUM else _HEADING
    if not heading or not text or has_one.match(text):
        return text
    return f"{heading}:\n{text}"


def report_text(rows: Sequence[Row]) -> str:
    """Rows of one section are joined first, since a document in markup may span them."""
    pieces, last = [], None
    for (heading, _, question, message), own in groupby(rows, _section):
        text = plain_text("\n".join([row.text for row in own])).strip()
        if question and not text.casefold().startswith(f"{question.casefold()}:"):
            text = f"{question}: {text}"
        if last != (heading, message):
            ends_preamble = last is not None and last[0] in _PREAMBLES and not heading
            text = with_heading(_FINDINGS if ends_preamble else heading, text)
        pieces.append(text)
        last = heading, message
    return "\n".join(pieces).strip()


def _section(row: Row) -> tuple[str, str, str, int]:
    """Addenda of different messages are different sections."""
    if row.is_addendum:
        return ADDENDUM, row.code, row.question, row.message
    return row.heading, row.code, row.question, -1
