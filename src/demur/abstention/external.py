"""The same tuning and bound, for another model's probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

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
    *,
    classes: Sequence | None = None,
    minus_one: Literal["missing", "unseen"] | None = None,
) -> Abstainer:
    """Tune on (reports, classes) probabilities for reports that the model did not train on.

    Given the columns' `classes`, `labels` are the labels themselves: a null is missing, and any
    other that is not a class is always wrong. Otherwise they are column numbers, and a number past
    the last column is always wrong. `minus_one` then says what -1 means.
    """
    accuracy, scores = checked("accuracy", accuracy, OpenShare), _scores(probabilities)
    count, width = scores.logits[0].shape
    if classes is None:
        numbers = _checked_numbers(np.asarray(labels).ravel(), width, minus_one)
    else:
        numbers = _numbered(as_list(labels, "labels"), as_list(classes, "classes"), width)
    if len(numbers) != count or not count:
        raise InputError("labels must hold one value for each row of probabilities.")
    groups = None if groups is None else as_list(groups, "groups")
    if groups is not None and len(groups) != count:
        raise InputError("groups must hold one value for each row of probabilities.")
    patients = patients_of(groups, np.arange(count))
    held_out = HeldOut.of(scores, summarise(scores), numbers[:, None], patients)
    policy, results = tune(held_out, [width], [accuracy])
    return Abstainer(policy, results[0], width)


def _checked_numbers(numbers: np.ndarray, width: int, minus_one: str | None) -> np.ndarray:
    if not pd.api.types.is_integer_dtype(numbers) or (numbers < -1).any():
        raise InputError("labels must be column numbers, unless classes= names the columns.")
    if minus_one not in ("missing", "unseen") and (minus_one or (numbers == -1).any()):
        raise InputError(
            "A label of -1 may be missing, or one that the model never saw, which is an error. "
            "Give the labels themselves with classes=, or say minus_one='missing' or 'unseen'."
        )
    numbers = numbers.astype(np.int64)
    return np.where(numbers == -1, width, numbers) if minus_one == "unseen" else numbers


def _numbered(labels: list, classes: list, width: int) -> np.ndarray:
    columns, values = pd.Index(classes, dtype=object), pd.Index(labels, dtype=object)
    if len(columns) != width or not columns.is_unique:
        raise InputError("classes must name each column of probabilities once.")
    numbers = columns.get_indexer(values)
    if (numbers < 0).all():
        raise InputError("No label is one of the classes: check that their types agree.")
    return np.where(values.isna(), -1, np.where(numbers < 0, width, numbers))


def _scores(probabilities: ArrayLike, classes: int | None = None) -> Scores:
    values = np.asarray(probabilities, np.float64)
    if values.ndim != 2 or values.shape[1] != (classes or max(values.shape[1], 2)):
        raise InputError(
            f"probabilities must have a row a report and {classes or 'two or more'} columns."
        )
    if not (values >= 0).all() or not np.allclose(values.sum(1), 1, atol=0.01):
        raise InputError("Each row of probabilities must be non-negative and sum to 1.")
    return Scores.from_logits([torch.tensor(np.log(values.clip(min=1e-12))).float()])
