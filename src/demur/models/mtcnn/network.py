"""The multitask CNN: embedding, convolutions of widths 3, 4 and 5, max pooling, a head a task."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from demur.base.matrices import product
from demur.models.mtcnn import lookup
from demur.models.mtcnn.device import to_device
from demur.text.tokens import Tokens, Vocabulary

TABLE_BYTES = {"cpu": 2**30, "cuda": 2**33}  # a larger table is built for each batch's words
BATCH_REPORTS = {"cpu": 4096, "cuda": 32768}  # the table is read from memory once a batch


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


class ForwardPass(NamedTuple):
    """One forward pass over a batch."""

    offsets: Tensor
    windows: lookup.Windows
    features: Tensor  # (reports, 3 * filters)
    logits: Tensor  # (reports, outputs)


class Ensemble:
    """One trained network, or several with their logits averaged, ready to predict.

    The mean of several is itself an MTCNN, with all their filters, so it is explained as one.
    """

    def __init__(self, vocabulary: Vocabulary, members: Sequence[Mtcnn]) -> None:
        self.vocabulary, self.members = vocabulary, list(members)
        self.device = members[0].bias.device
        with torch.no_grad():
            self.bias = torch.cat([member.bias for member in members], dim=1)
            heads = [member.head.unflatten(1, member.bias.shape) for member in members]
            self.head = torch.cat(heads, dim=2).flatten(1) / len(members)
            self.head_bias = torch.stack([member.head_bias for member in members]).mean(0)
            # What each tap makes of the embedding's centroid, (12, filters) for each member.
            self.origins = [net.taps @ net.embedding.mean(0) for net in members]

    def batch_size(self, with_parts: bool) -> int:
        return BATCH_REPORTS[self.device.type] // (1 + with_parts)  # parts take much memory

    def passes(
        self, tokens: Tokens, with_parts: bool = False
    ) -> Iterator[tuple[Tokens, ForwardPass]]:
        size = self.batch_size(with_parts)
        for start in range(0, max(len(tokens), 1), size):
            batch = tokens.between(start, start + size)
            yield batch, self.forward(batch, with_parts)

    def forward(self, tokens: Tokens, with_parts: bool = False) -> ForwardPass:
        ids, offsets = to_device(tokens, self.device)
        tables: Sequence = self._tables
        if not tables:
            words, ids = lookup.distinct_words(ids, len(self.vocabulary))
            tables = [lookup.build_table(net.embedding[words], net.taps) for net in self.members]
        filters = self.members[0].bias.shape[1]
        windows, *others = [
            lookup.pool(table, ids, offsets, filters, origin if with_parts else None)
            for table, origin in zip(tables, self.origins, strict=True)
        ]
        if others:
            windows = lookup.Windows(*(torch.cat(x, 2) for x in zip(windows, *others, strict=True)))
        features = (windows.peaks + self.bias).relu_().flatten(1)
        logits = product(features, self.head).add_(self.head_bias)
        return ForwardPass(offsets, windows, features, logits)

    def logits(self, tokens: Tokens) -> np.ndarray:
        return np.concatenate([done.logits.cpu().numpy() for _, done in self.passes(tokens)])

    @cached_property
    def _tables(self) -> list[list[Tensor]]:
        size = len(self.vocabulary) * sum(each.nbytes for each in self.origins)
        if size > TABLE_BYTES[self.device.type]:
            return []
        return [list(lookup.build_table(net.embedding, net.taps)) for net in self.members]


def output_ranges(classes: Sequence[int], joint: bool) -> list[slice]:
    """Each task's classes among the outputs. If `joint`, its abstention output follows them."""
    starts = accumulate((count + joint for count in classes), initial=0)
    return [slice(start, start + count) for start, count in zip(starts, classes, strict=False)]
