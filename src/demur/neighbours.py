"""Nearest-neighbour search."""

import numpy as np
import torch
from scipy.spatial import KDTree

from demur.matrices import product

BLOCK = 2**21  # distances held at once
TREE_DIMENSIONS = 3
APPROXIMATE_FROM = 400_000  # points; docs/benchmarks.md has the measurement


def nearest(
    queries: torch.Tensor, points: torch.Tensor, k: int
) -> tuple[torch.Tensor, torch.Tensor]:
    """Squared Euclidean distances and rows of each query's k nearest points, nearest first.

    Exact: in blocks on the tensors' device, or in a few dimensions by a tree.
    Only where a CPU must match very many queries with
    very many points does pynndescent take over.
    """
    k = min(k, len(points))
    if not points.is_cuda and min(len(queries), len(points)) >= APPROXIMATE_FROM:
        return _approximate(queries, points, k)
    if not points.is_cuda and points.shape[1] <= TREE_DIMENSIONS and len(points) > 64 * k:
        lengths, found = KDTree(points.numpy()).query(queries.numpy(), np.arange(1, k + 1))
        return torch.from_numpy(lengths**2).to(points.dtype), torch.from_numpy(found)
    # |q - p|^2 = |q|^2 - (2 q.p - |p|^2), and the bracket is one matrix product.
    lifted = torch.cat([2 * points, -points.square().sum(1, keepdim=True)], dim=1)
    rows_at_once = max(64, BLOCK * (128 if points.is_cuda else 1) // max(len(points), 1))
    distances, rows = [], []
    for block in queries.split(rows_at_once):
        closeness = product(torch.nn.functional.pad(block, (0, 1), value=1), lifted)
        best, where = _top(closeness, k)
        distances.append((block.square().sum(1, keepdim=True) - best).clamp_(min=0))
        rows.append(where)
    return torch.cat(distances), torch.cat(rows)


def _top(values: torch.Tensor, k: int) -> tuple[torch.Tensor, torch.Tensor]:
    if k != 1 or values.is_cuda:
        return values.topk(k)
    where = torch.from_numpy(values.numpy().argmax(1)[:, None])  # vectorised, unlike torch's
    return values.gather(1, where), where


def _approximate(
    queries: torch.Tensor, points: torch.Tensor, k: int
) -> tuple[torch.Tensor, torch.Tensor]:
    from pynndescent import NNDescent

    # It loses exact copies, so it is given the distinct points and the copies are put back.
    distinct, owner, copies = np.unique(
        points.numpy(), axis=0, return_inverse=True, return_counts=True
    )
    index = NNDescent(distinct, n_neighbors=min(30, len(distinct) - 1), random_state=0)
    found, distances = index.query(queries.numpy(), min(k, len(distinct)))
    ends = copies[found].cumsum(1)
    ranks = np.arange(k)
    which = np.stack([(ends <= rank).sum(1) for rank in ranks], axis=1)
    group = np.take_along_axis(found, which, 1)
    copy = ranks - np.take_along_axis(ends, which, 1) + copies[group]
    rows = np.argsort(owner, kind="stable")[(copies.cumsum() - copies)[group] + copy]
    return torch.from_numpy(np.take_along_axis(distances, which, 1) ** 2), torch.from_numpy(rows)
