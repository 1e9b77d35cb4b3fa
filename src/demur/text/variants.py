"""Digests of a text as it is, and as it would be without what is often added to a copy."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from demur.text.tokeniser import TokenisedTexts, as_texts, tokenise

VARIANTS = 4
SHORT = 100  # tokens; in a longer text, sketches find the copies
_IDENTIFIER = r"\S*(\d{5}|(\d\S*){6})\S*"  # 100016 and S21-4417, but not the code 8140/3


def variant_digests(texts: pa.LargeStringArray, tokenised: TokenisedTexts) -> np.ndarray:
    """(texts, 4): whole; without identifiers; without the first line; without the last.

    Where a variant would lose most of the text, the whole text's digest stands in for it.
    """
    digests = np.repeat(tokenised.digests[:, None], VARIANTS, axis=1)
    starts, stops = tokenised.offsets[:-1], tokenised.offsets[1:]
    short = np.flatnonzero(stops - starts < SHORT)
    numbered = short[np.asarray(pc.match_substring_regex(texts.take(short), _IDENTIFIER))]
    if len(numbered):
        masked = tokenise(pc.replace_substring_regex(texts.take(numbered), _IDENTIFIER, ""))
        most = 2 * np.diff(masked.offsets) >= (stops - starts)[numbered]
        digests[numbered[most], 1] = masked.digests[most]
    stripped = (text.strip() for text in texts.to_pylist())
    ends = [
        (text[: text.find("\n") + 1], text[text.rfind("\n") :] * ("\n" in text))
        for text in stripped
    ]
    lengths = np.diff(tokenise(as_texts([line for pair in ends for line in pair])).offsets)
    first, last = lengths.reshape(-1, 2).T
    for column, lost, start, stop in (
        (2, first, starts + first, stops),
        (3, last, starts, stops - last),
    ):
        for row in np.flatnonzero((lost > 0) & (2 * lost <= stops - starts)):
            digests[row, column] = tokenised.digest(start[row], stop[row])
    return digests
