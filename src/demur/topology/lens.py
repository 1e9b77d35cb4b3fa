"""The lens: features to 100 dimensions by PCA, and to 2 by Isomap."""

import warnings
from collections.abc import Callable

import numpy as np
import torch
from sklearn.manifold import Isomap

from demur.base.matrices import main_directions, product

REDUCED = 100
ISOMAP_SAMPLE, ISOMAP_NEIGHBOURS = 1500, 15
PCA_SAMPLE, BLOCK = 20_000, 8192


def fit_reduction(features: np.ndarray, seed: int = 0) -> Callable[[np.ndarray], np.ndarray]:
    """The projection on the main directions of (a sample of) the features."""
    sample = torch.tensor(_sample(features, PCA_SAMPLE, seed), dtype=torch.float32)
    centre = sample.mean(0)
    directions = main_directions(sample - centre, REDUCED)

    def reduce(rows: np.ndarray) -> np.ndarray:
        blocks = torch.as_tensor(rows, dtype=torch.float32).split(BLOCK)
        return torch.cat([product(block - centre, directions) for block in blocks]).numpy()

    return reduce


def isomap(points: np.ndarray, seed: int = 0) -> np.ndarray:
    """(points, 2), fitted on a sample, since Isomap holds all its pairs' distances."""
    sample = np.unique(_sample(points, ISOMAP_SAMPLE, seed), axis=0)
    if len(sample) < 4:
        return np.pad(points[:, :2], ((0, 0), (0, max(0, 2 - points.shape[1]))))
    neighbours = min(ISOMAP_NEIGHBOURS, len(sample) - 1)
    method = Isomap(n_neighbors=neighbours, eigen_solver="dense", neighbors_algorithm="brute")
    with warnings.catch_warnings(action="ignore"):  # it joins separate classes itself, and says so
        method.fit(sample)
    return np.concatenate(
        [method.transform(points[i : i + BLOCK]) for i in range(0, len(points), BLOCK)]
    )


def _sample(rows: np.ndarray, most: int, seed: int) -> np.ndarray:
    return rows[np.random.default_rng(seed).permutation(len(rows))[:most]]
