"""The words of a feed that the model does not know, and that many of its reports have."""

from collections import Counter, defaultdict
from collections.abc import Callable

import numpy as np
import pandas as pd

from demur.text.alphabet import spell
from demur.text.tokeniser import TokenisedTexts
from demur.text.tokens import Tokens

LEAST, MOST_WORDS = 5, 15  # reports of one laboratory, and patients in all; words listed


class NewWords:
    def __init__(self) -> None:
        self._reports: dict[str, Counter[int]] = defaultdict(Counter)  # by laboratory and word
        self._patients: dict[int, set[str]] = defaultdict(set)
        self._spelt: dict[int, str] = {}

    def add(
        self,
        reports: pd.DataFrame,
        tokenised: TokenisedTexts,
        tokens: Tokens,
        laboratories: pd.Series,
    ) -> None:
        """`tokenised` needs its spans. A word is spelt only once enough patients have it."""
        at = np.flatnonzero(tokens.ids == 0)
        found = pd.DataFrame({"key": tokenised.keys[at], "row": tokens.owners[at], "at": at})
        found, frequent = found.drop_duplicates(["key", "row"]), set()
        sizes = found.groupby([laboratories.to_numpy()[found["row"]], "key"]).size()
        for (laboratory, key), count in sizes.items():
            self._reports[laboratory][key] += count
            if self._reports[laboratory][key] >= LEAST and key not in self._spelt:
                frequent.add(key)
        patients = reports["group"].str.casefold().fillna(reports.index.to_series().astype(str))
        wanted = found[found["key"].isin(np.fromiter(frequent, np.uint64))].groupby("key")
        for key, own in wanted:
            self._patients[key].update(patients.iloc[own["row"]])
            if len(self._patients[key]) >= LEAST:
                text, token = reports["text"].iloc[own["row"].iloc[0]], own["at"].iloc[0]
                self._spelt[key] = spell(text[slice(*tokenised.spans[token])])
                del self._patients[key]

    def commonest(self, is_name: Callable[[str], bool]) -> dict[str, dict[str, int]]:
        """By laboratory, each word's number of reports. Numbers and likely names are left out."""
        safe = {
            key: word for key, word in self._spelt.items() if word.isalpha() and not is_name(word)
        }
        listed = {
            laboratory: Counter({safe[key]: counts[key] for key in safe if counts[key] >= LEAST})
            for laboratory, counts in self._reports.items()
        }
        return {
            name: dict(own.most_common(MOST_WORDS)) for name, own in sorted(listed.items()) if own
        }
