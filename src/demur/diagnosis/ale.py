"""The aggregated local explanations (ALE) matrix of a cohort, and its principal components."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from demur.base.settings import check_share, check_whole
from demur.text.bags import Bags, largest

MOST_WORDS = 1000


@dataclass(frozen=True)
class Cohorts:
    """How reports and words are chosen. The defaults are the paper's."""

    site: str | None = "site"  # the task that parts the cohorts, if the model has it
    sites: int = 2  # the commonest ones
    classes: int = 4  # likewise, in each
    most_per_pair: int = 1000  # of label and guess, among the coded and among the abstained
    top_words: int = 20  # a word must be among these in some report
    threshold: float = 0.01  # and its summed magnitude must reach this share of the largest word's
    variance: float = 0.9

    def __post_init__(self) -> None:
        for name in ("sites", "classes", "most_per_pair", "top_words"):
            check_whole(name, getattr(self, name))
        check_share("variance", self.variance)
        if self.threshold != 0:
            check_share("threshold", self.threshold)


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
    cases: pd.DataFrame, settings: Cohorts, seed: int = 0
) -> dict[str, pd.DataFrame]:
    """By site, the cases whose site was guessed rightly and whose label and guess are common."""
    cohorts = {}
    cases = cases[cases["cohort_right"]]
    for site in cases["cohort"].value_counts().index[: settings.sites]:
        own = cases[cases["cohort"] == site]
        common = own["label"].value_counts().index[: settings.classes]
        own = own[own["label"].isin(common) & own["guess"].isin(common)].sample(
            frac=1, random_state=seed
        )
        cohort = own.groupby(["label", "guess", own["reason"].isna()]).head(settings.most_per_pair)
        if len(cohort) >= 3:
            cohorts[site] = cohort.sort_index()
    return cohorts


def truncate(ale: sparse.csr_array, top_words: int, threshold: float) -> np.ndarray:
    """The columns worth keeping, heaviest first."""
    leading = np.unique(largest(Bags(ale.data, ale.indices, ale.indptr), top_words).words)
    weights = np.bincount(ale.indices, abs(ale.data), ale.shape[1])[leading]
    heavy = min(MOST_WORDS, np.count_nonzero(weights >= threshold * weights.max(initial=0)))
    return leading[np.argsort(-weights, kind="stable")[:heavy]]


def principal_components(ale: sparse.csr_array, settings: Cohorts) -> Components:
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
