"""Gradient times input, with the embedding's centroid as origin, in closed form."""

from collections.abc import Iterator

import torch
from torch import Tensor

from demur.network.lookup import TAP_STEP, TAP_WIDTH, WIDTHS
from demur.network.mtcnn import Ensemble, Pass

MARGIN = max(WIDTHS) - 1  # how far a window can hang over an end


def tap_scores(network: Ensemble, done: Pass, outputs: Tensor) -> Iterator[Tensor]:
    """What each of the 12 taps adds to a logit through the winning windows, (reports, filters).

    `g[f] * (T[word, t, f] - centroid . W[t, f])`, where g is the head's row for the report's entry
    of `outputs`, and zero for a filter that ReLU shut. The pass must have been made with parts.
    """
    slope = network.head.index_select(0, outputs).mul_(done.features.sign())
    slopes = slope.unflatten(1, network.bias.shape).unbind(1)
    for parts, origin, width in zip(
        done.windows.parts.unbind(1), network.origin, TAP_WIDTH, strict=True
    ):
        yield (parts - origin).mul_(slopes[width])


def gradinp(network: Ensemble, done: Pass, outputs: Tensor) -> Tensor:
    """`(E[word] - centroid) . d logit / d E[word]` for each token of the batch, (tokens,).

    A token's score is the sum of the taps that lie on it. No backward pass is needed.
    """
    scores, lengths = tap_scores(network, done, outputs), done.offsets.diff()
    # Margins around each report take the taps that overhang, and are then left behind.
    shifts = MARGIN * (2 * torch.arange(len(lengths), device=lengths.device) + 1)
    tokens = int(done.offsets[-1])
    origins = (done.offsets[:-1] + shifts)[:, None]
    firsts = [(starts + origins).flatten() for starts in done.windows.starts.unbind(1)]
    summed = done.logits.new_zeros(tokens + 2 * MARGIN * len(lengths))
    for tap, width, step in zip(scores, TAP_WIDTH, TAP_STEP, strict=True):
        summed[step:].scatter_add_(0, firsts[width], tap.flatten())
    places = shifts.repeat_interleave(lengths, output_size=tokens)
    return summed.index_select(0, places.add_(torch.arange(tokens, device=places.device)))
