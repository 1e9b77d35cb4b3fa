"""Page's CUSUM, for a fall in accuracy that a long good run would hide from the average."""

from typing import NamedTuple

import numpy as np

ODDS_RATIO = 3.6  # of an error after the fall that it is tuned to: from 97% to 90%
THRESHOLD = 8.0  # on the log likelihood ratio; `benchmarks.desk_audit` measures what it gives


class Fall(NamedTuple):
    start: int  # the first observation after the likeliest moment of the change
    found: int  # the observation at which the alarm rose


def find_fall(right: np.ndarray, promise: float) -> Fall | None:
    """The first n at which `max over k of LLR(right[k..n])` reaches the threshold.

    The ratio is of the fallen accuracy against the promise. While the promise holds, the mean
    number of observations to a false alarm is over `exp(THRESHOLD)`.
    """
    steps = np.log(ODDS_RATIO) * ~right - np.log(promise + ODDS_RATIO * (1 - promise))
    walk = np.append(0, steps.cumsum())
    alarms = np.flatnonzero(walk - np.minimum.accumulate(walk) >= THRESHOLD)
    return Fall(int(walk[: alarms[0]].argmin()), int(alarms[0]) - 1) if len(alarms) else None
