"""Prediction statistics, from the mean probabilities under Monte Carlo dropout."""

from typing import NamedTuple

import numpy as np


class Statistics(NamedTuple):
    predicted: np.ndarray  # the class of greatest mean probability
    p_true: np.ndarray  # the mean probability of the label

    @classmethod
    def of(cls, probabilities: np.ndarray, labels: np.ndarray) -> "Statistics":
        """A label past the last column, which the model lacks, has probability zero."""
        known = labels < probabilities.shape[1]
        return cls(
            probabilities.argmax(1), probabilities[np.arange(len(labels)), labels * known] * known
        )
