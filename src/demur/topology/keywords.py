"""Each label's keywords: the words of its accurate nodes that lie closest to its own words."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from torch.nn.functional import normalize

from demur.text.tokens import Tokens
from demur.topology.dtm import MASSES, dtm

RANKING_MASS = 0.1
LEAST_SHARE = 0.03  # of a region's reports must have a word, for it to be a candidate
LEAST_REPORTS = 3  # or one person's name could be a phrase
MOST_CANDIDATES = 600
PHRASE_REPORTS, PHRASE_CANDIDATES = 300, 100


@dataclass(frozen=True)
class WordSpace:
    """Unit word vectors, and each label's words as a measure on them."""

    words: Sequence[str]
    vectors: torch.Tensor  # (words, dim)
    counts: torch.Tensor  # (labels, words)

    @classmethod
    def of(
        cls,
        words: Sequence[str],
        vectors: torch.Tensor,
        bags: sparse.csr_array,
        labels: np.ndarray,
        distinct: bool = False,
    ) -> "WordSpace":
        """`bags` counts each report's words. With `distinct`, all words weigh the same."""
        by_label = sparse.csr_array(
            (np.ones(len(labels), np.float32), (labels, np.arange(len(labels))))
        )
        counts = torch.from_numpy((by_label @ bags).toarray())
        return cls(words, normalize(vectors), counts.sign() if distinct else counts)

    def score(self, asked: pd.DataFrame, masses: Sequence[float] = MASSES) -> pd.DataFrame:
        """Add `word`, `dtm_m` and `contrast_m` to rows of `label` and `ids` (a word or a phrase).

        The contrast is the dtm to all other labels' words less the dtm to this label's. Common
        words are near every label, so only the contrast puts the distinctive ones first.
        """
        which, phrases = pd.factorize(asked["ids"])
        labels, label = np.unique(asked["label"].to_numpy(int), return_inverse=True)
        queries = torch.stack(
            [self.vectors[list(ids)].mean(0) for ids in phrases] or [self.vectors[0]]
        )
        wanted = torch.zeros(len(labels), len(queries), dtype=torch.bool)
        wanted[label, which] = True
        both = self.counts[np.tile(labels, 2)]
        both[len(labels) :].neg_().add_(self.counts.sum(0))
        values = dtm(normalize(queries), self.vectors, both, masses, wanted.repeat(2, 1))
        plain, others = values[label, which], values[label + len(labels), which]
        contrast = np.where(np.isnan(others), -plain, others - plain)  # a lone label has no others
        return asked.assign(
            word=[" ".join(self.words[word] for word in ids) for ids in asked["ids"]],
            **{f"dtm_{m}": plain[:, i] for i, m in enumerate(masses)},
            **{f"contrast_{m}": contrast[:, i] for i, m in enumerate(masses)},
        ).drop(columns="ids")


def find_keywords(
    space: WordSpace,
    bags: sparse.csr_array,
    tokens: Tokens,
    regions: dict[tuple[int, str], np.ndarray],
    top: int = 50,
) -> pd.DataFrame:
    """Ranked words and phrases for each (label, region), from its reports, one a patient."""
    asked: list[tuple] = []
    for (label, region), rows in regions.items():
        asked += [(label, region, "word", (word,)) for word in common_words(bags[rows])]
        asked += [
            (label, region, "phrase", ids)
            for ids in common_phrases(tokens.take(rows[:PHRASE_REPORTS]))
        ]
    scored = space.score(pd.DataFrame(asked, columns=["label", "region", "kind", "ids"]))
    lists = ["region", "kind", "label"]
    ranked = scored.sort_values(
        [*lists, f"contrast_{RANKING_MASS}"], ascending=[True, False, True, False]
    )
    ranked.insert(1, "rank", ranked.groupby(lists).cumcount() + 1)
    return ranked[ranked["rank"] <= top].reset_index(drop=True)


def common_words(bags: sparse.csr_array) -> list[int]:
    reports = np.bincount(bags.indices, minlength=bags.shape[1])
    enough = np.count_nonzero(reports >= _enough(bags.shape[0]))
    return np.argsort(-reports, kind="stable")[: min(enough, MOST_CANDIDATES)].tolist()


def common_phrases(tokens: Tokens) -> list[tuple[int, ...]]:
    """The runs of two and of three known words that most reports have."""
    phrases = []
    for length in (2, 3):
        places = np.arange(max(0, len(tokens.ids) - length + 1))[:, None] + np.arange(length)
        ids, owners = tokens.ids[places], tokens.owners[places]
        whole = ids.all(1) & (owners[:, 0] == owners[:, -1])
        runs = pd.DataFrame(ids[whole]).assign(owner=owners[whole, 0]).drop_duplicates()
        reports = runs.value_counts(list(range(length)))
        phrases += reports.index[reports >= _enough(len(tokens))][:PHRASE_CANDIDATES].tolist()
    return phrases


def _enough(reports: int) -> float:
    return max(LEAST_REPORTS, LEAST_SHARE * reports)
