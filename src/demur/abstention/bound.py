"""The accuracy bound."""

import numpy as np
from scipy.special import betaincinv

RISK = 0.05  # the chance allowed of certifying an alpha that breaks the promise


def lower_bound(right: np.ndarray | int, total: np.ndarray | int, risk: float = RISK) -> np.ndarray:
    """The exact one-sided (Clopper-Pearson) lower bound on a proportion."""
    return np.where(right > 0, betaincinv(np.maximum(right, 1), total - right + 1, risk), 0.0)


def upper_bound(right: np.ndarray | int, total: np.ndarray | int, risk: float = RISK) -> np.ndarray:
    return 1 - lower_bound(total - right, total, risk)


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
