"""Which classes a task may code, and up to what alpha.

A class's precision is estimated with a prior from its peers, so that one with few cases is judged
mostly by the others that have few. A class that fails may pass at a stricter alpha.
"""

import numpy as np

from demur.abstention.gated import Gated
from demur.abstention.policy import TaskThreshold
from demur.abstention.settings import PROMISE

# Each share of the task's alpha, and the precision needed there. The best of several tries is
# partly luck, so the later ones need more.
TIERS = {1: 0.91, 1 / 2: 0.94, 1 / 4: 0.94, 1 / 8: 0.94}
FEW = 20  # coded patients; classes with fewer share a prior


def class_thresholds(
    fitted: Gated, task: int, alphas: np.ndarray, promise: float, prior_cases: float
) -> list[TaskThreshold]:
    """For each of the task's `alphas`. A patient counts once."""
    own = fitted[(fitted.labels[:, task] >= 0) & (fitted.reasons[:, task] == 0)]
    tried = np.outer(alphas, list(TIERS))
    cuts, place = np.unique(tried, return_inverse=True)
    precision = _precision(own, task, 2 * cuts, prior_cases)[place.reshape(tried.shape)]
    slack = max(0, PROMISE - promise)  # a lower promise lowers the gate with it
    passes = precision >= np.array(list(TIERS.values()))[:, None] - slack
    limits = (passes * tried[..., None]).max(1)  # (alphas, classes)
    return [
        TaskThreshold(alpha, np.flatnonzero(row).tolist(), row[row > 0].tolist())
        for alpha, row in zip(alphas.tolist(), limits, strict=True)
    ]


def _precision(own: Gated, task: int, cuts: np.ndarray, prior_cases: float) -> np.ndarray:
    """(cuts, classes), of the guesses whose expected loss is within each cut; 0 without any."""
    guesses, weights = own.guesses[:, task], 1 / np.bincount(own.patients)[own.patients]
    cells = np.searchsorted(cuts, own.expected_loss[:, task]), guesses
    total, right = np.zeros((2, len(cuts) + 1, guesses.max(initial=0) + 1))
    np.add.at(total, cells, weights)
    np.add.at(right, cells, weights * (guesses == own.labels[:, task]))
    total, right = total.cumsum(0)[:-1], right.cumsum(0)[:-1]

    def pooled(classes: np.ndarray) -> np.ndarray:
        hits, cases = ((each * classes).sum(1, keepdims=True) for each in (right, total))
        return (hits + 1) / (cases + 2)  # Laplace's rule: a handful of right answers opens nothing

    prior = np.where(total < FEW, pooled(total < FEW), pooled(total >= 0))
    return (right + prior_cases * prior) / (total + prior_cases) * (total > 0)
