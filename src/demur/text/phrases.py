"""Finds listed phrases in tokenised texts, and says where each stands in its sentence."""

from collections.abc import Sequence
from typing import NamedTuple

import numba
import numpy as np

from demur.base.kernels import kernel, subroutine
from demur.base.threads import split_for_threads
from demur.text.alphabet import (
    BLANK_LINE,
    COLON,
    COMMA,
    DASH,
    LINE,
    LOWER,
    QUERY,
    SEMICOLON,
    STOP,
    UPPER,
)
from demur.text.tokeniser import TokenisedTexts, as_texts, tokenise

# A sentence has clauses, which colons and dashes divide: "Liver, biopsy: no tumour" has two.
MATCH = np.dtype(
    [
        ("role", np.int64),  # the phrase's flags
        ("phrase", np.int32),
        ("start", np.int32),  # in its text's tokens
        ("end", np.int32),
        ("sentence", np.int32),
        ("clause", np.int32),
        ("gap", np.int32),  # words since the match before, other than connectives
        ("comma", np.bool_),  # one, or a bracket, has come since that match
        ("first", np.bool_),  # in its clause
        ("early", np.bool_),  # among its clause's first words, or in one that follows a label
        ("last", np.bool_),
        ("label", np.bool_),  # its clause ends in a colon or a dash
        ("capital", np.bool_),
        ("queried", np.bool_),  # a question mark stands beside it
    ],
    align=True,
)
EARLY = 4  # tokens
_ENTRY = np.dtype([("role", "i8"), ("number", "i4"), ("joins", "?")], align=True)
_EMPTY, _PREFIX = -2, -1  # in the table, in place of a phrase's number
_MIX = 0x9E3779B97F4A7C15
_NONE, _CLAUSE, _SENTENCE = range(3)
_PUNCTUATION = UPPER - 1
_NEVER_WITHIN = COMMA | SEMICOLON | COLON | BLANK_LINE  # scans put a full stop at each line's end


class Matches(NamedTuple):
    """Text i has `found[starts[i]:ends[i]]`, in order."""

    found: np.ndarray
    starts: np.ndarray
    ends: np.ndarray


class PhraseFinder:
    """Takes the longest phrase at each place, from left to right. Of equal ones, the last counts.

    No sentence ends after one of the `connectives`, such as "of", whatever the layout suggests.
    """

    def __init__(
        self, phrases: Sequence[str], roles: np.ndarray, connectives: Sequence[str]
    ) -> None:
        listed, joining = tokenise(as_texts([*connectives, *phrases])), len(connectives)
        self._table = _hash_table(listed.keys, listed.offsets)
        last_words = listed.keys[listed.offsets[1:] - 1]
        self._entries = np.zeros(len(listed), _ENTRY)
        self._entries["number"] = np.arange(len(listed)) - joining  # negative for a connective
        self._entries["role"][joining:] = roles
        self._entries["joins"] = np.isin(last_words, last_words[:joining])

    def find(self, texts: TokenisedTexts) -> Matches:
        found = np.empty(len(texts.keys), MATCH)  # most of it is never touched
        arrays = texts.keys, texts.marks, texts.offsets, split_for_threads(texts.offsets)
        return Matches(found, *_find_all(*arrays, *self._table, self._entries, found))


@subroutine
def _extended(key: np.uint64, word: np.uint64) -> np.uint64:
    return (key ^ word) * np.uint64(_MIX)


@subroutine
def _slot(key: np.uint64, keys: np.ndarray, values: np.ndarray) -> np.uint64:
    """Where the key is in an open-addressed table, or else where it would go."""
    mask = np.uint64(len(keys) - 1)
    slot = key >> np.uint64(32) & mask
    while values[slot] != _EMPTY and keys[slot] != key:
        slot = slot + np.uint64(1) & mask
    return slot


