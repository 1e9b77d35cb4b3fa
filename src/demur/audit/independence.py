"""Whether labels are the model's own codes, come back from a registry's export."""

import numpy as np
from scipy.special import pdtr

from demur.abstention.certificate import Certificate
from demur.abstention.decisions import Decisions, Reason

LEVEL = 0.001
LEAST_DECLINED = 10
FEWEST = 0.1  # of the errors expected; careful coders find fewer than expected, but not so few


def are_own_codes(
    certificate: Certificate, guesses: np.ndarray, decisions: Decisions, labels: np.ndarray
) -> bool:
    """Whether they agree with the codes too often, or are blank just where the model abstains.

    If one task's are, none can be trusted. One task may have too few codes to show it, so the
    tasks are also tested together.
    """
    judged = (decisions.reasons == Reason.CODED) & (labels >= 0)
    errors = (judged & (guesses != labels)).sum(0)
    # These reports may be easier than the held-out ones, and the confidence may be too modest.
    held_out = [1 - (certificate.results[task].accuracy or 1) for task in certificate.promises]
    expected = np.minimum((judged * (1 - decisions.confidence)).sum(0), judged.sum(0) * held_out)
    declined = (decisions.reasons > Reason.CODED) & (decisions.reasons < Reason.NOT_APPLICABLE)
    # The chance that every declined report would be blank, if blanks fell at random.
    blank = 1 - judged.sum(0) / (decisions.reasons == Reason.CODED).sum(0).clip(min=1)
    mirrored = ~(declined & (labels >= 0)).any(0) & (blank ** declined.sum(0) < LEVEL)
    mirrored &= (errors == 0) & (declined.sum(0) >= LEAST_DECLINED)
    return bool(
        (_too_few(errors, expected) | mirrored).any() or _too_few(errors.sum(), expected.sum())
    )


def _too_few(errors: np.ndarray, expected: np.ndarray) -> np.ndarray:
    return (errors <= FEWEST * expected) & (pdtr(errors, expected) < LEVEL)
