"""How many coded reports an audit needs, for a good chance of proving the promise."""

import numpy as np
from scipy.special import bdtr

from demur.abstention.bound import RISK
from demur.abstention.certificate import Certificate
from demur.abstention.settings import MARGIN

POWER = 0.8
BEST_ACCURACY = 0.8  # of the way from the promise to 100%; a perfect record is partly luck


def cases_to_prove(accuracy: float, promise: float) -> int:
    """About the fewest with which codes of this accuracy prove the promise, at `POWER`."""
    least = promise + min(MARGIN, (1 - promise) / 2)
    accuracy = float(np.clip(accuracy, least, promise + BEST_ACCURACY * (1 - promise)))
    sizes = np.unique(np.geomspace(10, 1e7, 1500).astype(int))
    # The most errors that still prove it, by bisection; -1 where even none would not.
    proving, failing = np.full(len(sizes), -1), sizes.copy()
    while (failing - proving > 1).any():
        middle = (proving + failing + 1) // 2
        proves = bdtr(middle, sizes, 1 - promise) <= RISK
        proving, failing = np.where(proves, middle, proving), np.where(proves, failing, middle)
    power = np.where(proving >= 0, bdtr(proving.clip(min=0), sizes, 1 - accuracy), 0)
    return int(sizes[np.argmax(power >= POWER)])


def sample_sizes(certificate: Certificate, coded: dict[str, float]) -> dict[str, int]:
    """By task, the reports to draw. `coded` is the share of those drawn that it codes."""
    sizes = {}
    for task, share in coded.items():
        if share and (result := certificate.results.get(task)):
            cases = cases_to_prove(result.accuracy or result.promise, result.promise)
            sizes[task] = int(np.ceil(cases / share))
    return sizes
