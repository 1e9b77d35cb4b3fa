"""The same tuning and bound, for another model's probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike

from demur.abstention.policy import Policy
from demur.abstention.search import TuningResult
from demur.abstention.summary import ScoreSummary, Truth, cross_entropy
from demur.abstention.tuning import PROMISE, tune
from demur.base.errors import InputError
from demur.base.settings import check_share
from demur.corpus.splits import patients_of


@dataclass(frozen=True)
class Abstainer:
    policy: Policy
    outcome: TuningResult
    classes: int

    def answers(self, probabilities: ArrayLike) -> np.ndarray:
        """The class number of each row, or -1 where it abstains."""
        evidence = ScoreSummary.from_logits([_logits(probabilities, self.classes)])
        return np.where(self.policy.decide(evidence).reasons == 0, evidence.guesses, -1)[:, 0]


def certify(
    probabilities: ArrayLike,
    labels: ArrayLike,
    groups: Sequence | None = None,
    accuracy: float = PROMISE,
) -> Abstainer:
    """Tune on (reports, classes) probabilities for reports that the model did not train on.

    `labels` are column numbers; -1 is missing, and a number past the last column is always wrong.
    """
    check_share("accuracy", accuracy)
    logits, numbers = [_logits(probabilities)], np.asarray(labels).reshape(-1, 1)
    count, classes = logits[0].shape
    if len(numbers) != count or not count or not pd.api.types.is_integer_dtype(numbers):
        raise InputError("labels must hold one column number for each row of probabilities.")
    if groups is not None and len(groups) != count:
        raise InputError("groups must hold one value for each row of probabilities.")
    truth = Truth(numbers, cross_entropy(logits, numbers), patients_of(groups, np.arange(count)))
    policy, outcomes = tune(ScoreSummary.from_logits(logits), truth, [classes], [accuracy])
    return Abstainer(policy, outcomes[0], classes)


def _logits(probabilities: ArrayLike, classes: int | None = None) -> torch.Tensor:
    values = np.asarray(probabilities, np.float64)
    if values.ndim != 2 or values.shape[1] != (classes or max(values.shape[1], 2)):
        raise InputError(
            f"probabilities must have a row a report and {classes or 'two or more'} columns."
        )
    if not (values >= 0).all() or not np.allclose(values.sum(1), 1, atol=0.01):
        raise InputError("Each row of probabilities must be non-negative and sum to 1.")
    return torch.tensor(np.log(values.clip(min=1e-12))).float()
