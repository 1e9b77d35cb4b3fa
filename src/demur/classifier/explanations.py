"""GradInp scores, read as words, phrases and places in the text."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from demur.base.settings import Count, checked
from demur.classifier.holds import TEXT_HOLDS, HoldEvidence, TextScreener
from demur.classifier.inference import DECIDERS, Inference
from demur.classifier.model import Model
from demur.classifier.predictions import Label, to_frame
from demur.classifier.settings import ExplanationSettings
from demur.models.mtcnn.gradinp import window_scores
from demur.text.alphabet import spell
from demur.text.bags import largest, sum_by_word
from demur.text.tokeniser import TokenisedTexts, as_texts
from demur.text.tokens import Tokens

HOLD_WORDS = "hold_words"


class Span(NamedTuple):
    text: str
    start: int  # in the report's characters
    end: int
    score: float  # positive for the class, negative against it


class _Source(NamedTuple):
    inference: Inference  # of this report alone
    task: int
    target: int


@dataclass(frozen=True, eq=False)
class Explanation:
    """Why one report scores as it does for one class."""

    _source: _Source = field(repr=False)
    scores: np.ndarray = field(repr=False)  # (tokens,)
    text: str
    code: Label | None
    guess: Label
    confidence: float
    alternatives: str
    reason: str | None
    target: Label  # the class explained
    decided_by: str = DECIDERS[0]  # the scores explain the network alone

    @cached_property
    def hold_evidence(self) -> list[HoldEvidence]:
        """The words that caused the report's hold, if its text is held."""
        screener = self._source.inference.model.holds.screener
        if screener is None or self.reason not in TEXT_HOLDS:
            return []
        return screener.evidence(as_texts([self.text]))[0]

    @cached_property
    def tokens(self) -> list[Span]:
        places = zip(self._tokenised.spans.tolist(), self.scores.tolist(), strict=True)
        return [Span(self.text[start:end], start, end, score) for (start, end), score in places]

    @cached_property
    def phrases(self) -> list[Span]:
        """The filters' winning windows, strongest first, none overlapping."""
        (inference, task, target), spans = self._source, self._tokenised.spans
        network = inference.model.predictor.network
        windows, scores = window_scores(network, inference.forward, task, target)
        free, phrases = [True] * len(spans), []
        for best in _strongest(scores):
            first, end = windows[best].tolist()
            if all(free[first:end]):
                free[first:end] = [False] * (end - first)
                start, stop = int(spans[first, 0]), int(spans[end - 1, 1])
                phrases.append(Span(self.text[start:stop], start, stop, float(scores[best])))
        return phrases

    def words(self, top: int | None = ExplanationSettings.top) -> list[tuple[str, float]]:
        """The strongest words, each with the sum of its occurrences' scores."""
        _, first, word = np.unique(self._tokenised.keys, return_index=True, return_inverse=True)
        totals, spans = np.bincount(word, self.scores), self._tokenised.spans[first]
        return [
            (spell(self.text[slice(*spans[best])]), float(totals[best]))
            for best in _strongest(totals)[:top]
        ]

    def marks(self) -> list[tuple[int, int, float]]:
        """The start, end and score of each token that has a score."""
        return [token[1:] for token in self.tokens if token.score]

    @property
    def _tokenised(self) -> TokenisedTexts:
        return self._source.inference.tokenised


@dataclass(frozen=True)
class Explanations:
    """A sequence of `Explanation`, held as arrays until one is asked for."""

    model: Model
    task: int
    texts: pa.LargeStringArray | pa.ChunkedArray
    tokens: Tokens
    scores: np.ndarray  # (tokens,)
    targets: np.ndarray  # (reports,) the class number that is explained
    answers: pa.Table  # the task's columns of the predictions, and the class explained
    inference: Inference | None = None  # kept for a single batch only: it takes 30 KB a report
    index: pd.Index | None = None  # of the table

    @classmethod
    def of(
        cls,
        inference: Inference,
        texts: pa.LargeStringArray,
        task: str,
        targets: np.ndarray | None = None,
    ) -> "Explanations":
        """For a class number of each text, by default its guess."""
        model, index = inference.model, inference.model.task_index(task)
        targets = inference.summary.guesses[:, index] if targets is None else targets
        answers = model.formatter.of_task(task, inference.summary, inference.decisions)
        answers["explained_class"] = model.formatter.labels[task].take(targets)
        if model.encoder:
            answers["decided_by"] = pa.array(DECIDERS, pa.large_string()).take(
                inference.deciders(index)
            )
        scores = inference.gradinp(index, targets)
        return cls(
            model, index, texts, inference.tokens, scores, targets, pa.table(answers), inference
        )

    @classmethod
    def join(cls, batches: Iterable["Explanations"]) -> "Explanations":
        parts = []
        for last in batches:
            parts.append(replace(last, inference=None))
        if len(parts) == 1:
            return last
        return cls(
            last.model,
            last.task,
            pa.chunked_array([part.texts for part in parts]),
            Tokens.join([part.tokens for part in parts]),
            np.concatenate([part.scores for part in parts]),
            np.concatenate([part.targets for part in parts]),
            pa.concat_tables(part.answers for part in parts),
        )

    def __len__(self) -> int:
        return len(self.tokens)

    def __getitem__(self, index: int) -> Explanation:
        index = range(len(self))[index]
        text, *answers = (column[index].as_py() for column in (self.texts, *self.answers.columns))
        if self.inference is None:
            inference = Inference.of(self.model, as_texts([text]), explaining=True)
        else:
            inference = self.inference.of_report(index)
        source = _Source(inference, self.task, int(self.targets[index]))
        scores = self.scores[slice(*self.tokens.offsets[index : index + 2])].copy()
        return Explanation(source, scores, text, *answers)

    def table(self, top: int = ExplanationSettings.top) -> pd.DataFrame:
        """A row a report: the prediction, and lists of its strongest known `words` and `scores`."""
        vocabulary = self.model.predictor.network.vocabulary
        by_word = sum_by_word(self.tokens, self.scores, len(vocabulary))
        scores, ids, offsets = largest(by_word, checked("top", top, Count))
        table = self.answers
        for name, flat in (("words", vocabulary.spelled.take(ids)), ("scores", scores)):
            table = table.append_column(name, pa.LargeListArray.from_arrays(offsets, flat))
        if screener := self.model.holds.screener:
            table = table.append_column(HOLD_WORDS, self._hold_words(screener))
        frame = to_frame(table, self.model.formatter.typed_columns)
        return frame if self.index is None else frame.set_axis(self.index)

    def _hold_words(self, screener: TextScreener) -> pa.Array:
        reasons = self.answers[f"{list(self.model.class_names)[self.task]}_reason"]
        held = np.asarray(pc.is_in(reasons, pa.array(TEXT_HOLDS, pa.large_string())))
        found = screener.evidence(as_texts(self.texts.filter(held)))
        sizes = np.zeros(len(held), np.int64)
        sizes[held] = list(map(len, found))
        words = pa.array([each.phrase for own in found for each in own], pa.large_string())
        return pa.LargeListArray.from_arrays(np.append(0, sizes.cumsum()), words)


def _strongest(scores: np.ndarray) -> list[int]:
    """The places of the scores that are not zero, by magnitude."""
    return np.argsort(-abs(scores), kind="stable")[: np.count_nonzero(scores)].tolist()
