"""The multitask CNN: embedding, convolutions of widths 3, 4 and 5, max pooling, a head a task."""

import torch
from torch import Tensor, nn

from demur.models.mtcnn import lookup


class Mtcnn(nn.Module):
    """The trainable network. The tasks' heads stand side by side in one linear layer."""

    def __init__(self, words: int, dim: int, filters: int, outputs: int) -> None:
        super().__init__()
        self.embedding = nn.Parameter(torch.zeros(words, dim))
        self.taps = nn.Parameter(torch.zeros(sum(lookup.WIDTHS), filters, dim))
        self.bias = nn.Parameter(torch.zeros(len(lookup.WIDTHS), filters))
        self.head = nn.Parameter(torch.zeros(outputs, self.bias.numel()))
        self.head_bias = nn.Parameter(torch.zeros(outputs))

    @classmethod
    def starting_from(cls, vectors: Tensor, filters: int, outputs: int, seed: int) -> "Mtcnn":
        network = cls(len(vectors), vectors.shape[1], filters, outputs)
        generator = torch.Generator().manual_seed(seed)
        with torch.no_grad():
            network.embedding.copy_(vectors)
            for weights in (network.taps, network.head):
                weights.normal_(std=0.017, generator=generator)
        return network

    def forward(self, ids: Tensor, offsets: Tensor, dropout: Tensor | float = 1.0) -> Tensor:
        """Logits, (reports, outputs). `dropout` multiplies the pooled features."""
        peaks = lookup.PooledConvolution.apply(self.embedding, self.taps, ids, offsets)
        features = (peaks + self.bias).relu().flatten(1)
        return nn.functional.linear(features * dropout, self.head, self.head_bias)
