"""What each character is to the tokeniser, and the form that it takes in a word."""

import unicodedata
from functools import cache

import numpy as np

GAP, LETTER, DIGIT, ALONE, POINT, HYPHEN, SILENT = range(7)
_PUNCTUATION = {".": POINT, ",": POINT, "%": ALONE} | dict.fromkeys("-\u2010\u2011\u2013", HYPHEN)
_CATEGORIES = {"L": LETTER, "M": LETTER, "N": DIGIT, "S": ALONE}
# Thai and Lao, Myanmar, Khmer, kana and ideographs, compatibility ideographs.
_UNSPACED = ((0xE00, 0xF00), (0x1000, 0x10A0), (0x1780, 0x1800), (0x3040, 0xA000), (0xF900, 0xFB00))
# Flags for what comes between a token and the one before, and for its first letter's case.
COMMA, SEMICOLON, COLON, STOP, LINE, BLANK_LINE, DASH, QUERY, UPPER, LOWER = (
    2 ** np.arange(10)
).tolist()
_MARKS = {
    **dict.fromkeys(",()[]", COMMA),
    **dict.fromkeys("-*\u2010\u2011\u2013\u2014\u2022", DASH),
    **dict.fromkeys(".!", STOP),
    **dict.fromkeys("\n\f", LINE),
    **{";": SEMICOLON, ":": COLON, "?": QUERY},
}
PLANES = 0x20000  # nearly all that lies beyond is ideographs
BITS = 21  # of a code point
Alphabet = tuple[np.ndarray, np.ndarray, np.ndarray]


def spell(token: str) -> str:
    """The word that a token's characters stand for."""
    if token.isascii():
        return token.lower().replace(",", ".")
    return unicodedata.normalize("NFC", "".join(map(_fold, token)))


def _kind(char: str) -> int:
    category = unicodedata.category(char)
    if category == "Cf" and char != "\u200b":  # soft hyphens and joiners are not seen in print
        return SILENT
    return _PUNCTUATION.get(char, _CATEGORIES.get(category[0], GAP))


def _fold(char: str) -> str:
    kind = _kind(char)
    if kind in (POINT, HYPHEN, SILENT):
        return {POINT: ".", HYPHEN: "-", SILENT: ""}[kind]
    plain = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", char).casefold())
    return plain if len(plain) <= 3 and (kind == LETTER or len(plain) == 1) else char


@cache
def alphabet(size: int) -> Alphabet:
    """The kind, the folded form and the mark of the first `size` code points.

    A form packs up to three code points, so that an accent hashes the same however it is stored.
    """
    kinds = np.zeros(size, np.uint8)
    folded = np.arange(size, dtype=np.uint64)
    marks = np.zeros(size, np.uint16)
    for low, high in _UNSPACED:
        kinds[low:high] = ALONE
    for code in np.flatnonzero(kinds == GAP).tolist():
        if (char := chr(code)).isprintable() or unicodedata.category(char) == "Cf":
            kinds[code] = _kind(char)
            folded[code] = sum(ord(part) << BITS * i for i, part in enumerate(_fold(char)))
            marks[code] = UPPER * char.isupper() | LOWER * char.islower()
    for char, mark in _MARKS.items():
        marks[ord(char) : ord(char) + 1] = mark
    return kinds, folded, marks
