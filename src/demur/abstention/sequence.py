"""Testing a sequence of thresholds at one overall risk, by fixed-sequence testing with fallback.

Test i starts with its share of the risk. One that passes hands all its risk to the next, and one
that fails loses it (Wiens, 2003). Nothing in the plan may depend on which answers were right.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, bdtrik

from demur.abstention.bound import RISK

FIRST_START = 150  # coded patients; fewer can seldom prove anything
DRAWS, MISCALIBRATION = 400, 0.25  # of the simulation; the deviation of the log of the error rate


class Plan(NamedTuple):
    """Each array is (..., thresholds)."""

    shares: np.ndarray  # of the risk
    tested: np.ndarray  # a threshold that is skipped is not certified, and risks nothing


def certified(right: np.ndarray, total: np.ndarray, plan: Plan, promise: float) -> np.ndarray:
    """Which thresholds are proved to reach `promise`, by exact one-sided binomial tests."""
    p_values = bdtr(total - right, total.astype(int), 1 - promise)
    passed = np.zeros(np.broadcast_shapes(p_values.shape, plan.shares.shape), bool)
    held = np.zeros(passed[..., 0].shape)
    for i in range(len(total)):
        held = held + plan.shares[..., i] * RISK
        passed[..., i] = plan.tested[..., i] & (p_values[..., i] <= held) & (held > 0)
        held = held * (passed[..., i] | ~plan.tested[..., i])
    return passed


def best_plan(expected: np.ndarray, total: np.ndarray, promise: float) -> Plan:
    """The plan that certifies most, on average, if errors come at about the `expected` rate.

    One start wastes no risk, but a few unlucky errors there end the sequence. So where evidence is
    plentiful, the risk is spread over several.
    """
    rng, plans = np.random.default_rng(0), _plans(total, promise)
    steps = np.diff(np.maximum.accumulate(total - expected), prepend=0).clip(min=0)
    errors = rng.poisson(rng.lognormal(0, MISCALIBRATION, (DRAWS, 1, 1)) * steps).cumsum(2)
    passed = certified((total - errors).clip(min=0), total, plans, promise)  # (draws, plans, ...)
    best = (passed * total).max(2).mean(0).argmax()
    return Plan(plans.shares[best], plans.tested[best])


def _plans(total: np.ndarray, promise: float) -> Plan:
    """Runs of starts at each doubling, the longest first; each with and without skipping."""
    reached, count = np.maximum.accumulate(total), len(total)
    # A test is most powerful just after the number of errors that it allows has gone up.
    allowed = np.floor(np.nan_to_num(bdtrik(RISK, reached, 1 - promise)))
    rises = np.diff(allowed, prepend=-1) > 0
    shares, tested = [], []
    for mask in (np.ones(count, bool), rises):
        places = np.flatnonzero(mask)
        for length in (20, 3, 2, 1):
            for first in FIRST_START * 1.25 ** np.arange(1 if length == 20 else 14):
                sizes = first * 2.0 ** np.arange(length)
                found = np.searchsorted(reached[places], sizes).clip(max=len(places) - 1)
                row = np.zeros(count)
                row[places[found]] = np.sqrt(total[places[found]] + 1)
                shares.append(row / row.sum())
                tested.append(mask)
    return Plan(np.array(shares), np.array(tested))
