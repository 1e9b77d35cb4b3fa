"""The same tuning and bound, for another model's probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike

from demur.abstention.held_out import HeldOut
from demur.abstention.policy import Policy
from demur.abstention.search import TuningResult
from demur.abstention.settings import PROMISE
from demur.abstention.summary import summarise
from demur.abstention.tuning import tune
from demur.base.errors import InputError
from demur.base.scores import Scores
from demur.base.sequences import as_list
from demur.base.settings import OpenShare, checked
from demur.corpus.splits import patients_of


@dataclass(frozen=True)
class Abstainer:
    policy: Policy
    outcome: TuningResult
    classes: int

    def answers(self, probabilities: ArrayLike) -> np.ndarray:
        """The class number of each row, or -1 where it abstains."""
        summary = summarise(_scores(probabilities, self.classes))
        return np.where(self.policy.decide(summary).reasons == 0, summary.guesses, -1)[:, 0]


def certify(
    probabilities: ArrayLike,
    labels: ArrayLike,
    groups: Sequence | None = None,
    accuracy: float = PROMISE,
) -> Abstainer:
    """Tune on (reports, classes) probabilities for reports that the model did not train on.

    `labels` are column numbers; -1 is missing, and a number past the last column is always wrong.
    """
    accuracy = checked("accuracy", accuracy, OpenShare)
    scores, numbers = _scores(probabilities), np.asarray(labels).reshape(-1, 1)
    count, classes = scores.logits[0].shape
    if len(numbers) != count or not count or not pd.api.types.is_integer_dtype(numbers):
        raise InputError("labels must hold one column number for each row of probabilities.")
    groups = None if groups is None else as_list(groups, "groups")
    if groups is not None and len(groups) != count:
        raise InputError("groups must hold one value for each row of probabilities.")
    held_out = HeldOut.of(scores, summarise(scores), numbers, patients_of(groups, np.arange(count)))
    policy, results = tune(held_out, [classes], [accuracy])
    return Abstainer(policy, results[0], classes)


def _scores(probabilities: ArrayLike, classes: int | None = None) -> Scores:
    values = np.asarray(probabilities, np.float64)
    if values.ndim != 2 or values.shape[1] != (classes or max(values.shape[1], 2)):
        raise InputError(
            f"probabilities must have a row a report and {classes or 'two or more'} columns."
        )
    if not (values >= 0).all() or not np.allclose(values.sum(1), 1, atol=0.01):
        raise InputError("Each row of probabilities must be non-negative and sum to 1.")
    return Scores.from_logits([torch.tensor(np.log(values.clip(min=1e-12))).float()])
