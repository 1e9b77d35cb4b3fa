"""Text to tokens, straight from Arrow's UTF-8 buffers.

A token is a run of letters and digits in any script (`T2`, `G3`), in lower case. A decimal point
and the hyphen of `non-` stay inside it (`2.5`, `non-small`). Symbols (`+`, `<`, `%`), a trailing
minus (`ER-`) and each character of a script written without spaces are tokens of their own.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from hashlib import blake2b
from itertools import pairwise
from typing import Any

import numba
import numpy as np
import pandas as pd
import pyarrow as pa

from demur.base.errors import InputError
from demur.base.kernels import kernel
from demur.base.threads import split_for_threads
from demur.text.alphabet import (
    ALONE,
    BITS,
    BLANK_LINE,
    DASH,
    DIGIT,
    GAP,
    HYPHEN,
    LETTER,
    LINE,
    PLANES,
    POINT,
    SILENT,
    Alphabet,
    alphabet,
)

# A word is known by its 64-bit FNV-1a hash, so that no string is made for a token.
_SEED, _PRIME = 0xCBF29CE484222325, 0x100000001B3
_NON = reduce(lambda key, code: (key ^ code) * _PRIME % 2**64, b"non", _SEED)


@dataclass(frozen=True)
class TokenisedTexts:
    """The tokens of several texts, end to end. Text i owns `offsets[i]:offsets[i + 1]`."""

    keys: np.ndarray  # (tokens,) the hash of each token's word
    spans: np.ndarray  # (tokens, 2) start and end in its text, in characters; if asked for
    offsets: np.ndarray  # (texts + 1,)
    marks: np.ndarray  # (tokens,) the punctuation before each, and its case, as `alphabet`'s flags

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def take(self, rows: np.ndarray) -> "TokenisedTexts":
        positions, offsets = ragged_positions(self.offsets, rows)
        spans = self.spans[positions] if len(self.spans) else self.spans
        return TokenisedTexts(self.keys[positions], spans, offsets, self.marks[positions])

    @cached_property
    def digests(self) -> np.ndarray:
        """A hash of each text's words, blind to case, spacing and line ends."""
        bounds = pairwise(self.offsets.tolist())
        return np.array([digest(self.keys[start:stop]) for start, stop in bounds], np.int64)


def digest(keys: np.ndarray) -> int:
    return int.from_bytes(blake2b(keys.data, digest_size=8).digest(), "little", signed=True)


