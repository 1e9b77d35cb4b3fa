"""Gradient times input, with the embedding's centroid as origin, in closed form."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from demur.models.mtcnn.lookup import TAP_STEP, TAP_WIDTH, WIDTHS
from demur.models.mtcnn.network import Ensemble, ForwardPass

MARGIN = max(WIDTHS) - 1  # how far a window can hang over an end


def tap_scores(network: Ensemble, done: ForwardPass, outputs: Tensor) -> Iterator[Tensor]:
    """What each of the 12 taps adds to a logit through the winning windows, (reports, filters).

    `g[f] * (T[word, t, f] - centroid . W[t, f])`, where g is the head's row for the report's entry
    of `outputs`, and zero for a filter that ReLU shut. The pass must have been made with parts.
    """
    slope = network.head.index_select(0, outputs).mul_(done.features.sign())
    slopes = slope.unflatten(1, network.bias.shape).unbind(1)
    for parts, width in zip(done.windows.parts.unbind(1), TAP_WIDTH, strict=True):
        yield parts * slopes[width]


def gradinp(network: Ensemble, done: ForwardPass, outputs: Tensor) -> Tensor:
    """`(E[word] - centroid) . d logit / d E[word]` for each token of the batch, (tokens,).

    A token's score is the sum of the taps that lie on it. No backward pass is needed.
    """
    # A tap that hangs over an end scores zero, so it may fall on a neighbour or in a margin.
    summed = done.logits.new_zeros(int(done.offsets[-1]) + 2 * MARGIN)
    beginnings = done.offsets[:-1, None] + MARGIN
    firsts = [(starts + beginnings).flatten() for starts in done.windows.starts.unbind(1)]
    taps = tap_scores(network, done, outputs)
    for tap, width, step in zip(taps, TAP_WIDTH, TAP_STEP, strict=True):
        summed[step:].scatter_add_(0, firsts[width], tap.flatten())
    return summed[MARGIN:-MARGIN]


def window_scores(
    network: Ensemble, done: ForwardPass, output: Tensor
) -> tuple[np.ndarray, np.ndarray]:
    """For a pass over one report: each winning window's first token and end, and its taps' sum."""
    taps = torch.cat(list(tap_scores(network, done, output))).split(WIDTHS)
    scores = torch.cat([width.sum(0) for width in taps]).cpu().numpy()
    starts, length = done.windows.starts[0].cpu().numpy(), int(done.offsets[-1])
    edges = np.stack([starts, starts + np.array(WIDTHS)[:, None]], axis=2).clip(0, length)
    windows, which = np.unique(edges.reshape(-1, 2) @ (length + 1, 1), return_inverse=True)
    return np.column_stack(divmod(windows, length + 1)), np.bincount(which, scores)
