"""The pooling kernel in numba. `lookup.py` says what it computes."""

from typing import Any

import numba
import numpy as np
import torch

from demur.base.kernels import kernel
from demur.base.threads import split_for_threads
from demur.models.mtcnn.lanes import LANES, add, if_greater, load, spread, store


class Pooling:
    """Fills the outputs for a batch, a slab of the table at a time."""

    # Sixteen filters of each width: the common words' rows then fit in a core's own cache.
    slab_filters = LANES

    def __init__(self, ids: torch.Tensor, offsets: torch.Tensor, *others: torch.Tensor) -> None:
        shares = split_for_threads(offsets.numpy())
        self.arrays = (ids.numpy(), offsets.numpy(), shares, *(each.numpy() for each in others))

    def __call__(self, slab: torch.Tensor, column: int) -> None:
        _pool(slab.numpy(), column, *self.arrays)


@kernel(inline="always")
def _better(best_so_far: Any, value: Any, start: int) -> Any:
    """The best (value, start) after one more window. The first of equals stays."""
    best, where = best_so_far
    here = spread(np.int32(start))
    return if_greater(value, best, value, best), if_greater(value, best, here, where)


@kernel(parallel=True)
def _pool(
    slab: np.ndarray,
    column: int,
    ids: np.ndarray,
    offsets: np.ndarray,
    shares: np.ndarray,
    origin: np.ndarray,
    peaks: np.ndarray,
    starts: np.ndarray,
    parts: np.ndarray,
) -> None:
    for share in numba.prange(len(shares) - 1):
        for report in range(shares[share], shares[share + 1]):
            words = ids[offsets[report] : offsets[report + 1]]
            _pool_report(slab, column, words, report, peaks, starts)
            if len(parts):
                _winning_parts(slab, column, words, report, starts, origin, parts)


@kernel()
def _pool_report(
    slab: np.ndarray,
    column: int,
    words: np.ndarray,
    report: int,
    peaks: np.ndarray,
    starts: np.ndarray,
) -> None:
    # a, b and c are the widths 3, 4 and 5; a2 is the sum of a window's first two taps. Each word
    # moves every open window one tap on, so its row of the table is read once.
    a1 = a2 = b1 = b2 = b3 = c1 = c2 = c3 = c4 = spread(np.float32(0))
    a = b = c = (spread(np.float32(-np.inf)), spread(np.int32(0)))
    n = len(words)
    for p in range(n):
        row = np.intp(words[p]) * 12 * LANES
        a = _better(a, add(a2, load(slab, row + 2 * LANES)), p - 2)
        a2 = add(a1, load(slab, row + LANES))
        a1 = load(slab, row)
        b = _better(b, add(b3, load(slab, row + 6 * LANES)), p - 3)
        b3 = add(b2, load(slab, row + 5 * LANES))
        b2 = add(b1, load(slab, row + 4 * LANES))
        b1 = load(slab, row + 3 * LANES)
        c = _better(c, add(c4, load(slab, row + 11 * LANES)), p - 4)
        c4 = add(c3, load(slab, row + 10 * LANES))
        c3 = add(c2, load(slab, row + 9 * LANES))
        c2 = add(c1, load(slab, row + 8 * LANES))
        c1 = load(slab, row + 7 * LANES)
    # The windows still open hang over the end.
    a = _better(_better(a, a2, n - 2), a1, n - 1)
    b = _better(_better(_better(b, b3, n - 3), b2, n - 2), b1, n - 1)
    c = _better(_better(_better(_better(c, c4, n - 4), c3, n - 3), c2, n - 2), c1, n - 1)
    for width, (best, where) in enumerate((a, b, c)):
        at = (report * 3 + width) * peaks.shape[2] + column
        store(peaks, at, best)
        store(starts, at, where)


@kernel()
def _winning_parts(
    slab: np.ndarray,
    column: int,
    words: np.ndarray,
    report: int,
    starts: np.ndarray,
    origin: np.ndarray,
    parts: np.ndarray,
) -> None:
    tap = 0
    for width in range(3):
        for step in range(width + 3):
            for lane in range(LANES):
                f = np.uintp(column + lane)
                p = np.uintp(starts[report, width, f] + step)  # before the start wraps to huge
                inside = p < np.uintp(len(words))
                part = slab[np.uintp(words[p]), tap, lane] - origin[tap, f] if inside else 0
                parts[report, tap, f] = part
            tap += 1
