"""Gradient times input, with the embedding's centroid as origin, in closed form."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from demur.models.mtcnn.ensemble import Ensemble, ForwardPass
from demur.models.mtcnn.lookup import TAP_STEP, TAP_WIDTH, WIDTHS

MARGIN = max(WIDTHS) - 1  # how far a window can hang over an end


def gradinp(network: Ensemble, forward: ForwardPass, task: int, classes: Tensor) -> Tensor:
    """`(E[word] - centroid) . d logit / d E[word]` for each token of the batch, (tokens,).

    The logit is that of each report's entry in `classes`. A token's score is the sum of the taps
    that lie on it, so no backward pass is needed. The forward pass must have kept its parts.
    """
    features, windows = forward.scores.features, forward.windows
    # A tap that hangs over an end scores zero, so it may fall on a neighbour or in a margin.
    summed = features.new_zeros(int(forward.offsets[-1]) + 2 * MARGIN)
    beginnings = forward.offsets[:-1, None] + MARGIN
    firsts = [(starts + beginnings).flatten() for starts in windows.starts.unbind(1)]
    weights = network.output_weights[network.outputs[task]].index_select(0, classes)
    taps = _tap_scores(weights, features, windows.parts)
    for tap, width, step in zip(taps, TAP_WIDTH, TAP_STEP, strict=True):
        summed[step:].scatter_add_(0, firsts[width], tap.flatten())
    return summed[MARGIN:-MARGIN]


def window_scores(
    network: Ensemble, forward: ForwardPass, task: int, target: int
) -> tuple[np.ndarray, np.ndarray]:
    """For a pass over one report: each winning window's first token and end, and its taps' sum."""
    weights = network.output_weights[network.outputs[task]][target : target + 1].clone()
    taps = _tap_scores(weights, forward.scores.features, forward.windows.parts)
    scores = torch.cat([each.sum(0) for each in torch.cat(list(taps)).split(WIDTHS)]).cpu().numpy()
    starts, length = forward.windows.starts[0].cpu().numpy(), int(forward.offsets[-1])
    edges = np.stack([starts, starts + np.array(WIDTHS)[:, None]], axis=2).clip(0, length)
    windows, which = np.unique(edges.reshape(-1, 2) @ (length + 1, 1), return_inverse=True)
    return np.column_stack(divmod(windows, length + 1)), np.bincount(which, scores)


def _tap_scores(weights: Tensor, features: Tensor, parts: Tensor) -> Iterator[Tensor]:
    """What each of the 12 taps adds to a logit through the winning windows, (reports, filters).

    `g[f] * (T[word, t, f] - centroid . W[t, f])`, where g is the report's row of `weights`, and
    zero for a filter that ReLU set to zero. `weights` is overwritten.
    """
    slopes = weights.mul_(features.sign()).unflatten(1, (len(WIDTHS), -1)).unbind(1)
    for part, width in zip(parts.unbind(1), TAP_WIDTH, strict=True):
        yield part * slopes[width]
