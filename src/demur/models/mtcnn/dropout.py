"""Dropout masks, and Monte Carlo dropout on a trained network."""

import numpy as np
import torch
from torch import Tensor

from demur.base.matrices import product

SAMPLES = 30


def dropout_mask(shape: tuple[int, ...], rate: float, generator: torch.Generator) -> Tensor:
    return (torch.rand(shape, generator=generator, device=generator.device) >= rate) / (1 - rate)


def mean_probabilities(
    features: Tensor,
    weights: Tensor,
    bias: Tensor,
    rate: float,
    temperature: float = 1.0,
    seed: int = 0,
) -> np.ndarray:
    """The mean over masks of `softmax(weights (mask * features) + bias)`, (reports, classes).

    Dropout follows the pooling, so only the output layer is run again. All reports get the same
    masks, so none depends on its batch.
    """
    masks = dropout_mask((SAMPLES, features.shape[1]), rate, torch.Generator().manual_seed(seed))
    total = features.new_zeros(len(features), len(weights))
    for mask in masks.to(features.device):
        total += ((product(features, weights * mask) + bias) / temperature).softmax(1)
    return (total / SAMPLES).cpu().numpy()
