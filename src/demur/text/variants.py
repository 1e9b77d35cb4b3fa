"""Digests of a text as it is, and as it would be without what is often added to a copy."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from demur.text.tokeniser import TokenisedTexts, digest

VARIANTS = 4
SHORT = 100  # tokens; in a longer text, sketches find the copies
_IDENTIFIER = r"\d{5}|\d([^\s\d]{0,4}\d){5}"  # 100016 and S21-4417, but not the code 8140/3


def variant_digests(texts: pa.LargeStringArray, tokenised: TokenisedTexts) -> np.ndarray:
    """(texts, 4): whole; without identifiers; and that without its first line, and its last.

    Where a variant would lose most of the text, the one before stands in for it. `tokenised` needs
    its spans.
    """
    digests = np.repeat(tokenised.digests[:, None], VARIANTS, axis=1)
    numbered = np.diff(tokenised.offsets) < SHORT
    numbered[numbered] = pc.match_substring_regex(texts.filter(numbered), _IDENTIFIER)
    rows = np.flatnonzero(numbered | np.asarray(pc.match_substring(texts, "\n")))
    for row, text in zip(rows, texts.take(rows).to_pylist(), strict=True):
        own = slice(*tokenised.offsets[row : row + 2])
        keys, starts = tokenised.keys[own], tokenised.spans[own, 0]
        if numbered[row] and 2 * (kept := _outside_identifiers(text, starts)).sum() >= len(keys):
            keys, starts = keys[kept], starts[kept]
            digests[row, 1:] = digest(keys)
        if len(keys) and (first_end := text.find("\n", starts[0], starts[-1])) >= 0:
            second, last = starts.searchsorted([first_end, text.rfind("\n", 0, starts[-1])])
            for column, rest in ((2, keys[second:]), (3, keys[:last])):
                if 2 * len(rest) >= len(keys):
                    digests[row, column] = digest(rest)
    return digests


def _outside_identifiers(text: str, starts: np.ndarray) -> np.ndarray:
    pieces = re.finditer(r"\S{5,}", text)
    edges = [at for piece in pieces if re.search(_IDENTIFIER, piece[0]) for at in piece.span()]
    return np.searchsorted(edges, starts, side="right") % 2 == 0