def ragged_positions(offsets: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where the tokens of some rows are, and the offsets of those rows once they are taken."""
    lengths = offsets[rows + 1] - offsets[rows]
    taken = np.append(0, lengths.cumsum())
    return np.arange(taken[-1]) + np.repeat(offsets[rows] - taken[:-1], lengths), taken


def as_texts(texts: Iterable[str | None]) -> pa.LargeStringArray:
    """Any sequence of strings as one Arrow array, in which a missing text is empty."""
    is_frame = hasattr(texts, "columns")
    if is_frame or isinstance(texts, str | bytes | Mapping) or not isinstance(texts, Iterable):
        raise InputError(f"texts must be a sequence of strings, not one {type(texts).__name__}.")
    # Arrow's and Polars' columns, and pandas' own strings, need no pass in Python.
    in_arrow = getattr(getattr(texts, "dtype", None), "storage", None) == "pyarrow"
    array: Any = pa.array(texts) if in_arrow else getattr(texts, "to_arrow", lambda: texts)()
    if getattr(array, "type", None) not in (pa.string(), pa.large_string(), pa.string_view()):
        return pa.array([_encoded(*each) for each in enumerate(texts, 1)], pa.large_string())
    array = array.cast(pa.large_string())
    array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    return array.fill_null("") if array.null_count else array


def tokenise(
    texts: pa.LargeStringArray, last: int | None = None, with_spans: bool = False
) -> TokenisedTexts:
    """Find the tokens of each text, or only its `last` ones."""
    _, starts, data = texts.buffers()
    bounds = np.frombuffer(starts, np.int64)[texts.offset : texts.offset + len(texts) + 1]
    octets = np.frombuffer(data, np.uint8)
    # The highest byte bounds the code points, and a short alphabet is quicker to make.
    highest = octets[bounds[0] : bounds[-1]].max(initial=0)
    letters = alphabet(0x80 if highest < 0x80 else 0x3000 if highest < 0xE3 else PLANES)
    shares = split_for_threads(bounds)
    return TokenisedTexts(
        *_scan_all(octets, bounds, shares, letters, last or len(octets), with_spans)
    )


def _encoded(number: int, text: object) -> bytes:
    if isinstance(text, str):
        return text.encode(errors="replace")  # a lone surrogate becomes "?", so places hold
    if isinstance(text, pa.Scalar):
        return _encoded(number, text.as_py())
    if pd.isna(text) is True:
        return b""
    raise InputError(f"Text {number} is of type {type(text).__name__}, not a string.")


@kernel(inline="always")
def _decode(octets: np.ndarray, at: int) -> tuple[int, int]:
    """The code point at a byte, and the byte after it."""
    code = np.int64(octets[np.uint64(at)])
    if code < 0x80:
        return code, at + 1  # type: ignore[return-value]
    size = 2 if code < 0xE0 else 3 if code < 0xF0 else 4
    code &= 0x7F >> size
    for i in range(1, size):
        code = code << 6 | octets[at + i] & 0x3F
    return code, at + size  # type: ignore[return-value]


@kernel(inline="always")
def _character(
    octets: np.ndarray, at: int, stop: int, letters: Alphabet
) -> tuple[int, np.uint64, int, int]:
    """The kind, folded form and mark of the character at a byte, and the byte after it."""
    kinds, folded, marks = letters
    kind, form, mark, after = GAP, np.uint64(0), 0, at + 1
    if at < stop:
        code, after = _decode(octets, at)
        kind, form = ALONE, np.uint64(code)
        if code < len(kinds):
            kind, form, mark = kinds[form], np.uint64(folded[form]), marks[form]
    return kind, form, mark, after


@kernel(_nrt=False)  # counting references to the arrays would cost most of the time
def _scan_text(
    octets: np.ndarray,
    at: int,
    stop: int,
    letters: Alphabet,
    keys: np.ndarray,
    spans: np.ndarray,
    marks: np.ndarray,
) -> int:
    """Write one text's tokens to the start of `keys`, `spans` and `marks`, and count them."""
    seed, prime = np.uint64(_SEED), np.uint64(_PRIME)
    count, place, begun, key, before, pending = 0, 0, -1, seed, GAP, 0
    while at <= stop:  # the gap past the end closes the last word
        kind, form, mark, at = _character(octets, at, stop, letters)
        if begun >= 0 and kind in (POINT, HYPHEN):
            ahead = _character(octets, at, stop, letters)[0]
            if kind == POINT and before == DIGIT and ahead == DIGIT:
                kind = DIGIT
            elif kind == HYPHEN and ahead == LETTER and key == np.uint64(_NON):
                kind = LETTER
            elif kind == HYPHEN and ahead in (GAP, POINT):
                kind = ALONE
            elif kind == HYPHEN:
                mark &= ~DASH  # it joins two words
        if kind == LETTER or kind == DIGIT:  # noqa: SIM109
            if begun < 0:
                begun, key, marks[count], pending = place, seed, pending | mark, 0
            while form:
                key, form = (key ^ form & np.uint64(2**BITS - 1)) * prime, form >> np.uint64(BITS)
            before = kind
        elif kind != SILENT:
            if begun >= 0:
                keys[count], spans[count, 0], spans[count, 1] = key, begun, place
                count, begun = count + 1, -1
            if kind == ALONE:
                keys[count], marks[count], pending = (seed ^ form) * prime, pending, 0
                spans[count, 0], spans[count, 1] = place, place + 1
                count += 1
            else:
                pending |= mark | BLANK_LINE * (mark & pending == LINE)
        place += 1
    return count


@kernel(parallel=True)
def _scan_all(
    octets: np.ndarray,
    bounds: np.ndarray,
    shares: np.ndarray,
    letters: Alphabet,
    last: int,
    with_spans: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    # A byte gives at most one token, so each thread has room from its first byte onwards.
    keys = np.empty(bounds[-1] - bounds[0], np.uint64)
    spans = np.empty((len(keys), 2), np.int32)
    marks = np.empty(len(keys), np.uint16)
    ends = np.empty(len(bounds) - 1, np.int64)
    counts = np.empty(len(bounds) - 1, np.int64)
    for share in numba.prange(len(shares) - 1):
        out = begin = bounds[shares[share]] - bounds[0]
        for i in range(shares[share], shares[share + 1]):
            # Touching new memory is slow, so spans that are not wanted overwrite each other.
            places = spans[out if with_spans else begin :]
            n = _scan_text(
                octets, bounds[i], bounds[i + 1], letters, keys[out:], places, marks[out:]
            )
            out += n
            ends[i], counts[i] = out, min(n, last)
    offsets = np.empty(len(bounds), np.int64)
    offsets[0] = out = 0
    for i in range(len(ends)):  # close the gaps, in place
        if ends[i] - counts[i] > out:
            for j in range(counts[i]):
                to, source = np.uint64(out + j), np.uint64(ends[i] - counts[i] + j)
                keys[to], marks[to] = keys[source], marks[source]
                if with_spans:
                    spans[to, 0], spans[to, 1] = spans[source, 0], spans[source, 1]
        out += counts[i]
        offsets[i + 1] = out
    return keys[:out], spans[: out * with_spans], offsets, marks[:out]
