"""The one object that users hold."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from demur.abstention.decisions import Decisions
from demur.abstention.drift import DriftCheck
from demur.abstention.held_out import HeldOut
from demur.abstention.search import TuningResult
from demur.abstention.settings import PROMISE, SENSITIVITY, TuningSettings
from demur.abstention.structure import find_dependencies
from demur.abstention.summary import ScoreSummary
from demur.base.errors import InputError
from demur.base.progress import with_progress
from demur.base.sequences import as_list
from demur.classifier.arguments import (
    Labels,
    as_details,
    as_ids,
    as_reports,
    in_batches,
    label_type,
)
from demur.classifier.cases import CodedCases
from demur.classifier.certification import issue_certificate
from demur.classifier.estimator import Accuracy, Estimator
from demur.classifier.explanations import Explanations
from demur.classifier.feed import Answered, Feed, named_drift, without_drift
from demur.classifier.fingerprints import Fingerprints
from demur.classifier.fitting import Fitting, joint_targets
from demur.classifier.holds import HoldRules
from demur.classifier.inference import Inference
from demur.classifier.model import Model
from demur.classifier.predictions import Label
from demur.classifier.remedy import Remedy
from demur.classifier.settings import SearchTrial
from demur.classifier.storage import content_checksum, load_model, save_model
from demur.classifier.training_set import TrainingSet, number_labels
from demur.corpus.column_names import ColumnNames
from demur.corpus.labels import unify
from demur.models.encoder import Encoder
from demur.models.mtcnn.device import choose_device
from demur.models.mtcnn.settings import AUTO_DEVICE
from demur.oncology.fields import field_named
from demur.text.tokeniser import as_texts

_log = logging.getLogger(__name__)


class Classifier(Estimator):
    """Codes texts for several tasks at once, and abstains where it can't promise `accuracy`.

    `accuracy` is one number or one for each task. The other keywords are `sensitivity`, `required`
    and the `TrainingSettings`.
    """

    def __init__(self, accuracy: Accuracy = PROMISE, **settings: Any) -> None:
        super().__init__(accuracy, **settings)
        self.held_out: HeldOut | None = None  # what tuning works from
        self._model: Model | None = None

    def __sklearn_is_fitted__(self) -> bool:
        return self._model is not None

    @classmethod
    def from_model(cls, model: Model) -> "Classifier":
        classifier = cls(**vars(model.settings))
        if certificate := model.certificate:
            classifier.accuracy = certificate.promises
            classifier.sensitivity = getattr(certificate.screening, "promise", SENSITIVITY)
            tasks = list(model.class_names)
            required = np.array(tasks)[certificate.policy.required].tolist()
            classifier.required = None if required == tasks else required
        classifier._model = model
        return classifier

    @property
    def model(self) -> Model:
        if self._model is None:
            raise InputError("This classifier is not trained: call fit first.")
        return self._model

    @property
    def tasks(self) -> list[str]:
        return list(self.model.class_names)

    @property
    def outcomes(self) -> dict[str, TuningResult]:
        """How tuning ended for each task, and under "auto" for the whole report."""
        return self.model.certificate.results if self.model.certificate else {}

    def fit(
        self,
        texts: Iterable[str],
        labels: Labels,
        groups: Sequence | None = None,
        cases: Sequence | None = None,
    ) -> "Classifier":
        """Train and tune. `labels` has a column a task; `groups` names each text's person."""
        reports = as_reports(texts, labels, groups, cases)
        tasks = list(reports.columns[2 : None if cases is None else -1])
        model = self.train(in_batches(reports), tasks).model
        types = {task: kind for task in tasks if (kind := label_type(reports[task]))}
        self._model = replace(model, label_types=types)
        return self.tune()

    def train(
        self,
        batches: Iterable[pd.DataFrame],
        tasks: Sequence[str],
        *,
        remedy: Remedy | None = None,
        resume: Path | None = None,
        columns: ColumnNames = ColumnNames(),
    ) -> "Classifier":
        """The first half of `fit`, from a stream of frames such as a `Reader` gives.

        Each epoch is saved in the folder `resume`, from which an interrupted run goes on. The
        model remembers the `columns` that are named.
        """
        tuning = self._tuning({})
        tuning.required_among(tasks)  # a misspelt one is refused before the training
        targets = joint_targets(self.settings, tuning.promises(tasks))
        settings, trials = self.settings, list[SearchTrial]()
        rules = HoldRules().updated(settings.holds, settings.valid_pairs)
        screener = rules.screener(registry_fields=any(map(field_named, tasks)))
        device = str(choose_device(settings.device))
        encoder = Encoder.fetch(settings.encoder, device) if settings.encoder else None
        data = TrainingSet.read(batches, tasks, settings.max_tokens, screener, encoder)
        fitting = Fitting(data, settings, targets, remedy, resume, rules)
        if settings.search:
            from demur.classifier.search import search_settings  # here, as it imports Optuna

            data, settings, trials = search_settings(data, settings, resume)
            fitting = Fitting(data, settings, targets, remedy, resume, rules)
        predictor, self.held_out = fitting.run()
        if encoder and not predictor.cascade:
            _log.warning(
                "The encoder does not help on held-out texts, so the model does without it."
            )
        described = data.classes, predictor.network.vocabulary.words, settings.max_tokens
        self._model = Model(
            content_checksum(described, predictor.tensors()),
            data.classes,
            fitting.settings,
            predictor,
            find_dependencies(data.labels, data.class_counts),
            Fingerprints.of(data.corpus, data.rows),
            data.synthetic,
            columns.named(),
            fitting.curves,
            hold_rules=rules,
            encoder=encoder if predictor.cascade else None,
            search=trials,
        )
        return self

    def tune(self, accuracy: Accuracy | None = None, **settings: Any) -> "Classifier":
        """Choose and certify each task's alpha. It takes seconds, and can be redone after `fit`.

        The keywords are `sensitivity` and `required`.
        """
        tuning = self._tuning(settings | ({} if accuracy is None else {"accuracy": accuracy}))
        certificate = issue_certificate(self.model, self.held_out, tuning)
        self._model = replace(self.model, certificate=certificate)
        return self.set_params(**vars(tuning))

    def predict(
        self,
        texts: Iterable[str],
        ids: Iterable | None = None,
        *,
        laboratories: Iterable | None = None,
        drift_check: bool = True,
    ) -> pd.DataFrame:
        """A row a text, in order, with a Series' index. Without `ids`, they are numbered from 1.

        Classes that have drifted, in all the texts or in one laboratory's, are withheld.
        """
        array = as_texts(texts)
        names, details = as_ids(ids, len(array)), as_details(len(array), laboratory=laboratories)
        (_, summary, decisions), _ = self._answer(array, details, drift_check)
        codes = self.model.formatter.table(names, summary, decisions, self.model.id)
        return codes.set_axis(texts.index) if isinstance(texts, pd.Series) else codes

    def predict_cases(
        self,
        texts: Iterable[str],
        ids: Iterable | None = None,
        *,
        cases: Iterable | None = None,
        groups: Iterable | None = None,
        dates: Iterable | None = None,
        laboratories: Iterable | None = None,
        window: int = ColumnNames.window,
        drift_check: bool = True,
    ) -> pd.DataFrame:
        """A row a case. Where `cases` names none, they are proposed from `groups` and `dates`."""
        array = as_texts(texts)
        details = as_details(
            len(array), case=cases, group=groups, date=dates, laboratory=laboratories
        )
        details = details.assign(id=as_ids(ids, len(array)).to_pandas(), group=details.get("group"))
        answered, check = self._answer(array, details, drift_check)
        return CodedCases.of(self.model, answered, window, check).table(self.model)

    def decide(self, texts: pa.LargeStringArray) -> tuple[ScoreSummary, Decisions]:
        """Each text by itself, before any drift check."""
        inferences = (Inference.of(self.model, batch) for batch in self.batches(texts))
        summaries, decisions = zip(*((x.summary, x.decisions) for x in inferences), strict=True)
        return ScoreSummary.join(summaries), Decisions.join(decisions)

    def feed(self, frames: Iterable[pd.DataFrame], drift_check: bool = True) -> Feed:
        """The decisions for a stream of frames, such as a `Reader` gives."""
        batches = (
            Answered(frame.drop(columns="text"), *self.decide(as_texts(frame["text"])))
            for frame in frames
        )
        return Feed(self.model, batches, drift_check)

    def explain(
        self,
        texts: Iterable[str],
        task: str | None = None,
        target: Label | Sequence[Label] | None = None,
    ) -> Explanations:
        """GradInp for the guess or, given a `target` for all texts or for each, for that class."""
        joined = Explanations.join(self.explain_in_batches(texts, task, target))
        return replace(joined, index=texts.index) if isinstance(texts, pd.Series) else joined

    def explain_in_batches(
        self,
        texts: Iterable[str],
        task: str | None = None,
        target: Label | Sequence[Label] | None = None,
    ) -> Iterator[Explanations]:
        """Each batch keeps its inference, so its phrases and predictions need no second pass."""
        task, array = self.model.task_named(task), as_texts(texts)
        wanted = None if target is None else self._class_numbers(task, target, len(array))
        start = 0
        for batch in self.batches(array, explaining=True):
            own = None if wanted is None else wanted[start : start + len(batch)]
            yield Explanations.of(Inference.of(self.model, batch, True), batch, task, own)
            start += len(batch)

    def probabilities(self, texts: Iterable[str], task: str | None = None) -> np.ndarray:
        """(texts, classes), in the order of `model.classes[task]`."""
        index, batches = self.model.task_index(task), self.batches(as_texts(texts))
        return np.concatenate(
            [Inference.of(self.model, batch).scores.probabilities(index) for batch in batches]
        )

    @property
    def classes_(self) -> np.ndarray | list[np.ndarray]:
        """As in scikit-learn, sorted. With several tasks, there is an array for each."""
        each = [np.sort(classes) for classes in self.model.classes.values()]
        return each if len(each) > 1 else each[0]

    def predict_proba(self, texts: Iterable[str]) -> np.ndarray | list[np.ndarray]:
        """The softmax, in the order of `classes_`. With several tasks, an array for each."""
        classes, batches = self.model.classes.values(), self.batches(as_texts(texts))
        scores = (Inference.of(self.model, batch).scores for batch in batches)
        parts = zip(
            *([each.probabilities(i) for i in range(len(classes))] for each in scores), strict=True
        )
        each = [
            np.concatenate(p)[:, np.argsort(own)] for p, own in zip(parts, classes, strict=True)
        ]
        return each if len(each) > 1 else each[0]

    def score(self, texts: Iterable[str], labels: Labels) -> float:
        """The baseline accuracy over all the labels: the share that the guess gets right."""
        reports = as_reports(texts, labels)
        if len(self.tasks) == len(reports.columns[2:]) == 1:  # whatever each was called
            reports = reports.rename(columns={reports.columns[2]: self.tasks[0]})
        numbers = number_labels(reports, self.model.class_names)[0]
        if not ((numbers >= 0) & (numbers < self.model.class_counts)).any():
            raise InputError(f"No label is a class of any of the tasks {', '.join(self.tasks)}.")
        batches = self.batches(as_texts(reports["text"]))
        guesses = np.concatenate([Inference.of(self.model, x).summary.guesses for x in batches])
        return float((guesses == numbers)[numbers >= 0].mean())

    def save(self, path: Path | str) -> None:
        save_model(self.model, path)

    def batches(
        self, texts: pa.LargeStringArray, explaining: bool = False
    ) -> Iterable[pa.LargeStringArray]:
        """The texts in pieces of the size that the network takes at once."""
        size = self.model.predictor.network.batch_size(explaining)
        pieces = [texts[start : start + size] for start in range(0, max(len(texts), 1), size)]
        return with_progress(pieces, total=len(texts)) if len(pieces) > 10 else pieces

    def _answer(
        self, texts: pa.LargeStringArray, details: pd.DataFrame, drift_check: bool
    ) -> tuple[Answered, DriftCheck | None]:
        answered = Answered(details, *self.decide(texts))
        if not drift_check:
            return answered, None
        answered, check = without_drift(self.model, answered)
        for each in named_drift(self.model, check):
            _log.warning("%s", each)
        return answered, check

    def _tuning(self, changes: dict[str, Any]) -> TuningSettings:
        own = {name: getattr(self, name) for name in vars(TuningSettings())}
        return TuningSettings.of(own | changes)

    def _class_numbers(self, task: str, target: Any, count: int) -> np.ndarray:
        classes = self.model.class_names[task]
        asked = pd.Series(
            [target] * count if np.isscalar(target) else as_list(target, "target"), dtype=object
        )
        numbers = pd.Index(classes).get_indexer(unify(asked, task, classes))
        if len(numbers) != count or (numbers < 0).any():
            raise InputError(f"The target must be a class of '{task}', for all texts or for each.")
        return numbers


def load(
    path: Path | str,
    device: str = AUTO_DEVICE,
    *,
    holds: Path | str | None = None,
    valid_pairs: Path | str | None = None,
) -> Classifier:
    """`holds` and `valid_pairs` name files to use in place of the model's own, or are "none"."""
    return Classifier.from_model(load_model(path, device).with_holds(holds, valid_pairs))
