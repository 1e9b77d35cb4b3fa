"""Pair each report with a classifier that did not train on it.

A network has learnt its training reports by heart, wrong labels included, so what it says of them
means nothing. They get cross-fitted networks instead, under the model's own policy.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from demur.base.errors import InputError
from demur.classifier.classifier import Classifier
from demur.classifier.fitting import Fitting
from demur.classifier.inference import Inference
from demur.classifier.model import Model
from demur.classifier.training_set import TrainingSet
from demur.text.tokeniser import as_texts


class ScoredBatch(NamedTuple):
    reports: pd.DataFrame
    reading: Inference
    cross_fitted: bool


@dataclass
class Unseen:
    """Iterates over `ScoredBatch`s. `batches` is read again if it holds training reports."""

    classifier: Classifier
    batches: Iterable[pd.DataFrame]
    explaining: bool = False
    left_out: int = 0  # training reports that could not be cross-fitted

    def __iter__(self) -> Iterator[ScoredBatch]:
        model, masks, given, recognised = self.classifier.model, [], 0, set()
        for batch in self.batches:
            batch = self._sitting(model, batch)
            masks.append(seen := model.trained_on.match(batch.reading.digests))
            recognised.update(batch.reading.digests[seen].tolist())
            lacking = [task for task in model.classes if task not in batch]
            if not seen.all():
                given += int((~seen).sum())
                yield self._sitting(model, batch[~seen]) if seen.any() else batch
        self.left_out = sum(int(mask.sum()) for mask in masks)
        # Networks trained on a small part of the corpus would be no stand-ins for the model.
        if len(recognised) >= len(model.trained_on.hashes) / 2:
            if lacking:
                raise InputError(
                    f"These are training reports, and cross-fitting them needs '{lacking[0]}' too."
                )
            yield from self._cross_fitted(masks)
        elif not given:
            raise InputError(
                "The model trained on all these reports, so it can't be judged on them: give new "
                "reports, or the whole training file with all its labels, to be cross-fitted."
            )

    def _cross_fitted(self, masks: list[np.ndarray]) -> Iterator[ScoredBatch]:
        classifier, model = self.classifier, self.classifier.model

        def seen() -> Iterator[pd.DataFrame]:
            return (batch[mask] for batch, mask in zip(self.batches, masks, strict=True))

        training_set = TrainingSet.gather(
            seen(), classifier.tasks, model.recipe.max_tokens, model.classes
        )
        fitting = Fitting(training_set, model.recipe, classifier.joint_targets(classifier.tasks))
        starts = np.cumsum([0, *(mask.sum() for mask in masks)])
        for predictor, rows in fitting.cross_fit():
            stand_in = replace(model, predictor=predictor)
            self.left_out -= len(rows)
            for batch, start in zip(seen(), starts, strict=False):
                these = rows[(rows >= start) & (rows < start + len(batch))]
                if len(these):
                    yield self._sitting(stand_in, batch.iloc[these - start], cross_fitted=True)

    def _sitting(
        self, model: Model, reports: pd.DataFrame, cross_fitted: bool = False
    ) -> ScoredBatch:
        reading = Inference(model, as_texts(reports["text"]), self.explaining)
        return ScoredBatch(reports, reading, cross_fitted)
