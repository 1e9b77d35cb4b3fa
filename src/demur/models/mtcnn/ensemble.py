"""Trained networks, ready to score batches."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import torch
from torch import Tensor

from demur.base.matrices import product
from demur.base.scores import Scores
from demur.models.mtcnn import lookup
from demur.models.mtcnn.device import to_device
from demur.models.mtcnn.network import Mtcnn
from demur.text.tokens import Tokens, Vocabulary

TABLE_BYTES = {"cpu": 2**30, "cuda": 2**33}  # a larger table is built for each batch's words
BATCH_REPORTS = {"cpu": 4096, "cuda": 32768}  # the table is read from memory once a batch


class ForwardPass(NamedTuple):
    """A batch's scores, with what GradInp needs to explain them."""

    scores: Scores
    windows: lookup.Windows
    offsets: Tensor  # of the tokens, on the device

    def of_report(self, row: int) -> "ForwardPass":
        """A copy of one report's part, which does not keep the batch in memory."""

        def own(tensor: Tensor) -> Tensor:
            return tensor[row : row + 1].clone()

        logits, features, abstention = vars(self.scores).values()
        scores = Scores(
            list(map(own, logits)), own(features), None if abstention is None else own(abstention)
        )
        offsets = self.offsets[row : row + 2] - self.offsets[row]
        return ForwardPass(scores, lookup.Windows(*map(own, self.windows)), offsets)


class Ensemble:
    """One trained network, or several with their logits averaged.

    The mean of several is itself an MTCNN, with all their filters, so it is explained as one.
    """

    def __init__(
        self, vocabulary: Vocabulary, members: Sequence[Mtcnn], class_counts: Sequence[int]
    ) -> None:
        self.vocabulary, self.members = vocabulary, list(members)
        self.device = members[0].bias.device
        with torch.no_grad():
            self.bias = torch.cat([member.bias for member in members], dim=1)
            heads = [member.head.unflatten(1, member.bias.shape) for member in members]
            self.output_weights = torch.cat(heads, dim=2).flatten(1) / len(members)
            self.output_bias = torch.stack([member.head_bias for member in members]).mean(0)
            # What each tap makes of the embedding's centroid, (12, filters) for each member.
            self.origins = [net.taps @ net.embedding.mean(0) for net in members]
        # In joint mode, each task's classes are followed by its abstention output.
        self.joint = len(self.output_weights) > sum(class_counts)
        starts = accumulate((count + self.joint for count in class_counts), initial=0)
        self.outputs = [slice(at, at + n) for at, n in zip(starts, class_counts, strict=False)]

    def score(self, tokens: Tokens) -> Scores:
        return self.forward(tokens).scores

    def batches(self, tokens: Tokens, with_parts: bool = False) -> Iterator[Tokens]:
        size = self.batch_size(with_parts)
        return (tokens.between(at, at + size) for at in range(0, max(len(tokens), 1), size))

    def batch_size(self, with_parts: bool) -> int:
        return BATCH_REPORTS[self.device.type] // (1 + with_parts)  # parts take much memory

    def forward(self, tokens: Tokens, with_parts: bool = False) -> ForwardPass:
        """`with_parts` keeps each tap's part in the winning windows, for GradInp."""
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
        logits = product(features, self.output_weights).add_(self.output_bias)
        abstention = logits[:, [own.stop for own in self.outputs]] if self.joint else None
        scores = Scores([logits[:, own] for own in self.outputs], features, abstention)
        return ForwardPass(scores, windows, offsets)

    def word_vectors(self) -> Tensor:
        """(words, dim), measured from the centroid. The members' vectors stand side by side."""
        return torch.cat([net.embedding - net.embedding.mean(0) for net in self.members], dim=1)

    @cached_property
    def _tables(self) -> list[list[Tensor]]:
        size = len(self.vocabulary) * sum(each.nbytes for each in self.origins)
        if size > TABLE_BYTES[self.device.type]:
            return []
        return [list(lookup.build_table(net.embedding, net.taps)) for net in self.members]
