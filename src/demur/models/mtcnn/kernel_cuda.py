"""The pooling kernel in Triton. `lookup.py` says what it computes."""

import torch
import triton
import triton.language as tl

POSITIONS, FILTERS = 32, 64  # the tile that did best on an H100


class Pooling:
    """Fills the outputs for a batch, a slab of the table at a time."""

    slab_filters = 4096  # in practice the whole table, in one launch a width

    def __init__(self, *arrays: torch.Tensor) -> None:
        self.arrays = arrays  # those of `_pool`, from `ids` to `parts`

    def __call__(self, slab: torch.Tensor, column: int) -> None:
        peaks, _, parts = self.arrays[-3:]
        grid = (len(peaks), triton.cdiv(slab.shape[2], FILTERS))
        shape = (column, slab.shape[2], peaks.shape[2])
        with torch.cuda.device_of(slab):
            for width, first_tap in ((3, 0), (4, 3), (5, 7)):
                fixed = (width, first_tap, len(parts) > 0, POSITIONS, FILTERS)
                _pool[grid](slab, *self.arrays, *shape, *fixed, num_warps=4)


@triton.jit
def _pool(
    slab: tl.tensor,
    ids: tl.tensor,
    offsets: tl.tensor,
    origin: tl.tensor,
    peaks: tl.tensor,
    starts: tl.tensor,
    parts: tl.tensor,
    column: tl.int32,
    slab_filters: tl.int32,
    filters: tl.int32,
    WIDTH: tl.constexpr,
    FIRST_TAP: tl.constexpr,
    WITH_PARTS: tl.constexpr,
    POSITIONS: tl.constexpr,
    FILTERS: tl.constexpr,
) -> None:
    report = tl.program_id(0).to(tl.int64)
    f = tl.program_id(1) * FILTERS + tl.arange(0, FILTERS)
    real = f < slab_filters
    begin = tl.load(offsets + report)
    n = (tl.load(offsets + report + 1) - begin).to(tl.int32)

    # Each row of the tile keeps its own best window, so the rows meet only once, after the loop.
    best = tl.full((POSITIONS, FILTERS), float("-inf"), tl.float32)
    where = tl.zeros((POSITIONS, FILTERS), tl.int32)
    tile = tl.zeros((), tl.int32) + (1 - WIDTH)
    while tile < n:
        start = tile + tl.arange(0, POSITIONS)
        total = tl.zeros((POSITIONS, FILTERS), tl.float32)
        for step in tl.static_range(WIDTH):
            inside = (start + step >= 0) & (start + step < n)
            word = tl.load(ids + begin + start + step, inside, 0).to(tl.int64)
            row = (word * 12 + FIRST_TAP + step) * slab_filters
            total += tl.load(slab + row[:, None] + f[None, :], inside[:, None] & real[None, :], 0.0)
        better = (total > best) & (start < n)[:, None]
        best = tl.where(better, total, best)
        where = tl.where(better, start[:, None], where)
        tile += POSITIONS
    peak = tl.max(best, 0)
    winner = tl.min(tl.where(best == peak[None, :], where, n), 0)  # the first of equals

    out = (report * 3 + WIDTH - 3) * filters + column + f
    tl.store(peaks + out, peak, real)
    tl.store(starts + out, winner, real)
    if WITH_PARTS:
        for step in tl.static_range(WIDTH):
            present = real & (winner + step >= 0) & (winner + step < n)
            chosen = tl.load(ids + begin + winner + step, present, 0).to(tl.int64)
            part = tl.load(slab + (chosen * 12 + FIRST_TAP + step) * slab_filters + f, present, 0.0)
            part -= tl.load(origin + (FIRST_TAP + step) * filters + column + f, present, 0.0)
            tl.store(parts + (report * 12 + FIRST_TAP + step) * filters + column + f, part, real)
