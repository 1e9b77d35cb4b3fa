"""How familiar each class's reports were at certification, which the drift check compares with."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from demur.abstention.novelty import NoveltyGate

LOW = 0.15  # this share of a class's coded reports have what counts as low familiarity
PRIOR = 10  # reports; a class with few is taken to be like the task's others


@dataclass(frozen=True)
class Baseline:
    """For each class of one task."""

    shares: list[float]  # of the reports, that were guessed as it; empty if that is not known
    unfamiliar: list[float]  # the share of the reports guessed as it that the gate declined
    low_familiarity: list[float]  # among its coded reports, the quantile at `low_share`
    low_share: float = LOW

    @classmethod
    def fit(
        cls,
        gate: NoveltyGate,
        guesses: np.ndarray,
        familiarity: np.ndarray,
        coded: np.ndarray,
        deployed: np.ndarray,
    ) -> "Baseline":
        """The `deployed` network scored few of the reports, and may find a class less familiar
        than the others do. So each figure is its own or that of them all, whichever is laxer.
        """
        if not gate.class_means or not coded.any():
            return cls.assumed(gate)
        classes, declined = len(gate.class_means), familiarity < gate.min_ratio

        def by_class(statistic: Callable, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
            estimates = [np.full(classes, statistic(values[rows]))]
            for among in (rows, rows & deployed):
                estimates.append(estimate := estimates[-1].copy())
                for number, own in pd.Series(values[among]).groupby(guesses[among]):
                    estimate[number] += (statistic(own) - estimate[number]) / (1 + PRIOR / len(own))
            return np.array(estimates[1:])

        return cls(
            (np.bincount(guesses, minlength=classes) / len(guesses)).tolist(),
            by_class(np.mean, declined, np.ones_like(coded)).max(0).tolist(),
            by_class(partial(np.quantile, q=LOW), familiarity, coded).min(0).tolist(),
        )

    @classmethod
    def assumed(cls, gate: NoveltyGate) -> "Baseline":
        """From the gate alone, which is all that a model of format 1 has. The shares are TCGA's."""
        classes = len(gate.class_means)
        return cls([], [0.05] * classes, [(1 + gate.min_ratio) / 2] * classes, low_share=0.08)
