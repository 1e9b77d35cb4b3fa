"""The words of a feed that the model does not know, and that many of its reports have."""

from collections import Counter, defaultdict
from collections.abc import Callable

import numpy as np
import pandas as pd

from demur.text.alphabet import spell
from demur.text.tokeniser import TokenisedTexts
from demur.text.tokens import Tokens

LEAST_REPORTS, MOST_WORDS = 5, 15


class NewWords:
    def __init__(self) -> None:
        self._reports: dict[str, Counter[int]] = defaultdict(Counter)  # by laboratory and word
        self._spelt: dict[int, str] = {}

    def add(
        self, texts: pd.Series, tokenised: TokenisedTexts, tokens: Tokens, laboratories: pd.Series
    ) -> None:
        """`tokenised` needs its spans."""
        at = np.flatnonzero(tokens.ids == 0)
        found = pd.DataFrame({"key": tokenised.keys[at], "row": tokens.owners[at], "at": at})
        found = found.drop_duplicates(["key", "row"])
        groups = found.groupby([laboratories.to_numpy()[found["row"]], "key"])
        firsts = groups.agg(reports=("row", "size"), row=("row", "first"), at=("at", "first"))
        for (laboratory, key), reports, row, token in firsts.itertuples():
            counts = self._reports[laboratory]
            counts[key] += reports
            if counts[key] >= LEAST_REPORTS and key not in self._spelt:
                self._spelt[key] = spell(texts.iloc[row][slice(*tokenised.spans[token])])

    def commonest(self, is_name: Callable[[str], bool]) -> dict[str, dict[str, int]]:
        """By laboratory, each word's number of reports. Numbers and likely names are left out."""
        safe = {
            key: word for key, word in self._spelt.items() if word.isalpha() and not is_name(word)
        }
        listed = {
            laboratory: Counter(
                {safe[key]: counts[key] for key in safe if counts[key] >= LEAST_REPORTS}
            )
            for laboratory, counts in self._reports.items()
        }
        return {
            name: dict(own.most_common(MOST_WORDS)) for name, own in sorted(listed.items()) if own
        }
