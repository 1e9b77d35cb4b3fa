"""Eq. 4: how fast an explanation changes between neighbouring reports of one label."""

import numpy as np
import torch
from torch.nn.functional import normalize

from demur.base.neighbours import nearest

NEIGHBOURS = 5


def lipschitz(inputs: np.ndarray, explanations: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each report, `max |g(x) - g(y)| / |x - y|` over its five nearest of the same label.

    Inputs x and explanations g are scaled to unit length, so that no method wins by its scale.
    The result is NaN for a report with no distinct neighbour.
    """
    x, g = (normalize(torch.tensor(rows, dtype=torch.float64)) for rows in (inputs, explanations))
    constants = np.full(len(labels), np.nan)
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        squares, near = nearest(x[rows], x[rows], NEIGHBOURS + 1)
        rates = (g[rows, None] - g[rows][near]).norm(dim=2) / squares.sqrt()
        constants[rows] = np.fmax.reduce(
            rates.masked_fill(squares < 1e-12, torch.nan).numpy(), axis=1
        )
    return constants
