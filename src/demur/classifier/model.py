"""A trained model: its weights, what it knows of its training data, and its certificate."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from demur.abstention.certificate import Certificate
from demur.abstention.structure import Dependency
from demur.base.errors import InputError
from demur.base.names import find_name
from demur.classifier.fingerprints import Fingerprints
from demur.classifier.holds import HoldRules, Holds
from demur.classifier.predictions import Label, PredictionFormatter
from demur.classifier.predictor import Predictor
from demur.classifier.settings import SearchTrial, TrainingSettings
from demur.classifier.training_set import Classes
from demur.models.encoder import Encoder


@dataclass(frozen=True)
class Model:
    weights_id: str
    class_names: Classes
    settings: TrainingSettings
    predictor: Predictor
    dependencies: list[Dependency]
    trained_on: Fingerprints
    synthetic: bool
    columns: dict[str, str]  # the training file's text, id, group and case columns, where named
    curves: dict[str, list[dict[str, float]]]  # each network's figures, by epoch
    label_types: dict[str, str] = field(default_factory=dict)  # of the tasks not labelled with text
    certificate: Certificate | None = None  # None until it is tuned
    hold_rules: HoldRules = field(default_factory=HoldRules)
    encoder: Encoder | None = None
    search: list[SearchTrial] = field(default_factory=list)  # of the training settings

    @property
    def id(self) -> str:
        """It changes with the weights and with the certificate, but not when the model is saved."""
        return self.certificate.model_id if self.certificate else self.weights_id

    @property
    def classes(self) -> dict[str, list[Label]]:
        """Each task's classes, in the type of its training labels."""
        return {task: own.to_pylist()[:-1] for task, own in self.formatter.labels.items()}

    @property
    def class_counts(self) -> list[int]:
        return [len(classes) for classes in self.class_names.values()]

    @cached_property
    def formatter(self) -> PredictionFormatter:
        return PredictionFormatter(self.class_names, self.label_types)

    @cached_property
    def holds(self) -> Holds:
        return Holds(self.hold_rules, self.class_names)

    def with_holds(self, cues: Path | str | None, valid_pairs: Path | str | None) -> "Model":
        """With the files that are named in place of its own. The certificate is not renewed."""
        return replace(self, hold_rules=self.hold_rules.updated(cues, valid_pairs))

    def require_certificate(self) -> Certificate:
        if self.certificate is None:
            raise InputError("This model is trained but not tuned: call tune first.")
        return self.certificate

    def task_named(self, name: str | None) -> str:
        """The model's spelling of a task. A model with only one needs no name."""
        tasks = list(self.class_names)
        if name is None and len(tasks) > 1:
            raise InputError(f"Name the task with --task. The model has {', '.join(tasks)}.")
        if task := tasks[0] if name is None else find_name(name, tasks):
            return task
        raise InputError(f"The model has no task '{name}'; it has {', '.join(tasks)}.")

    def task_index(self, task: str | None) -> int:
        return list(self.class_names).index(self.task_named(task))
