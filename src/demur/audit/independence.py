"""Whether labels are the model's own codes, come back from a registry's export."""

import numpy as np
from scipy.special import pdtr

from demur.abstention.certificate import Certificate
from demur.abstention.decisions import Decisions, Reason

LEVEL = 0.001
FEWEST = 0.1  # of the errors expected; careful coders find fewer than expected, but not so few


def copied_tasks(
    certificate: Certificate, guesses: np.ndarray, decisions: Decisions, labels: np.ndarray
) -> np.ndarray:
    """(tasks,): the labels agree with the codes far more often than is to be expected.

    One task may have too few codes to show it, so the tasks are also tested together.
    """
    judged = (decisions.reasons == Reason.CODED) & (labels >= 0)
    errors = (judged & (guesses != labels)).sum(0)
    # These reports may be easier than the held-out ones, and the confidence may be too modest.
    held_out = [1 - (certificate.results[task].accuracy or 1) for task in certificate.promises]
    expected = np.minimum((judged * (1 - decisions.confidence)).sum(0), judged.sum(0) * held_out)
    return _too_few(errors, expected) | _too_few(errors.sum(), expected.sum())


def _too_few(errors: np.ndarray, expected: np.ndarray) -> np.ndarray:
    return (errors <= FEWEST * expected) & (pdtr(errors, expected) < LEVEL)
