"""GradInp scores of a batch of reports, read as words, phrases and places in the text."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import torch

from demur.network.bags import Bags, largest, sum_by_word
from demur.network.gradinp import tap_scores
from demur.network.lookup import WIDTHS
from demur.network.mtcnn import Ensemble
from demur.network.tokeniser import spell
from demur.network.tokens import Tokens
from demur.predictions import as_frame

TOP_WORDS = 20


class Span(NamedTuple):
    text: str
    start: int  # in the report's characters
    end: int
    score: float  # positive for the class, negative against it


@dataclass(frozen=True)
class Explanation:
    """Why one report scores as it does for one class."""

    text: str
    target: str  # the class explained
    guess: str
    code: str | None
    confidence: float
    alternatives: str
    reason: str | None
    tokens: list[Span]
    phrases: list[Span]  # the filters' winning windows, strongest first, none overlapping

    def marks(self) -> list[tuple[int, int, float]]:
        return [token[1:] for token in self.tokens if token.score]

    def words(self, top: int = TOP_WORDS) -> list[tuple[str, float]]:
        """The strongest words, each with the sum of its occurrences' scores."""
        totals: dict[str, float] = {}
        for token in self.tokens:
            totals[spell(token.text)] = totals.get(spell(token.text), 0) + token.score
        return sorted((item for item in totals.items() if item[1]), key=lambda item: -abs(item[1]))[
            :top
        ]


@dataclass(frozen=True)
class Explanations:
    """A sequence of `Explanation`, held as arrays until one is asked for."""

    network: Ensemble
    texts: pa.LargeStringArray
    tokens: Tokens
    spans: np.ndarray  # (tokens, 2)
    scores: np.ndarray  # (tokens,)
    outputs: np.ndarray  # (reports,) the network's output that is explained
    choices: np.ndarray  # (reports, tasks, 3) the likeliest classes of every task
    probabilities: np.ndarray  # (reports, classes) of the task explained
    columns: dict[str, Any]  # its predictions, and the class explained

    def __len__(self) -> int:
        return len(self.tokens)

    def __getitem__(self, index: int) -> Explanation:
        index = range(len(self))[index]
        text, own = self.texts[index].as_py(), slice(*self.tokens.offsets[index : index + 2])
        places = zip(self.spans[own].tolist(), self.scores[own].tolist(), strict=True)
        tokens = [Span(text[start:end], start, end, score) for (start, end), score in places]
        code, guess, confidence, alternatives, reason, target = (
            pa.array(column[index : index + 1])[0].as_py() for column in self.columns.values()
        )
        phrases = self._phrases(index, text, tokens)
        return Explanation(
            text, target, guess, code, confidence, alternatives, reason, tokens, phrases
        )

    @cached_property
    def by_word(self) -> Bags:
        """Each report's scores summed by word of the vocabulary."""
        return sum_by_word(self.tokens, self.scores, len(self.network.vocabulary))

    def table(self, top: int = TOP_WORDS) -> pd.DataFrame:
        """A row a report: the prediction, and lists of its strongest known `words` and `scores`."""
        scores, words, offsets = largest(self.by_word, top)
        lists = {"words": self.network.vocabulary.spelled.take(words), "scores": scores}
        return as_frame(
            self.columns
            | {name: pa.LargeListArray.from_arrays(offsets, flat) for name, flat in lists.items()}
        )

    def _phrases(self, index: int, text: str, tokens: list[Span]) -> list[Span]:
        done = self.network.forward(self.tokens.between(index, index + 1), with_parts=True)
        output = torch.tensor(self.outputs[index : index + 1], device=self.network.device)
        taps = torch.cat(list(tap_scores(self.network, done, output))).cpu().split(WIDTHS)
        starts = done.windows.starts[0].cpu().numpy()
        firsts = starts.clip(min=0)
        ends = (starts + np.array(WIDTHS)[:, None]).clip(max=len(tokens))
        windows, which = np.unique(firsts * (len(tokens) + 1) + ends, return_inverse=True)
        scores = np.bincount(which.ravel(), torch.cat([width.sum(0) for width in taps]))
        free, phrases = [True] * len(tokens), []
        for best in np.argsort(-abs(scores))[: np.count_nonzero(scores)].tolist():
            first, end = divmod(int(windows[best]), len(tokens) + 1)
            if first < end and all(free[first:end]):
                free[first:end] = [False] * (end - first)
                start, stop = tokens[first].start, tokens[end - 1].end
                phrases.append(Span(text[start:stop], start, stop, float(scores[best])))
        return phrases
