"""Gradient times input, with the embedding's centroid as origin, in closed form."""

import torch
from torch import Tensor

from demur.network.lookup import TAP_STEP, TAP_WIDTH, WIDTHS
from demur.network.mtcnn import Ensemble, Pass

MARGIN = max(WIDTHS) - 1  # how far a window can hang over an end


def tap_scores(network: Ensemble, done: Pass, outputs: Tensor) -> Tensor:
    """What each tap of each winning window adds to a logit, (reports, 12, filters).

    `g[f] * (T[word, t, f] - centroid . W[t, f])`, where g is the head's row for the report's entry
    of `outputs`, and zero for a filter that ReLU shut. The pass must have been made with parts.
    """
    slope = (network.head[outputs] * (done.features > 0)).unflatten(1, network.bias.shape)
    scores = done.windows.parts - network.origin
    for width, taps in enumerate(scores.split(WIDTHS, dim=1)):
        taps *= slope[:, width, None]
    return scores


def gradinp(network: Ensemble, done: Pass, outputs: Tensor) -> Tensor:
    """`(E[word] - centroid) . d logit / d E[word]` for each token of the batch, (tokens,).

    A token's score is the sum of the taps that lie on it. No backward pass is needed.
    """
    scores, lengths = tap_scores(network, done, outputs), done.offsets.diff()
    # Margins around each report take the taps that overhang, and are then left behind.
    shifts = MARGIN * (2 * torch.arange(len(lengths), device=lengths.device) + 1)
    tokens = int(done.offsets[-1])
    firsts = (done.windows.starts + (done.offsets[:-1] + shifts)[:, None, None]).transpose(0, 1)
    firsts = firsts.reshape(len(WIDTHS), -1)
    by_tap = scores.transpose(0, 1).reshape(len(TAP_STEP), -1)
    totals = scores.new_zeros(len(TAP_STEP), tokens + 2 * MARGIN * len(lengths))
    for width, (total, taps) in enumerate(
        zip(totals.split(WIDTHS), by_tap.split(WIDTHS), strict=True)
    ):
        total.scatter_add_(1, firsts[width].expand_as(taps), taps)
    summed = totals[0]
    for step, total in zip(TAP_STEP[1:], totals[1:], strict=True):
        summed[step:] += total[: len(total) - step]
    places = torch.arange(tokens, device=lengths.device)
    return summed[places + shifts.repeat_interleave(lengths, output_size=tokens)]
