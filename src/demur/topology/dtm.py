"""The distance to a measure (dtm), exact on distinct points weighted by their counts."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from demur.base.neighbours import nearest

MASSES = (0.05, 0.1, 0.25)
BLOCK, DEPTH = 2**20, 256


def dtm(
    queries: Tensor,
    points: Tensor,
    counts: Tensor,
    masses: Sequence[float] = MASSES,
    wanted: Tensor | None = None,
) -> np.ndarray:
    """Eq. 3: the mean squared distance from a query to the K = m N nearest of N points.

    `counts` is (multisets, points). Where K falls inside a point's count, that count is split. One
    ordering of a query's neighbours serves every multiset and every m. Returns (multisets, queries,
    masses), with NaN for an empty multiset and where the mask `wanted` (multisets, queries) is off.
    """
    out = torch.full((len(counts), len(queries), len(masses)), torch.nan, dtype=torch.float64)
    m = torch.tensor(masses, dtype=torch.float64, device=points.device)
    if wanted is None:
        wanted = torch.ones(out.shape[:2], dtype=torch.bool)
    wanted = wanted & counts.any(1).cpu()[:, None]
    if not wanted.any():
        return out.numpy()
    used = counts.any(0).nonzero()[:, 0]
    points, used = points[used], used.to(points.device)
    for block in wanted.any(0).nonzero()[:, 0].split(max(1, BLOCK // len(points))):
        squares, order = nearest(queries[block], points, len(points))
        for multiset, rows in enumerate(wanted[:, block]):
            if rows.any():
                weights = counts[multiset].to(points.device, torch.float64)[used]
                own = (squares, order) if rows.all() else (squares[rows], order[rows])
                out[multiset, block[rows]] = _mean_within(*own, weights / weights.sum(), m).cpu()
    return out.numpy()


def _mean_within(squares: Tensor, order: Tensor, measure: Tensor, m: Tensor) -> Tensor:
    """Most neighbours lie beyond the largest m, so go only as deep as some query needs."""
    depth = DEPTH
    while True:
        shares = measure.take(order[:, :depth])
        mass = shares.cumsum(1)
        if depth >= len(measure) or mass[:, -1].min() >= m.max():
            break
        depth *= 3
    last = torch.searchsorted(mass, m.expand(len(mass), -1).contiguous())
    last.clamp_(max=mass.shape[1] - 1)
    total = shares.mul_(squares[:, :depth]).cumsum_(1)
    surplus = (mass.gather(1, last) - m) * squares.gather(1, last)
    return (total.gather(1, last) - surplus) / m
