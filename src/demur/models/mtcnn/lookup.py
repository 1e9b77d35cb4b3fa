"""Convolution and max pooling as a table lookup, with its sparse gradient.

The three convolutions have 3 + 4 + 5 = 12 taps. With `T[v, t, f] = E[v] . W[t, f]`, the window of
filter f that starts at token p is worth `sum_j T[word[p + j], first_tap + j, f]`. Windows may hang
over either end of a report, where they read zeros, so every word meets every tap and no report
depends on its batch. A kernel keeps each filter's best window.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from demur.base.matrices import product
from demur.models.mtcnn import kernel_cpu
from demur.models.mtcnn.lanes import LANES

WIDTHS = (3, 4, 5)
TAP_WIDTH = [index for index, width in enumerate(WIDTHS) for _ in range(width)]
TAP_STEP = [step for width in WIDTHS for step in range(width)]


class Windows(NamedTuple):
    """Each filter's best window in each report."""

    peaks: Tensor  # (reports, 3, filters) its value
    starts: Tensor  # (reports, 3, filters) its first token; negative if it hangs over the start
    parts: Tensor  # (reports, 12, filters) each tap less its origin, or 0 past an end


def kernel_for(device: torch.device) -> Any:
    if device.type == "cuda":
        from demur.models.mtcnn import kernel_cuda

        return kernel_cuda.Pooling
    return kernel_cpu.Pooling


def build_table(vectors: Tensor, taps: Tensor) -> Iterator[Tensor]:
    """T in slabs of (words, 12, some filters), from E (words, dim) and W (12, filters, dim).

    Slabs are made on demand, so that training reads each while it is still in the cache.
    """
    padded = F.pad(taps.detach(), (0, 0, 0, -taps.shape[1] % LANES))
    for some in padded.split(kernel_for(taps.device).slab_filters, dim=1):
        slab = product(vectors.detach(), some.flatten(0, 1))
        yield slab.contiguous().unflatten(1, some.shape[:2])


def distinct_words(ids: Tensor, words: int) -> tuple[Tensor, Tensor]:
    """The words that occur, and `ids` renumbered among them."""
    present = torch.zeros(words, dtype=torch.bool, device=ids.device)
    present.index_fill_(0, ids.long(), True)
    renumber = present.cumsum(0, dtype=torch.int32) - 1
    distinct = present.nonzero()[:, 0]
    # oneDNN compiles a kernel for each shape that it meets, so keep the shapes few.
    return F.pad(distinct, (0, 64 - len(distinct) % 64)), renumber.index_select(0, ids)


def pool(
    table: Iterable[Tensor],
    ids: Tensor,
    offsets: Tensor,
    filters: int,
    origin: Tensor | None = None,
) -> Windows:
    """The parts are kept only if there is an `origin`, (12, filters), to measure them from."""
    reports, padded, device = len(offsets) - 1, filters + -filters % LANES, ids.device
    explained = 0 if origin is None else reports
    origin = torch.empty(0, filters, device=device) if origin is None else origin
    outputs = (
        torch.empty(reports, 3, padded, dtype=torch.float32, device=device),
        torch.empty(reports, 3, padded, dtype=torch.int32, device=device),
        torch.empty(explained, 12, padded, dtype=torch.float32, device=device),
    )
    kernel = kernel_for(device)(ids, offsets, F.pad(origin, (0, padded - filters)), *outputs)
    column = 0
    for slab in table:
        kernel(slab, column)
        column += slab.shape[2]
    return Windows(*(output[..., :filters] for output in outputs))


class PooledConvolution(torch.autograd.Function):
    """The peaks, differentiable in the embedding and the taps."""

    @staticmethod
    def forward(ctx: Any, embedding: Tensor, taps: Tensor, ids: Tensor, offsets: Tensor) -> Tensor:
        words, renumbered = distinct_words(ids, len(embedding))
        windows = pool(build_table(embedding[words], taps), renumbered, offsets, taps.shape[1])
        ctx.save_for_backward(embedding, taps, ids, offsets, windows.starts)
        return windows.peaks

    @staticmethod
    def backward(ctx: Any, slope: Tensor) -> tuple[Tensor, Tensor, None, None]:
        """Only winning windows count: each of their (word, tap) pairs passes slope both ways."""
        embedding, taps, ids, offsets, starts = ctx.saved_tensors
        steps = torch.tensor(TAP_STEP, device=ids.device)[:, None, None]
        places = starts.permute(1, 2, 0)[TAP_WIDTH] + steps + offsets[:-1]  # (12, filters, reports)
        slopes = slope.permute(1, 2, 0)[TAP_WIDTH]
        live = ((slopes != 0) & (places >= offsets[:-1]) & (places < offsets[1:])).flatten()
        pairs = live.nonzero()[:, 0]
        words = ids.index_select(0, places.flatten().index_select(0, pairs)).long()
        rows, weights = pairs // len(slope), slopes.flatten().index_select(0, pairs)
        flat = taps.flatten(0, 1)
        d_taps = _sum_by(rows, len(flat), embedding, words, weights)
        words, order = words.sort(stable=True)
        d_embedding = _sum_by(words, len(embedding), flat, rows[order], weights[order])
        return d_embedding, d_taps.view_as(taps), None, None


def _sum_by(keys: Tensor, size: int, matrix: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
    """`out[k] = sum of weights[i] * matrix[rows[i]] where keys[i] = k`, for sorted keys."""
    bags = torch.searchsorted(keys, torch.arange(size, device=keys.device))
    return F.embedding_bag(rows, matrix.detach(), bags, mode="sum", per_sample_weights=weights)
