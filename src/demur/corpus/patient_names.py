"""Masks a patient's name in the patient's own report."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

MASK = "[NAME]"

_WORD = re.compile(r"[^\W_]+")
_APOSTROPHES = "'\u2019`"
_PREFIX = re.compile(rf"\b[^\W\d_][{_APOSTROPHES}]$")  # the O' of O'Brien
_POSSESSIVE = re.compile(rf"[{_APOSTROPHES}]s\b")
_GAP = r"[^\S\n]"
_BETWEEN_PARTS = re.compile(rf"(?:[-^_]|,{_GAP}*|{_GAP}+)(?:[^\W\d_]\.?{_GAP}+)?")  # and an initial
_TITLE = re.compile(r"\b(?:mrs?|ms|mx|miss|dr)\.?[ \xa0]+$")
_LABEL = re.compile(r"\b(?:name|patient|pt) *: *$")
_PROSE = re.compile(r"[ -]+[^\W\d_]+\b(?! *[:#])")  # a further word that is not the next label
_SPELT_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ß": "ss", "ø": "oe", "å": "aa"})
_STROKED = {"ø": "o", "ł": "l", "đ": "d", "\u0131": "i"}


class _Mention(NamedTuple):
    start: int
    end: int
    word: str


class _Folding(dict[int, str]):
    """For `str.translate`: one bare small letter for each letter, so that positions hold."""

    def __missing__(self, code: int) -> str:
        letter = unicodedata.normalize("NFD", chr(code).lower())[0]
        self[code] = _STROKED.get(letter, letter) if code < 0x2000 else chr(code)
        return self[code]


_FOLDING = _Folding()


def mask_names(text: str, names: Iterable[str]) -> str:
    """Mask each word of the names. One that has a meaning too is masked only as part of a name."""
    words = {word for name in names for word in _spellings(name)}
    if not words:
        return text
    composed = unicodedata.normalize("NFC", text)
    folded = _fold(composed)
    mentions = sorted(each for word in words if word in folded for each in _find(word, folded))
    if not mentions:
        return text
    pieces, done = [], 0
    for run in _runs(mentions, composed):
        for start, end, word in run:
            if len(run) == 1 and word in _meaningful() and not _follows_title(run[0], folded):
                continue
            prefix = _PREFIX.search(folded, max(done, start - 2), start)
            possessive = _POSSESSIVE.match(folded, end)
            pieces += [composed[done : prefix.start() if prefix else start], MASK]
            done = possessive.end() if possessive else end
    return "".join([*pieces, composed[done:]])


def _spellings(name: str) -> list[str]:
    """Its words, and as they are typed without accents, hyphens or apostrophes."""
    forms = [name.lower()]
    if not name.isascii():
        composed = unicodedata.normalize("NFC", forms[0])
        forms = [_fold(composed), _fold(composed.translate(_SPELT_OUT))]
    words = []
    for piece in " ".join(forms).split():
        parts = [piece] if piece.isalpha() else _WORD.findall(piece)
        words += [*parts, "".join(parts)]
    return [word for word in words if len(word) > 1 and not word.isdigit()]


def _fold(text: str) -> str:
    return text.lower() if text.isascii() else text.translate(_FOLDING)


def _find(word: str, folded: str) -> Iterator[_Mention]:
    """Whole words. A pattern compiled for each patient would take many times as long."""
    start = folded.find(word)
    while start >= 0:
        end = start + len(word)
        if not folded[start - 1 : start].isalnum() and not folded[end : end + 1].isalpha():
            yield _Mention(start, end, word)
        start = folded.find(word, end)


def _runs(mentions: list[_Mention], text: str) -> list[list[_Mention]]:
    """Neighbours that form one name. It ends where a word recurs: "Small, Orla Small cell"."""
    runs: list[list[_Mention]] = []
    for mention in mentions:
        run = runs[-1] if runs else []
        is_new = all(mention.word != other.word for other in run)
        if run and is_new and _are_one_name(run[-1], mention, text):
            run.append(mention)
        else:
            runs.append([mention])
    return runs


def _are_one_name(first: _Mention, second: _Mention, text: str) -> bool:
    same_case = text[first.start].isupper() == text[second.start].isupper()
    adjacent = _BETWEEN_PARTS.fullmatch(text, first.end, second.start)
    return same_case and bool(adjacent)


def _follows_title(mention: _Mention, folded: str) -> bool:
    before = max(0, mention.start - 20), mention.start
    is_value = _LABEL.search(folded, *before) and not _PROSE.match(folded, mention.end)
    return bool(is_value or _TITLE.search(folded, *before))


@cache
def _meaningful() -> frozenset[str]:
    lines = Path(__file__).with_name("patient_names.txt").read_text(encoding="utf-8").splitlines()
    return frozenset(word for line in lines for word in line.partition("#")[0].split())
