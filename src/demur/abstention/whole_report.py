"""Certifying `auto`: that all of a report's required fields are right at once."""

from dataclasses import replace

import numpy as np

from demur.abstention.decisions import wholly_right
from demur.abstention.gated import Gated, Split, candidates
from demur.abstention.policy import Policy
from demur.abstention.search import ThresholdCurve, TuningResult, choose, explain_failure


def tune_auto(
    splits: list[Split], policies: list[Policy], promise: float, seed: int, most: float = np.inf
) -> TuningResult:
    """The limit on a report's expected errors, up to `most`. Each split has its own policy."""
    parts, required = [], policies[0].required
    for policy, (_, _, test) in zip(policies, splits, strict=True):
        reasons = policy.whole_reasons(test.guesses, test)
        judged = test.labels[:, required].max(1) >= 0
        if policy.screen:  # dismissals have their own promise, and would flatter this one
            judged &= ~policy.screen.dismissed(reasons, test.guesses)
        parts.append(replace(test, reasons=reasons)[judged])
    tested = Gated.join(parts)
    errors = policies[0].expected_errors(tested.reasons, tested.confidence)
    if np.isinf(errors).all():
        return TuningResult(promise, "blocked")
    limits = np.unique(candidates(errors[np.isfinite(errors)]).clip(max=most))
    right = wholly_right(*(x[:, required] for x in (tested.reasons, tested.guesses, tested.labels)))
    kept = [errors <= limit for limit in limits]
    curve = ThresholdCurve.trace(limits, kept, right, np.exp(-errors), tested.patients)
    return choose(curve, promise, seed) or explain_failure(curve, promise)
