"""The aggregated local explanations (ALE) matrix of a cohort, and its principal components."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from demur.diagnosis.settings import CohortSettings
from demur.text.bags import Bags, largest

MOST_WORDS = 1000


@dataclass(frozen=True)
class Components:
    words: np.ndarray  # (kept,) columns of the vocabulary
    eigenvalues: np.ndarray  # (components,)
    shares: np.ndarray  # (components,) of the variance
    loadings: np.ndarray  # (kept, components)
    scores: np.ndarray  # (reports, 2) on the first two

    def keywords(self, count: int) -> np.ndarray:
        """The rows of `loadings` that weigh most in the plane of the first two components."""
        return np.argsort(-np.linalg.norm(self.loadings[:, :2], axis=1), kind="stable")[:count]


def choose_cohorts(
    cases: pd.DataFrame, settings: CohortSettings, seed: int = 0
) -> dict[str, pd.DataFrame]:
    """For each of the largest cohorts, the cases guessed into it with a common label and guess."""
    cohorts = {}
    cases = cases[cases["cohort_right"]]
    for name in cases["cohort"].value_counts().index[: settings.count]:
        own = cases[cases["cohort"] == name]
        common = own["label"].value_counts().index[: settings.classes]
        own = own[own["label"].isin(common) & own["guess"].isin(common)].sample(
            frac=1, random_state=seed
        )
        cohort = own.groupby(["label", "guess", own["reason"].isna()]).head(settings.most_per_pair)
        if len(cohort) >= 3:
            cohorts[name] = cohort.sort_index()
    return cohorts


def truncate(ale: sparse.csr_array, top_words: int, threshold: float) -> np.ndarray:
    """The columns worth keeping, heaviest first."""
    leading = np.unique(largest(Bags(ale.data, ale.indices, ale.indptr), top_words).words)
    weights = np.bincount(ale.indices, abs(ale.data), ale.shape[1])[leading]
    heavy = min(MOST_WORDS, np.count_nonzero(weights >= threshold * weights.max(initial=0)))
    return leading[np.argsort(-weights, kind="stable")[:heavy]]


def principal_components(ale: sparse.csr_array, settings: CohortSettings) -> Components:
    """PCA of the truncated (reports, words) matrix, up to `settings.variance` and two at least."""
    words = truncate(ale, settings.top_words, settings.threshold)
    centred = np.zeros((ale.shape[0], max(len(words), 2)))
    centred[:, : len(words)] = ale[:, words].toarray()
    centred -= centred.mean(0)
    values, vectors = np.linalg.eigh(centred.T @ centred / (len(centred) - 1))
    values, vectors = values[::-1].clip(min=0), vectors[:, ::-1]
    shares = values / (values.sum() or 1)
    count = max(2, np.searchsorted(shares.cumsum(), settings.variance) + 1)
    vectors = vectors[:, :count]
    vectors *= np.sign(vectors[abs(vectors).argmax(0), np.arange(vectors.shape[1])])  # a fixed sign
    return Components(
        words, values[:count], shares[:count], vectors[: len(words)], centred @ vectors[:, :2]
    )
