"""Nearest-neighbour search."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import torch

from demur.base.matrices import product

BLOCK = 2**21  # distances held at once
TREE_DIMENSIONS = 3
APPROXIMATE_FROM = 50_000  # points; docs/benchmarks.md has the measurement


def nearest(
    queries: torch.Tensor, points: torch.Tensor, k: int
) -> tuple[torch.Tensor, torch.Tensor]:
    """Squared Euclidean distances and rows of each query's k nearest points, nearest first.

    Exact: in blocks on the tensors' device, or in a few dimensions by a tree. Only where a CPU
    must match very many queries with very many points does pynndescent take over.
    """
    k = min(k, len(points))
    if not points.is_cuda and points.shape[1] <= TREE_DIMENSIONS and len(points) > 64 * k:
        from scipy.spatial import KDTree  # here, since prediction never needs it

        lengths, found = KDTree(points.numpy()).query(queries.numpy(), np.arange(1, k + 1))
        return torch.from_numpy(lengths**2).to(points.dtype), torch.from_numpy(found)
    if not points.is_cuda and min(len(queries), len(points)) >= APPROXIMATE_FROM:
        with suppress(RuntimeError):  # pynndescent can't be imported if no folder is writable
            return _approximate(queries, points, k)
    # |q - p|^2 = (q, 1, |q|^2) . (-2 p, |p|^2, 1), so all the distances are one matrix product.
    lifted = torch.cat([-2 * points, _with_square(points)[:, -2:].flip(1)], dim=1)
    rows_at_once = max(64, BLOCK * (128 if points.is_cuda else 1) // max(len(points), 1))
    blocks = _with_square(queries).split(rows_at_once)
    squares, rows = zip(*(_smallest(product(block, lifted), k) for block in blocks), strict=True)
    return torch.cat(squares).clamp_(min=0), torch.cat(rows)


def _with_square(points: torch.Tensor) -> torch.Tensor:
    squares = points.square().sum(1, keepdim=True)
    return torch.cat([points, torch.ones_like(squares), squares], dim=1)


def _smallest(squares: torch.Tensor, k: int) -> tuple[torch.Tensor, torch.Tensor]:
    """`topk`, but at its two extremes by NumPy, which is vectorised where torch is not."""
    if k == 1 and not squares.is_cuda:
        where = torch.from_numpy(squares.numpy().argmin(1)[:, None])
        return squares.gather(1, where), where
    if squares.is_cuda or k < squares.shape[1] or squares.dtype != torch.float32:
        return squares.topk(k, largest=False)
    # Non-negative floats sort as their bits do, so each can carry its row in one 64-bit key.
    keys = squares.clamp_(min=0).view(torch.int32).long()
    keys.bitwise_left_shift_(32).add_(torch.arange(k))
    with ThreadPoolExecutor() as pool:
        list(pool.map(np.ndarray.sort, np.array_split(keys.numpy(), torch.get_num_threads())))
    return (keys >> 32).int().view(torch.float32), keys.bitwise_and_(2**32 - 1)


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
