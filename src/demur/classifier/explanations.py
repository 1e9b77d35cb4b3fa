"""GradInp scores, read as words, phrases and places in the text."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import torch

from demur.models.mtcnn.gradinp import window_scores
from demur.models.mtcnn.network import Ensemble
from demur.text.alphabet import spell
from demur.text.bags import Bags, largest, sum_by_word
from demur.text.tokeniser import TokenisedTexts, as_texts, tokenise
from demur.text.tokens import Tokens

TOP_WORDS = 20


class Span(NamedTuple):
    text: str
    start: int  # in the report's characters
    end: int
    score: float  # positive for the class, negative against it


@dataclass(frozen=True, eq=False)
class Explanation:
    """Why one report scores as it does for one class."""

    network: Ensemble = field(repr=False)
    output: int = field(repr=False)  # the target's place among the network's outputs
    scores: np.ndarray = field(repr=False)  # (tokens,)
    text: str
    code: str | None
    guess: str
    confidence: float
    alternatives: str
    reason: str | None
    target: str  # the class explained

    @cached_property
    def tokens(self) -> list[Span]:
        places = zip(self._found.spans.tolist(), self.scores.tolist(), strict=True)
        return [Span(self.text[start:end], start, end, score) for (start, end), score in places]

    @cached_property
    def phrases(self) -> list[Span]:
        """The filters' winning windows, strongest first, none overlapping."""
        network, spans = self.network, self._found.spans
        done = network.forward(network.vocabulary.encode(self._found), with_parts=True)
        output = torch.tensor([self.output], device=network.device)
        windows, scores = window_scores(network, done, output)
        free, phrases = [True] * len(spans), []
        for best in _strongest(scores):
            first, end = windows[best].tolist()
            if all(free[first:end]):
                free[first:end] = [False] * (end - first)
                start, stop = int(spans[first, 0]), int(spans[end - 1, 1])
                phrases.append(Span(self.text[start:stop], start, stop, float(scores[best])))
        return phrases

    def words(self, top: int = TOP_WORDS) -> list[tuple[str, float]]:
        """The strongest words, each with the sum of its occurrences' scores."""
        _, first, word = np.unique(self._found.keys, return_index=True, return_inverse=True)
        totals, spans = np.bincount(word, self.scores), self._found.spans[first]
        return [
            (spell(self.text[slice(*spans[best])]), float(totals[best]))
            for best in _strongest(totals)[:top]
        ]

    def marks(self) -> list[tuple[int, int, float]]:
        return [token[1:] for token in self.tokens if token.score]

    @cached_property
    def _found(self) -> TokenisedTexts:
        return tokenise(as_texts([self.text]), last=len(self.scores), with_spans=True)


@dataclass(frozen=True)
class Explanations:
    """A sequence of `Explanation`, held as arrays until one is asked for."""

    network: Ensemble
    texts: pa.LargeStringArray | pa.ChunkedArray
    tokens: Tokens
    scores: np.ndarray  # (tokens,)
    outputs: np.ndarray  # (reports,) the network's output that is explained
    answers: pa.Table  # the task's columns of the predictions, and the class explained
    index: pd.Index | None = None  # of the table

    @classmethod
    def join(cls, parts: Sequence["Explanations"]) -> "Explanations":
        if len(parts) == 1:
            return parts[0]
        return cls(
            parts[0].network,
            pa.chunked_array([part.texts for part in parts]),
            Tokens.join([part.tokens for part in parts]),
            np.concatenate([part.scores for part in parts]),
            np.concatenate([part.outputs for part in parts]),
            pa.concat_tables(part.answers for part in parts),
        )

    def __len__(self) -> int:
        return len(self.tokens)

    def __getitem__(self, index: int) -> Explanation:
        index = range(len(self))[index]
        scores = self.scores[slice(*self.tokens.offsets[index : index + 2])]
        row = (column[index].as_py() for column in (self.texts, *self.answers.columns))
        return Explanation(self.network, int(self.outputs[index]), scores, *row)

    @cached_property
    def by_word(self) -> Bags:
        """Each report's scores summed by word of the vocabulary."""
        return sum_by_word(self.tokens, self.scores, len(self.network.vocabulary))

    def table(self, top: int = TOP_WORDS) -> pd.DataFrame:
        """A row a report: the prediction, and lists of its strongest known `words` and `scores`."""
        scores, ids, offsets = largest(self.by_word, top)
        table, words = self.answers, self.network.vocabulary.spelled.take(ids)
        for name, flat in (("words", words), ("scores", scores)):
            table = table.append_column(name, pa.LargeListArray.from_arrays(offsets, flat))
        frame = table.to_pandas(use_threads=False)
        return frame if self.index is None else frame.set_axis(self.index)


def _strongest(scores: np.ndarray) -> list[int]:
    """The places of the scores that are not zero, by magnitude."""
    return np.argsort(-abs(scores), kind="stable")[: np.count_nonzero(scores)].tolist()
