"""The one object that users hold."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import torch
from tqdm import tqdm

from demur.abstention import joint
from demur.abstention.evidence import Evidence, Truth
from demur.abstention.policy import Decisions, Policy
from demur.abstention.search import MARGIN, Outcome
from demur.abstention.structure import find_dependencies
from demur.abstention.tuning import PROMISE, by_task, promises_for, tune
from demur.corpus.codes import unify
from demur.errors import InputError
from demur.examples import BATCH, Examples, Labels, as_reports, in_batches
from demur.explanations import Explanations
from demur.files import plain
from demur.fitting import Fitting, Remedy
from demur.model import Fingerprints, Model
from demur.network.gradinp import gradinp
from demur.network.recipe import Recipe, check_share
from demur.network.tokeniser import Scan, as_texts, scan
from demur.network.tokens import Tokens
from demur.predictions import Columns

Accuracy = float | Mapping[str, float]


class Classifier:
    """Codes texts for several tasks at once, and abstains where it can't promise `accuracy`.

    `accuracy` is one number or one for each task. The other settings are those of `Recipe`.
    """

    def __init__(self, accuracy: Accuracy = PROMISE, **settings: Any) -> None:
        accuracy, settings = plain(accuracy), plain(settings)
        check_share("accuracy", accuracy, by_task=True)
        names = [field.name for field in fields(Recipe)]
        if unknown := [name for name in settings if name not in names]:
            raise InputError(f"There is no setting '{unknown[0]}'; there are {', '.join(names)}.")
        self.accuracy, self.recipe = accuracy, Recipe(**settings)
        self.held_out: tuple[Evidence, Truth] | None = None  # what tuning works from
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
    def outcomes(self) -> dict[str, Outcome]:
        """How tuning ended for each task, and under "auto" for the whole report."""
        return self.model.outcomes or {}

    def fit(
        self, texts: Iterable[str], labels: Labels, groups: Sequence | None = None
    ) -> "Classifier":
        """Train and tune. `labels` has a column a task, and `groups` names each text's patient."""
        reports = as_reports(texts, labels, groups)
        return self.train(in_batches(reports), list(reports.columns[2:])).tune()

    def train(
        self,
        batches: Iterable[pd.DataFrame],
        tasks: Sequence[str],
        *,
        remedy: Remedy | None = None,
        resume: Path | None = None,
        group: str | None = None,
    ) -> "Classifier":
        """The first half of `fit`, from a stream of frames such as a `Reader` gives.

        Each epoch is saved in the folder `resume`, from which an interrupted run goes on. `group`
        is the name of the file's group column, which the model remembers.
        """
        targets = self.joint_targets(tasks)
        examples = Examples.gather(batches, tasks, self.recipe.max_tokens)
        fitting = Fitting(examples, self.recipe, targets, remedy, resume)
        predictor, self.held_out = fitting.run()
        self._model = Model(
            examples.classes,
            fitting.recipe,
            predictor,
            find_dependencies(examples.labels, examples.sizes),
            Fingerprints.of(examples.digests[examples.rows]),
            examples.synthetic,
            group,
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
            last = model.curves["final"][-1]
            for task, target, promise in zip(
                self.tasks, self.joint_targets(self.tasks), promises, strict=True
            ):
                figures = (last[f"{task}/{name}"] for name in ("accuracy", "abstention", "alpha"))
                outcomes.append(joint.outcome(target, *figures, promise))  # type: ignore[call-arg]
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
        self._model = replace(
            model, policy=policy, outcomes=dict(zip([*self.tasks, "auto"], outcomes, strict=False))
        )
        return self

    def predict(self, texts: Iterable[str], ids: Iterable | None = None) -> pd.DataFrame:
        """A row a text, in order. Without `ids`, they are numbered from 1."""
        array = as_texts(texts)
        numbers = np.arange(1, len(array) + 1) if ids is None else _as_ids(ids)
        if len(numbers) != len(array):
            raise InputError(f"There are {len(array):,} texts, but {len(numbers):,} ids.")
        return Columns(self.model.classes).table(numbers, *self.judge(array), self.model.id)

    def explain(
        self, texts: Iterable[str], task: str, target: str | Sequence[str] | None = None
    ) -> Explanations:
        """GradInp for the guess or, given a `target` for all texts or for each, for that class."""
        array, index, predictor = as_texts(texts), self.task_index(task), self.model.predictor
        wanted = None if target is None else self._class_numbers(task, target, len(array))
        found, tokens = self.tokenise(array)
        outputs, network = predictor.outputs(index), predictor.network
        evidence, scores, probabilities, classes = [], [], [], np.zeros(0, np.int64)
        for batch, done in network.passes(tokens, with_parts=True):
            evidence.append(predictor.weigh(batch, done))
            guesses = evidence[-1].guesses[:, index]
            these = guesses if wanted is None else wanted[len(classes) :][: len(batch)]
            asked = torch.from_numpy(outputs.start + these).to(network.device)
            scores.append(gradinp(network, done, asked).cpu().numpy())
            probabilities.append(done.logits[:, outputs].softmax(1).cpu().numpy())
            classes = np.append(classes, these)
        names, joined = Columns(self.model.classes), Evidence.join(evidence)
        columns = names.of_task(task, joined, self._policy.decide(joined))
        return Explanations(
            network,
            array,
            tokens,
            found.spans,
            np.concatenate(scores),
            outputs.start + classes,
            joined.choices,
            np.concatenate(probabilities),
            columns | {"explained_class": names.names[task].take(classes)},
        )

    def probabilities(self, texts: Iterable[str], task: str) -> np.ndarray:
        """(texts, classes), in the order of `model.classes[task]`."""
        outputs = self.model.predictor.outputs(self.task_index(task))
        network = self.model.predictor.network
        logits = [network.logits(tokens)[:, outputs] for tokens in self.batches(as_texts(texts))]
        return torch.from_numpy(np.concatenate(logits)).softmax(1).numpy()

    def save(self, path: Path | str) -> None:
        self.model.save(path)

    def judge(self, texts: pa.LargeStringArray) -> tuple[Evidence, Decisions]:
        """`predict` as arrays."""
        predictor, policy = self.model.predictor, self._policy
        passes = (
            each for tokens in self.batches(texts) for each in predictor.network.passes(tokens)
        )
        evidence = Evidence.join([predictor.weigh(*each) for each in passes])
        return evidence, policy.decide(evidence)

    def tokenise(self, texts: pa.LargeStringArray) -> tuple[Scan, Tokens]:
        found = scan(texts, self.model.recipe.max_tokens)
        return found, self.model.predictor.network.vocabulary.encode(found)

    def batches(self, texts: pa.LargeStringArray) -> Iterator[Tokens]:
        starts: Iterable[int] = range(0, max(len(texts), 1), BATCH)
        if len(texts) > 10 * BATCH:
            starts = tqdm(starts, unit=" reports", unit_scale=BATCH, leave=False, disable=None)
        return (self.tokenise(texts[start : start + BATCH])[1] for start in starts)

    def task_index(self, task: str) -> int:
        if task not in self.tasks:
            raise InputError(f"The model has no task '{task}'; it has {', '.join(self.tasks)}.")
        return self.tasks.index(task)

    def joint_targets(self, tasks: Sequence[str]) -> list[joint.Target]:
        promises = promises_for(self.accuracy, tasks)
        accuracies = by_task("joint_accuracy", self.recipe.joint_accuracy, tasks)
        abstentions = by_task("joint_abstention", self.recipe.joint_abstention, tasks)
        return [
            joint.Target(accuracy or (None if abstention else promise + MARGIN), abstention)
            for promise, accuracy, abstention in zip(promises, accuracies, abstentions, strict=True)
            if self.recipe.mode == "joint"
        ]

    @property
    def _policy(self) -> Policy:
        if self.model.policy is None:
            raise InputError("This model is trained but not tuned: call tune first.")
        return self.model.policy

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
