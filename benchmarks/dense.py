"""The MTCNN as it is usually written: the reference for tests and benchmarks."""

import numpy as np
import torch
from captum.attr import InputXGradient
from torch import nn

from demur.models.mtcnn.lookup import WIDTHS


class DenseMtcnn(nn.Module):
    """Takes its weights from a lookup network."""

    def __init__(self, network):
        super().__init__()
        self.embedding = nn.Parameter(network.embedding.detach().clone())
        self.head = nn.Linear(*reversed(network.head.shape))
        self.head.load_state_dict({"weight": network.head, "bias": network.head_bias})
        self.convolutions = nn.ModuleList()
        for taps, bias in zip(network.taps.split(WIDTHS), network.bias, strict=True):
            width, filters, dim = taps.shape
            self.convolutions.append(nn.Conv1d(dim, filters, width, padding=width - 1))
            self.convolutions[-1].load_state_dict({"weight": taps.permute(1, 2, 0), "bias": bias})
        self.to(network.bias.device)

    def embed(self, ids):
        return nn.functional.embedding(ids, self.embedding)

    def from_vectors(self, vectors, lengths=None, dropout=0.0):
        """Without `lengths` the padding is read as text, which is wrong but spares a benchmark's
        dense side the cost of masking.
        """
        inputs, peaks = vectors.transpose(1, 2), []
        places = torch.arange(inputs.shape[2] + max(WIDTHS), device=inputs.device)
        if lengths is not None:
            inputs = inputs * (places[: inputs.shape[2]] < lengths[:, None, None])
        for width, convolution in zip(WIDTHS, self.convolutions, strict=True):
            windows = convolution(inputs)
            if lengths is not None:
                past = places[: windows.shape[2]] >= lengths[:, None, None] + width - 1
                windows = windows.masked_fill(past, -torch.inf)
            peaks.append(windows.max(dim=2).values)  # `amax` would share a tie's gradient
        return self.head(nn.functional.dropout(torch.cat(peaks, 1).relu(), dropout))

    def forward(self, ids, lengths=None, dropout=0.0):
        return self.from_vectors(self.embed(ids), lengths, dropout)

    def captum_gradinp(self, ids, outputs, lengths=None):
        centroid = self.embedding.detach().mean(0)
        centred = (self.embed(ids).detach() - centroid).requires_grad_()
        method = InputXGradient(lambda inputs: self.from_vectors(inputs + centroid, lengths))
        return method.attribute(centred, target=outputs).sum(2).detach()


def padded(tokens, device="cpu"):
    """(reports, longest) ids, and the lengths."""
    lengths = tokens.lengths
    ids = np.zeros((len(tokens), max(lengths.max(), 1)), np.int64)
    ids[np.arange(ids.shape[1]) < lengths[:, None]] = tokens.ids
    return torch.tensor(ids, device=device), torch.tensor(lengths, device=device)
