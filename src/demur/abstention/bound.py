"""The accuracy bound, and the test that allows for the search over alphas."""

import numpy as np
from scipy.special import betaincinv

RISK = 0.05  # the chance allowed of certifying an alpha that breaks the promise
FIRST_START = 150  # coded patients; fewer can seldom prove anything


def lower_bound(right: np.ndarray | int, total: np.ndarray | int, risk: float = RISK) -> np.ndarray:
    """The exact one-sided (Clopper-Pearson) lower bound on a proportion."""
    return np.where(right > 0, betaincinv(np.maximum(right, 1), total - right + 1, risk), 0.0)


def upper_bound(right: np.ndarray | int, total: np.ndarray | int, risk: float = RISK) -> np.ndarray:
    return 1 - lower_bound(total - right, total, risk)


def fixed_sequence_test(
    right: np.ndarray, total: np.ndarray, shares: np.ndarray, promise: float
) -> np.ndarray:
    """Which of a sequence of thresholds are proved to reach `promise`, at family-wise `RISK`.

    This is fixed-sequence testing with fallback (Wiens, 2003). Test i starts with `shares[i]` of
    the risk. A test that passes hands all its risk to the next; one that fails loses it.
    Neither the order nor the shares may depend on which answers were right.
    """
    passed, held = np.zeros(len(total), bool), 0.0
    for i, share in enumerate(shares):
        held += share * RISK
        passed[i] = held > 0 and lower_bound(right[i], total[i], held) >= promise
        held *= passed[i]
    return passed


def starting_shares(expected: np.ndarray, total: np.ndarray, promise: float) -> np.ndarray:
    """Spread the risk over a few thresholds at which testing may begin.

    With one start, a few unlucky errors there would end the sequence. So there is one at each
    doubling of the number coded, wherever the `expected` number of right answers would pass.
    """
    sizes = FIRST_START * 2 ** np.arange(20)
    starts = np.unique(
        np.searchsorted(np.maximum.accumulate(total), sizes).clip(max=len(total) - 1)
    )
    expected_bounds = lower_bound(expected[starts], total[starts])
    starts = starts[expected_bounds >= min(promise, expected_bounds.max())]
    shares = np.zeros(len(total))
    shares[starts] = np.sqrt(total[starts] + 1)
    return shares / shares.sum()


def cases_needed(accuracy: float, promise: float) -> int:
    """About how many cases, right at this rate, prove a lower promise."""
    sizes = np.geomspace(1, 1e9, 3000).round()
    return int(sizes[np.argmax(lower_bound(sizes * accuracy, sizes) >= promise)])


def once_each(kept: np.ndarray, patients: np.ndarray, order: np.ndarray) -> np.ndarray:
    """One kept row of each patient: the first in `order`, a permutation blind to the labels.

    A patient's reports err together, so counting them all would overstate the evidence.
    """
    rows = order[kept[order]]
    return rows[np.unique(patients[rows], return_index=True)[1]]
