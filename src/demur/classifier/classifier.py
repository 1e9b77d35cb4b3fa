"""The one object that users hold."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from tqdm import tqdm

from demur.abstention import joint
from demur.abstention.policy import Decisions, Policy
from demur.abstention.search import MARGIN, TuningResult
from demur.abstention.structure import find_dependencies
from demur.abstention.summary import ScoreSummary, Truth
from demur.abstention.tuning import PROMISE, promises_for, tune
from demur.base.errors import InputError
from demur.base.settings import by_task, check_share
from demur.base.writing import plain
from demur.classifier.explanations import Explanations
from demur.classifier.fitting import Fitting
from demur.classifier.inference import Inference
from demur.classifier.model import Fingerprints, Model
from demur.classifier.remedy import Remedy
from demur.classifier.training_set import Labels, TrainingSet, as_reports, in_batches
from demur.corpus.reader import ColumnNames
from demur.models.mtcnn.settings import TrainingSettings
from demur.oncology.codes import unify
from demur.text.tokeniser import as_texts

Accuracy = float | Mapping[str, float]


class Classifier:
    """Codes texts for several tasks at once, and abstains where it can't promise `accuracy`.

    `accuracy` is one number or one for each task. The keywords are `TrainingSettings`.
    """

    def __init__(self, accuracy: Accuracy = PROMISE, **settings: Any) -> None:
        accuracy, settings = plain(accuracy), plain(settings)
        check_share("accuracy", accuracy, by_task=True)
        names = [field.name for field in fields(TrainingSettings)]
        if unknown := [name for name in settings if name not in names]:
            raise InputError(f"There is no setting '{unknown[0]}'; there are {', '.join(names)}.")
        self.accuracy, self.recipe = accuracy, TrainingSettings(**settings)
        self.held_out: tuple[ScoreSummary, Truth] | None = None  # what tuning works from
        self._model: Model | None = None

    @classmethod
    def holding(cls, model: Model) -> "Classifier":
        promises = {
            name: each.promise for name, each in (model.outcomes or {}).items() if name != "auto"
        }
        classifier = cls(promises or PROMISE, **vars(model.recipe))
        classifier._model = model
        return classifier

    @property
    def model(self) -> Model:
        if self._model is None:
            raise InputError("This classifier is not trained: call fit first.")
        return self._model

    @property
    def tasks(self) -> list[str]:
        return list(self.model.classes)

    @property
    def outcomes(self) -> dict[str, TuningResult]:
        """How tuning ended for each task, and under "auto" for the whole report."""
        return self.model.outcomes or {}

    def fit(
        self, texts: Iterable[str], labels: Labels, groups: Sequence | None = None
    ) -> "Classifier":
        """Train and tune. `labels` has a column a task; `groups` names each text's person."""
        reports = as_reports(texts, labels, groups)
        return self.train(in_batches(reports), list(reports.columns[2:])).tune()

    def train(
        self,
        batches: Iterable[pd.DataFrame],
        tasks: Sequence[str],
        *,
        remedy: Remedy | None = None,
        resume: Path | None = None,
        layout: ColumnNames = ColumnNames(),
    ) -> "Classifier":
        """The first half of `fit`, from a stream of frames such as a `Reader` gives.

        Each epoch is saved in the folder `resume`, from which an interrupted run goes on. The
        model remembers which columns the `layout` names.
        """
        targets = self.joint_targets(tasks)
        training_set = TrainingSet.gather(batches, tasks, self.recipe.max_tokens)
        fitting = Fitting(training_set, self.recipe, targets, remedy, resume)
        predictor, self.held_out = fitting.run()
        self._model = Model(
            training_set.classes,
            fitting.recipe,
            predictor,
            find_dependencies(training_set.labels, training_set.sizes),
            Fingerprints.of(training_set.digests[training_set.rows]),
            training_set.synthetic,
            layout.named(),
            {name: progress.epochs for name, progress in fitting.curves.items()},
        )
        return self

    def tune(self, accuracy: Accuracy | None = None) -> "Classifier":
        """Choose and certify each task's alpha. It takes seconds, and can be redone after `fit`."""
        accuracy = self.accuracy if accuracy is None else plain(accuracy)
        check_share("accuracy", accuracy, by_task=True)
        model, promises = self.model, promises_for(accuracy, self.tasks)
        policy, outcomes = Policy(), []
        if model.recipe.mode == "joint":
            last, targets = model.curves["final"][-1], self.joint_targets(self.tasks)
            for task, target, promise in zip(self.tasks, targets, promises, strict=True):
                outcomes.append(joint.outcome(target, promise, last, task))
        elif model.recipe.mode == "held_out":
            if self.held_out is None:
                raise InputError(
                    "A saved model keeps no held-out predictions to tune on: fit it again."
                )
            sizes = model.predictor.classes
            policy, outcomes = tune(
                *self.held_out, sizes, promises, model.dependencies, model.recipe.seed
            )
        self.accuracy = accuracy
        by_name = dict(zip([*self.tasks, "auto"], outcomes, strict=False))
        self._model = replace(model, policy=policy, outcomes=by_name)
        return self

    def predict(self, texts: Iterable[str], ids: Iterable | None = None) -> pd.DataFrame:
        """A row a text, in order, with a Series' index. Without `ids`, they are numbered from 1."""
        array = as_texts(texts)
        numbers = np.arange(1, len(array) + 1) if ids is None else _as_ids(ids)
        if len(numbers) != len(array):
            raise InputError(f"There are {len(array):,} texts, but {len(numbers):,} ids.")
        parts = [(reading.evidence, reading.decisions) for reading in self.read(array)]
        evidence, decisions = zip(*parts, strict=True)
        joined = ScoreSummary.join(evidence), Decisions.join(decisions)
        codes = self.model.columns.table(numbers, *joined, self.model.id)
        return codes.set_axis(texts.index) if isinstance(texts, pd.Series) else codes

    def explain(
        self,
        texts: Iterable[str],
        task: str | None = None,
        target: str | Sequence[str] | None = None,
    ) -> Explanations:
        """GradInp for the guess or, given a `target` for all texts or for each, for that class."""
        task, array = self.model.task_named(task), as_texts(texts)
        wanted = None if target is None else self._class_numbers(task, target, len(array))
        parts, start = [], 0
        for reading in self.read(array, explaining=True):
            stop = start + len(reading.texts)
            parts.append(reading.explain(task, None if wanted is None else wanted[start:stop]))
            start = stop
        index = texts.index if isinstance(texts, pd.Series) else None
        return replace(Explanations.join(parts), index=index)

    def probabilities(self, texts: Iterable[str], task: str) -> np.ndarray:
        """(texts, classes), in the order of `model.classes[task]`."""
        return np.concatenate([each.probabilities(task) for each in self.read(as_texts(texts))])

    def save(self, path: Path | str) -> None:
        self.model.save(path)

    def read(self, texts: pa.LargeStringArray, explaining: bool = False) -> Iterator[Inference]:
        size = self.model.predictor.network.batch_size(explaining)
        starts: Iterable[int] = range(0, max(len(texts), 1), size)
        if len(texts) > 10 * size:
            starts = tqdm(starts, unit=" reports", unit_scale=size, leave=False, disable=None)
        return (Inference(self.model, texts[start : start + size], explaining) for start in starts)

    def joint_targets(self, tasks: Sequence[str]) -> list[joint.Target]:
        promises = promises_for(self.accuracy, tasks)
        accuracies = by_task("joint_accuracy", self.recipe.joint_accuracy, tasks)
        abstentions = by_task("joint_abstention", self.recipe.joint_abstention, tasks)
        return [
            joint.Target(accuracy or (None if abstention else promise + MARGIN), abstention)
            for promise, accuracy, abstention in zip(promises, accuracies, abstentions, strict=True)
            if self.recipe.mode == "joint"
        ]

    def _class_numbers(self, task: str, target: Any, count: int) -> np.ndarray:
        classes = self.model.classes[task]
        asked = pd.Series([target] * count if np.isscalar(target) else list(target), dtype=object)
        numbers = pd.Index(classes).get_indexer(unify(asked, task, classes))
        if len(numbers) != count or (numbers < 0).any():
            raise InputError(f"The target must be a class of '{task}', for all texts or for each.")
        return numbers


def _as_ids(ids: Iterable) -> pa.Array:
    values = ids if isinstance(ids, pd.Series) else pd.Series(list(ids))
    return pa.array(values.astype("string") if values.dtype == object else values)


def load(path: Path | str, device: str = "auto") -> Classifier:
    return Classifier.holding(Model.load(path, device))
