"""Mapper's parameters, estimated from the data after Carriere, Michel and Oudot (2018)."""

import numpy as np
import torch

from demur.base.neighbours import nearest

GAIN = 0.4  # the rule allows 1/3 to 1/2
BETA = 0.001
SUBSAMPLES = 5
PAIR_SAMPLE = 2000
MOST_INTERVALS = 10


def hausdorff_scale(points: torch.Tensor, seed: int = 0) -> float:
    """delta: the mean Hausdorff distance to subsamples of size n / log10(n)^(1 + beta)."""
    count, generator = len(points), torch.Generator().manual_seed(seed)
    size = min(count - 1, int(count / np.log10(count) ** (1 + BETA)))
    orders = (torch.randperm(count, generator=generator) for _ in range(SUBSAMPLES))
    farthest = [nearest(points[o[size:]], points[o[:size]], 1)[0].max() for o in orders]
    return float(np.mean([square.sqrt().item() for square in farthest]))


def interval_counts(
    points: torch.Tensor, lens: np.ndarray, delta: float, seed: int = 0
) -> list[int]:
    """For each lens, how many intervals of length `r = max |f(x) - f(y)| / gain` cover its range.

    The maximum is over pairs within delta, among a sample of the points.
    """
    rows = np.random.default_rng(seed).permutation(len(points))[:PAIR_SAMPLE]
    far = (torch.cdist(points[rows], points[rows]) > delta).cpu()
    counts = []
    for values, spread in zip(torch.from_numpy(lens[rows]).T, np.ptp(lens, axis=0), strict=True):
        length = (values[:, None] - values).masked_fill_(far, 0).max().item() / GAIN
        steps = spread / (length * (1 - GAIN)) if length else MOST_INTERVALS * (spread > 0)
        counts.append(int(np.clip(np.ceil(steps), 1, MOST_INTERVALS)))
    return counts
