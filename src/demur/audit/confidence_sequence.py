"""Bounds on an accuracy that hold at every sample size at once, however often they are read.

This is Robbins's beta-binomial mixture. Against the true accuracy, the mixture's likelihood ratio
is a martingale of mean 1, so by Ville's inequality it ever reaches 1 / risk with at most that risk.
"""

import numpy as np
from scipy.special import betaln, xlog1py, xlogy

_BISECTIONS = 30


def excludes(
    accuracy: np.ndarray | float, right: np.ndarray, total: np.ndarray, promise: float, risk: float
) -> np.ndarray:
    """Whether `B(a + right, b + wrong) / B(a, b) >= accuracy^right (1 - accuracy)^wrong / risk`.

    The prior Beta(a, b) has one error and the promise as its mean, so the bounds are tightest
    where the verdict is decided.
    """
    a, b, wrong = promise / (1 - promise), 1, total - right
    mixture = betaln(a + right, b + wrong) - betaln(a, b)
    return mixture - xlogy(right, accuracy) - xlog1py(wrong, -accuracy) >= -np.log(risk)


def confidence_bounds(
    right: np.ndarray, total: np.ndarray, promise: float, risk: float
) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and the highest accuracy that each pair of counts does not exclude."""

    def bound(limit: float) -> np.ndarray:
        inside, outside = right / total, np.full(len(total), limit)
        for _ in range(_BISECTIONS):
            middle = (inside + outside) / 2
            out = excludes(middle, right, total, promise, risk)
            inside, outside = np.where(out, inside, middle), np.where(out, middle, outside)
        return outside

    return bound(0.0), bound(1.0)
