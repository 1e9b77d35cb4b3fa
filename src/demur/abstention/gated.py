"""Held-out reports that have been through the gates, split for fitting and for testing."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from demur.abstention.gates import GateResult, Gates
from demur.abstention.held_out import HeldOut

CANDIDATES = 200
UNLIKE, UNLIKE_LEVEL = 0.1, 0.001  # Kolmogorov-Smirnov distance and p, between expected losses


@dataclass(frozen=True)
class Gated(GateResult):
    guesses: np.ndarray
    labels: np.ndarray
    patients: np.ndarray
    deployed: np.ndarray

    @classmethod
    def of(cls, gates: Gates, held_out: HeldOut) -> "Gated":
        return cls(
            **vars(gates.apply(held_out)),
            guesses=held_out.guesses,
            labels=held_out.labels,
            patients=held_out.patients,
            deployed=held_out.deployed,
        )


class Split(NamedTuple):
    gates: Gates
    fit: Gated  # the gates were fitted on these, and they choose the open classes
    test: Gated  # other patients


def poolable(splits: list[Split], tasks: Iterable[int]) -> list[Split]:
    """Only the deployed network's reports, if the other folds' networks score a task unlike it."""
    from scipy.stats import ks_2samp  # here, since it is slow to import

    tested = Gated.join([each.test for each in splits])
    for task in tasks:
        known = tested[tested.labels[:, task] >= 0]
        own, others = (
            known.expected_loss[rows, task] for rows in (known.deployed, ~known.deployed)
        )
        if len(own) and len(others):
            found = ks_2samp(own, others, method="asymp")
            if found.statistic > UNLIKE and found.pvalue < UNLIKE_LEVEL:
                return [each._replace(test=each.test[each.test.deployed]) for each in splits]
    return splits


def candidates(scores: np.ndarray) -> np.ndarray:
    """Thresholds at evenly spaced quantiles, chosen without the labels."""
    if not len(scores):
        return np.zeros(1)
    cuts = np.unique(
        np.quantile(scores, np.arange(1, CANDIDATES + 1) / CANDIDATES, method="higher")
    )
    # Between scores, not on them, or a refitted head could tip a mass of tied ones over the cut.
    distinct = np.append(np.unique(scores), 1.2 * scores.max())
    return (cuts + distinct[np.searchsorted(distinct[:-1], cuts) + 1]) / 2
