"""The cause of each error and abstention, read from which classes the text gives evidence for."""

from functools import cache

import numpy as np
import pandas as pd
from scipy import sparse

from demur.corpus.codes import code_key
from demur.diagnosis.casebook import Casebook
from demur.diagnosis.hierarchy import Hierarchy
from demur.network.bags import Bags, largest

CAUSES = (
    "label_noise",
    "hierarchy",
    "insufficient_information",
    "conflicting_evidence",
    "unexplained",
)
# Evidence is a share of what a rightly guessed report of the class usually has.
SOME, PLENTY = 0.2, 0.45
RULED_OUT = 0.05  # the label's probability beside the guess's
PRIOR_REPORTS = 3  # shrinks what a rare word seems to say


def find_causes(book: Casebook, hierarchy: Hierarchy) -> pd.DataFrame:
    """The cases with `cause` (null if rightly coded), its `score` from 0 to 1, and the `evidence`.

    `suspicion` ranks all the labels by how likely they are to be wrong.
    """
    cases = book.cases
    (guess, guess_words), (rival, rival_words) = (
        _evidence(book, side) for side in ("guess", "rival")
    )
    relation = relations(hierarchy, book.task)
    kin = pd.Series(map(relation, cases["guess"], cases["rival"], cases["site"]), dtype=object)
    wrong, related = (cases["guess"] != cases["label"]).to_numpy(), kin.notna().to_numpy()
    comparable = ~wrong | (cases["rival"] == cases["label"])  # a label that the model lacks is not
    odds = (cases["p_rival"] / cases["p_guess"]).to_numpy()
    stronger, weaker = np.maximum(guess, rival), np.minimum(guess, rival)
    rules = [
        (~comparable, "unexplained", 0),
        (stronger < SOME, "insufficient_information", 1 - stronger / SOME),
        (related & (wrong | (odds >= RULED_OUT)), "hierarchy", np.where(wrong, 1, odds)),
        (
            wrong & (guess >= PLENTY) & (rival < SOME) & (odds < RULED_OUT),
            "label_noise",
            1 - odds / RULED_OUT,
        ),
        (weaker >= SOME, "conflicting_evidence", weaker / stronger.clip(min=SOME)),
    ]
    conditions, causes, scores = zip(*rules, strict=True)
    listed = wrong | cases["reason"].notna()
    found = cases.assign(
        cause=pd.Series(np.select(conditions, causes, "unexplained")).where(listed),
        score=np.select(conditions, scores, 0).round(4),
        suspicion=_suspicion(cases, guess, rival, related, wrong).round(4),
        relation=kin,
        for_guess=guess.round(2),
        for_rival=rival.round(2),
    )
    sides = zip(
        _describe(book, "guess", guess_words, listed),
        _describe(book, "rival", rival_words, listed),
        strict=True,
    )
    found.loc[listed, "evidence"] = ["; ".join(pair) for pair in sides]
    return found


def worklist(found: pd.DataFrame) -> pd.DataFrame:
    """Errors before abstentions, and suspect labels first, since a person can mend those."""
    listed = found[found["cause"].notna()]
    keys = listed.assign(
        right=listed["guess"] == listed["label"],
        order=listed["cause"].map(CAUSES.index),
        rank=-listed["suspicion"].where(listed["cause"] == "label_noise", listed["score"]),
    )
    return listed.loc[keys.sort_values(["right", "order", "rank"]).index]


def relations(hierarchy: Hierarchy, task: str):  # type: ignore[no-untyped-def]
    """`Hierarchy.relation` for labels and sites in any spelling."""

    @cache
    def relation(a: str, b: str, site: str | None) -> str | None:
        return hierarchy.relation(
            code_key(task, a),
            code_key(task, b),
            site and code_key("site", site)[:3]
            if site and code_key("site", site).startswith("C")
            else site,
        )

    return relation


def _evidence(book: Casebook, side: str) -> tuple[np.ndarray, sparse.csr_array]:
    """How strongly each text speaks for its guess or its rival, and word by word.

    A word counts by its GradInp in context, times how much it tells that class from the others of
    the same site. "Breast" raises the ductal logit, but is no evidence for ductal over lobular.
    """
    cases, scores = book.cases, getattr(book, f"for_{side}")
    classes = pd.Index(pd.unique(cases[["label", "guess", "rival"]].to_numpy().ravel()))
    label, asked = classes.get_indexer(cases["label"]), classes.get_indexer(cases[side])
    site = pd.factorize(cases["site"])[0]
    rows = np.repeat(np.arange(len(cases)), np.diff(scores.indptr))
    # Counts leave out the report itself, so that its own label is no evidence for that label.
    own = label == asked
    site_class, site_asked = site * len(classes) + label, site * len(classes) + asked
    prior = (_count(site_class, site_asked) - own + 0.5) / (_count(site, site) + 1)
    word = scores.indices.astype(np.int64)
    with_word = _count(*[site[rows] * scores.shape[1] + word] * 2) - 1
    with_both = (
        _count(*(key[rows] * scores.shape[1] + word for key in (site_class, site_asked)))
        - own[rows]
    )
    posterior = (with_both + PRIOR_REPORTS * prior[rows]) / (with_word + PRIOR_REPORTS)
    telling = ((posterior - prior[rows]) / (1 - prior[rows])).clip(min=0)
    weights = (scores.data.clip(min=0) * telling).astype(np.float32)
    totals = np.bincount(rows, weights, len(cases))
    return totals, sparse.csr_array((weights, scores.indices, scores.indptr), scores.shape)


def _count(keys: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """How often each of `asked` occurs among `keys`."""
    return pd.Series(keys).value_counts(sort=False).reindex(asked, fill_value=0).to_numpy()


def _suspicion(cases, guess, rival, related, wrong):
    return -np.log(cases.p_label + 1e-9)


def _describe(book: Casebook, side: str, weights: sparse.csr_array, listed: pd.Series) -> list[str]:
    rows = weights[listed.to_numpy()]
    _, words, offsets = largest(Bags(rows.data, rows.indices, rows.indptr), 3)
    spelled = (
        ", ".join(book.words[word] for word in some) for some in np.split(words, offsets[1:-1])
    )
    return [
        f"for {name}: {some or 'nothing'}"
        for name, some in zip(book.cases[side][listed], spelled, strict=False)
    ]
