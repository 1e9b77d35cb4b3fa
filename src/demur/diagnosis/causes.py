"""The cause of each error and abstention, read from which classes the text gives evidence for."""

import re
from collections.abc import Callable
from functools import cache

import numpy as np
import pandas as pd
from scipy import sparse

from demur.corpus.codes import code_key, topography
from demur.diagnosis.casebook import Casebook
from demur.diagnosis.hierarchy import Hierarchy, Rule
from demur.network.bags import Bags, largest

CAUSES = (
    "label_noise",
    "hierarchy",
    "insufficient_information",
    "conflicting_evidence",
    "unexplained",
)
# Evidence is counted as a share of what a rightly guessed report usually has.
SOME, ENOUGH = 0.18, 0.33
RULED_OUT, IMPOSSIBLE = 0.06, 0.01  # the rival's probability beside the guess's
RARE = 4  # reports of a label; with fewer, nothing shows what evidence for it looks like
FAINT = 0.03  # a word that adds less to a logit is not worth naming
PRIOR_REPORTS = 3  # shrinks what a rare word seems to say


def find_causes(book: Casebook, hierarchy: Hierarchy) -> pd.DataFrame:
    """The cases with `cause` (null if rightly coded), its `score` from 0 to 1, and the `evidence`.

    `suspicion` ranks all the labels by how likely they are to be wrong.
    """
    cases = book.cases
    wrong = (cases["guess"] != cases["label"]).to_numpy()
    by_word = {side: _evidence(book, side) for side in ("guess", "rival")}
    guess, rival = (weights.sum(axis=1) for weights in by_word.values())
    usual = np.median(guess[~wrong]) if guess[~wrong].any() else 1.0
    guess, rival = guess / max(usual, 0.1), rival / max(usual, 0.1)
    stronger, weaker = np.maximum(guess, rival), np.minimum(guess, rival)
    pairs = cases["guess"], cases["label"].where(wrong, cases["rival"]), cases["site"]
    kin = pd.Series(map(relations(hierarchy, book.task), *pairs), dtype=object)
    related, odds = kin.notna().to_numpy(), (cases["p_rival"] / cases["p_guess"]).to_numpy()
    learnt = cases["p_label"].to_numpy() > 0
    support = cases.groupby("label")["label"].transform("size").to_numpy()
    silent = (stronger < ENOUGH) & (weaker < SOME)
    torn = wrong | (odds >= RULED_OUT)
    rules = [  # the first that fits
        (wrong & learnt & ~related & (odds < IMPOSSIBLE), "label_noise", 1 - odds / RULED_OUT),
        (silent & (support >= RARE), "insufficient_information", 1 - stronger / ENOUGH),
        (related & torn, "hierarchy", np.where(wrong, 1, odds)),
        (silent | ~learnt, "unexplained", 0),
        (torn & (weaker >= SOME), "conflicting_evidence", weaker / stronger.clip(min=SOME)),
        (wrong & (rival < SOME) & (odds < RULED_OUT), "label_noise", 1 - odds / RULED_OUT),
    ]
    conditions, causes, scores = zip(*rules, strict=True)
    listed = wrong | cases["reason"].notna().to_numpy()
    # A wrong label is likelier a common one, and seldom a relative or one that the text supports.
    suspicion = 0.25 * np.log(support / len(cases)) - np.log(
        cases["p_label"].where(learnt, 1) + 1e-9
    )
    suspicion += wrong * (guess.clip(max=1) - 2 * rival.clip(max=1) - related)
    sides = [_describe(book, side, weights, listed) for side, weights in by_word.items()]
    return cases.assign(
        cause=pd.Series(np.select(conditions, causes, "unexplained")).where(listed),
        score=np.select(conditions, scores, 0).round(4),
        evidence=pd.Series(map("; ".join, zip(*sides, strict=True)), cases.index[listed], object),
        relation=kin,
        for_guess=guess.round(2),
        for_rival=rival.round(2),
        suspicion=suspicion.round(4),
    )


def worklist(found: pd.DataFrame) -> pd.DataFrame:
    """Errors before abstentions, and suspect labels first, since a person can mend those."""
    listed = found[found["cause"].notna()]
    keys = listed.assign(
        right=listed["guess"] == listed["label"],
        order=listed["cause"].map(CAUSES.index),
        rank=-listed["suspicion"].where(listed["cause"] == "label_noise", listed["score"]),
    )
    return listed.loc[keys.sort_values(["right", "order", "rank"]).index]


def relations(hierarchy: Hierarchy, task: str) -> Callable[[str, str, str | None], str | None]:
    """`Hierarchy.relation`, with labels, sites and the hierarchy's own codes in any spelling."""

    def key(label: str) -> str:
        return re.sub(r"^(\d{4})/\d$", r"\1", code_key(task, label)).casefold()  # less any behavior

    def organ(site: str) -> str:
        code = topography(site)
        return f"c{code['site']}" if code else site

    respelled = Hierarchy(
        Rule(frozenset(map(organ, sites)), kind, key(code), frozenset(map(key, members)))
        for sites, kind, code, members in hierarchy.rules
    )
    return cache(lambda a, b, site: respelled.relation(key(a), key(b), organ(site or "")))


def _evidence(book: Casebook, side: str) -> sparse.csr_array:
    """How strongly each text speaks for its guess or its rival, word by word.

    A word counts by its GradInp in context, times how much it tells that class from the others of
    the same site. "Breast" raises the ductal logit, but is no evidence for ductal over lobular.
    """
    cases, scores = book.cases, getattr(book, f"for_{side}")
    classes = pd.Index(pd.unique(cases[["label", "guess", "rival"]].to_numpy().ravel()))
    label, asked = classes.get_indexer(cases["label"]), classes.get_indexer(cases[side])
    site = pd.factorize(cases["site"].where(cases["site"] != "", cases["cohort"]))[0]
    rows = np.repeat(np.arange(len(cases)), np.diff(scores.indptr))
    # Counts leave out the report itself, so that its own label is no evidence for that label.
    own = label == asked
    site_class, site_asked = site * len(classes) + label, site * len(classes) + asked
    prior = ((_count(site_class, site_asked) - own + 0.5) / (_count(site, site) + 1))[rows]
    with_word = _count_with_word(scores, site, site) - 1
    with_both = _count_with_word(scores, site_class, site_asked) - own[rows]
    posterior = (with_both + PRIOR_REPORTS * prior) / (with_word + PRIOR_REPORTS)
    telling = ((posterior - prior) / (1 - prior)).clip(min=0)
    weights = (scores.data.clip(min=0) * telling).astype(np.float32)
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


def _describe(
    book: Casebook, side: str, weights: sparse.csr_array, listed: np.ndarray
) -> list[str]:
    rows = weights[listed]
    _, words, offsets = largest(Bags(rows.data * (rows.data > FAINT), rows.indices, rows.indptr), 3)
    spelled = (
        ", ".join(book.words[word] for word in some) for some in np.split(words, offsets[1:-1])
    )
    return [
        f"for {name}: {some or 'nothing'}"
        for name, some in zip(book.cases[side][listed], spelled, strict=False)
    ]
