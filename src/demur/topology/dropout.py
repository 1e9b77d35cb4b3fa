"""Prediction statistics by Monte Carlo dropout."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from demur.base.matrices import product
from demur.models.mtcnn.training import dropout_mask

SAMPLES = 30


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


def mean_probabilities(
    features: Tensor,
    head: Tensor,
    bias: Tensor,
    rate: float,
    temperature: float = 1.0,
    seed: int = 0,
) -> np.ndarray:
    """The mean over dropout masks of `softmax(head (mask * features) + bias)`, (reports, classes).

    Dropout follows the pooling, so only the head is run again. All reports meet the same masks, so
    none depends on its batch.
    """
    masks = dropout_mask((SAMPLES, features.shape[1]), rate, torch.Generator().manual_seed(seed))
    total = features.new_zeros(len(features), len(head))
    for mask in masks.to(features.device):
        total += ((product(features, head * mask) + bias) / temperature).softmax(1)
    return (total / SAMPLES).cpu().numpy()
