"""The cause of each error and abstention, read from which classes the text gives evidence for."""

import numpy as np
import pandas as pd

from demur.diagnosis.cases import CaseTable
from demur.diagnosis.evidence import name_words, weigh_words
from demur.oncology.hierarchy import Hierarchy, relations

CAUSES = (
    "label_noise",
    "hierarchy",
    "insufficient_information",
    "conflicting_evidence",
    "unexplained",
)
# Evidence is counted as a share of what a correctly guessed report usually has.
SOME, ENOUGH = 0.18, 0.33
RULED_OUT, IMPOSSIBLE = 0.06, 0.01  # the rival's probability beside the guess's
RARE = 4  # reports of a label; with fewer, nothing shows what evidence for it looks like


def find_causes(table: CaseTable, hierarchy: Hierarchy) -> pd.DataFrame:
    """The cases with `cause` (null for a correct code), its `score` from 0 to 1, and `evidence`.

    `suspicion` ranks all the labels by how likely they are to be wrong.
    """
    cases = table.cases
    wrong = (cases["guess"] != cases["label"]).to_numpy()
    by_word = {side: weigh_words(table, side) for side in ("guess", "rival")}
    guess, rival = (weights.sum(axis=1) for weights in by_word.values())
    usual = np.median(guess[~wrong]) if guess[~wrong].any() else 1.0
    guess, rival = guess / max(usual, 0.1), rival / max(usual, 0.1)
    stronger, weaker = np.maximum(guess, rival), np.minimum(guess, rival)
    pairs = cases["guess"], cases["label"].where(wrong, cases["rival"]), cases["context"]
    relation = pd.Series(map(relations(hierarchy, table.task), *pairs), dtype=object)
    related, odds = relation.notna().to_numpy(), (cases["p_rival"] / cases["p_guess"]).to_numpy()
    learnt = cases["p_label"].to_numpy() > 0
    support = cases.groupby("label")["label"].transform("size").to_numpy()
    little_evidence = (stronger < ENOUGH) & (weaker < SOME)
    contested = wrong | (odds >= RULED_OUT)
    rules = [  # the first that fits
        (wrong & learnt & ~related & (odds < IMPOSSIBLE), "label_noise", 1 - odds / RULED_OUT),
        (little_evidence & (support >= RARE), "insufficient_information", 1 - stronger / ENOUGH),
        (related & contested, "hierarchy", np.where(wrong, 1, odds)),
        (little_evidence | ~learnt, "unexplained", 0),
        (contested & (weaker >= SOME), "conflicting_evidence", weaker / stronger.clip(min=SOME)),
        (wrong & (rival < SOME) & (odds < RULED_OUT), "label_noise", 1 - odds / RULED_OUT),
    ]
    conditions, causes, scores = zip(*rules, strict=True)
    listed = wrong | cases["reason"].notna().to_numpy()
    # A wrong label is likelier a common one, and seldom a relative or one that the text supports.
    surprise = -np.log(cases["p_label"].where(learnt, 1) + 1e-9)
    suspicion = surprise + 0.25 * np.log(support / len(cases))
    suspicion += wrong * (guess.clip(max=1) - 2 * rival.clip(max=1) - related)
    sides = [name_words(table, side, weights, listed) for side, weights in by_word.items()]
    return cases.assign(
        cause=pd.Series(np.select(conditions, causes, "unexplained")).where(listed),
        score=np.select(conditions, scores, 0).round(4),
        evidence=pd.Series(map("; ".join, zip(*sides, strict=True)), cases.index[listed], object),
        relation=relation,
        for_guess=guess.round(2),
        for_rival=rival.round(2),
        suspicion=suspicion.round(4),
    )


def ranked_cases(found: pd.DataFrame) -> pd.DataFrame:
    """Errors before abstentions, and suspect labels first, since a person can correct those."""
    listed = found[found["cause"].notna()]
    keys = listed.assign(
        right=listed["guess"] == listed["label"],
        order=listed["cause"].map(CAUSES.index),
        rank=-listed["suspicion"].where(listed["cause"] == "label_noise", listed["score"]),
    )
    return listed.loc[keys.sort_values(["right", "order", "rank"]).index]