@kernel()
def _hash_table(words: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each phrase, and each beginning of one."""
    size = 2 << int(np.log2(len(words) + 1) + 1)
    keys, values = np.zeros(size, np.uint64), np.full(size, _EMPTY, np.int32)
    for phrase in range(len(offsets) - 1):
        key = np.uint64(0)
        for at in range(offsets[phrase], offsets[phrase + 1]):
            key = _extended(key, words[at])
            slot = _slot(key, keys, values)
            whole = at + 1 == offsets[phrase + 1]
            keys[slot], values[slot] = key, phrase if whole else max(values[slot], _PREFIX)
    return keys, values


@subroutine
def _full_stop(marks: np.ndarray, at: int) -> bool:
    """Whether a sentence plainly ends before a token: a capital follows a word in lower case."""
    return marks[at] & (STOP | UPPER) == STOP | UPPER and marks[at - 1] & LOWER > 0


@subroutine
def _longest(
    words: np.ndarray, marks: np.ndarray, start: int, keys: np.ndarray, values: np.ndarray
) -> tuple[int, int]:
    """The phrase that starts at a token, or -1, and where it ends."""
    phrase, end, key = -1, start + 1, np.uint64(0)
    for at in range(start, len(words)):
        key = _extended(key, words[at])
        value = values[_slot(key, keys, values)]
        if value == _EMPTY or (at > start and (marks[at] & _NEVER_WITHIN or _full_stop(marks, at))):
            break
        if value != _PREFIX:
            phrase, end = value, at + 1
    return phrase, end


@subroutine
def _boundary(mark: int, joined: bool, cased: bool) -> int:
    """What ends before a token. A wrapped line ends nothing."""
    if mark & (BLANK_LINE | SEMICOLON) and not mark & COLON:
        return _SENTENCE
    if mark & COLON or (mark & DASH and not mark & (LINE | STOP)):
        return _CLAUSE
    if mark & DASH or (mark & LINE and mark & STOP):
        return _SENTENCE
    wrapped = joined or (mark & COMMA and not mark & STOP) or (cased and mark & LOWER)
    return _SENTENCE if mark & (LINE | STOP) and not wrapped else _NONE


@subroutine
def _find(
    words: np.ndarray,
    marks: np.ndarray,
    keys: np.ndarray,
    values: np.ndarray,
    entries: np.ndarray,
    found: np.ndarray,
) -> int:
    """Write one text's matches to the start of `found`, and count them."""
    count = at = sentence = clause = gap = clause_start = clause_first = between = 0
    joined = cased = labelled = False
    while at < len(words):
        mark = marks[at]
        boundary = _NONE
        if at and mark & _PUNCTUATION:
            boundary = _boundary(mark, joined and not _full_stop(marks, at), cased)
        if boundary != _NONE:
            for earlier in found[clause_first:count]:
                earlier.last, earlier.label = earlier.end == at, boundary == _CLAUSE
            sentence, clause = sentence + (boundary == _SENTENCE), clause + 1
            clause_start, clause_first, labelled = at, count, boundary == _CLAUSE
        cased, between = cased or mark & UPPER > 0, between | mark
        phrase, end = _longest(words, marks, at, keys, values)
        joined = phrase >= 0 and entries[phrase].joins
        if phrase >= 0 and entries[phrase].number >= 0:
            match, after = found[count], marks[end] if end < len(words) else 0
            match.phrase, match.start, match.end = entries[phrase].number, at, end
            match.role = entries[phrase].role
            match.sentence, match.clause, match.gap = sentence, clause, gap
            match.comma, match.capital = between & COMMA > 0, mark & UPPER > 0
            match.first, match.last, match.label = at == clause_start, end == len(words), False
            match.early = labelled or at < clause_start + EARLY
            match.queried = (mark | after) & QUERY > 0
            count, gap, between = count + 1, 0, 0
        gap, at = gap + (phrase < 0), end
    return count


@kernel(parallel=True)
def _find_all(
    words: np.ndarray,
    marks: np.ndarray,
    offsets: np.ndarray,
    shares: np.ndarray,
    keys: np.ndarray,
    values: np.ndarray,
    entries: np.ndarray,
    found: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    starts, ends = np.empty(len(offsets) - 1, np.int64), np.empty(len(offsets) - 1, np.int64)
    for share in numba.prange(len(shares) - 1):
        out = offsets[shares[share]]
        for text in range(shares[share], shares[share + 1]):
            own = slice(offsets[text], offsets[text + 1])
            starts[text] = out
            out += _find(words[own], marks[own], keys, values, entries, found[out:])
            ends[text] = out
    return starts, ends
