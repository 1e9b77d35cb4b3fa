"""Which words of a text are evidence for a class, and how much."""

import numpy as np
import pandas as pd
from scipy import sparse

from demur.diagnosis.cases import CaseTable
from demur.text.bags import Bags, largest

FAINT = 0.03  # a word that adds less to a logit is not worth naming
PRIOR_REPORTS = 3  # shrinks what a rare word seems to say


def weigh_words(table: CaseTable, side: str) -> sparse.csr_array:
    """How strongly each text speaks for its guess or its rival, word by word.

    A word counts by its GradInp in context, times how much it tells that class from the others of
    the same context. "Breast" raises the ductal logit, but is no evidence for ductal over lobular.
    """
    cases, scores = table.cases, getattr(table, f"for_{side}")
    classes = pd.Index(pd.unique(cases[["label", "guess", "rival"]].to_numpy().ravel()))
    label, asked = classes.get_indexer(cases["label"]), classes.get_indexer(cases[side])
    context = pd.factorize(cases["context"].where(cases["context"] != "", cases["cohort"]))[0]
    rows = np.repeat(np.arange(len(cases)), np.diff(scores.indptr))
    # Counts leave out the report itself, so that its own label is no evidence for that label.
    own = label == asked
    context_class, context_asked = context * len(classes) + label, context * len(classes) + asked
    prior = ((_count(context_class, context_asked) - own + 0.5) / (_count(context, context) + 1))[
        rows
    ]
    with_word = _count_with_word(scores, context, context) - 1
    with_both = _count_with_word(scores, context_class, context_asked) - own[rows]
    posterior = (with_both + PRIOR_REPORTS * prior) / (with_word + PRIOR_REPORTS)
    specificity = ((posterior - prior) / (1 - prior)).clip(min=0)
    weights = (scores.data.clip(min=0) * specificity).astype(np.float32)
    return _refilled(scores, weights)


def _count(keys: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """How often each of `asked` occurs among `keys`."""
    return pd.Series(keys).value_counts(sort=False).reindex(asked, fill_value=0).to_numpy()


def _count_with_word(words: sparse.csr_array, keys: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """For each word of each case: how many cases have that word, and the key that this one asks."""
    places, found = _refilled(words, np.arange(words.nnz)), np.empty(words.nnz, np.int32)
    for key in np.unique(asked):
        counts = np.bincount(words[keys == key].indices, minlength=words.shape[1])
        own = places[asked == key]
        found[own.data] = counts[own.indices]
    return found


def _refilled(matrix: sparse.csr_array, values: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def name_words(
    table: CaseTable, side: str, weights: sparse.csr_array, listed: np.ndarray
) -> list[str]:
    rows = weights[listed]
    _, words, offsets = largest(Bags(rows.data * (rows.data > FAINT), rows.indices, rows.indptr), 3)
    spelled = np.split(np.array(table.words, object)[words], offsets[1:-1])
    pairs = zip(table.cases[side][listed], spelled, strict=False)
    return [f"for {name}: {', '.join(some) or 'nothing'}" for name, some in pairs]
