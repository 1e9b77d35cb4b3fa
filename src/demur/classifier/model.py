"""A trained model: its weights, what it knows of its training data, and its certificate."""

from dataclasses import dataclass
from functools import cached_property

from demur.abstention.certificate import Certificate
from demur.abstention.structure import Dependency
from demur.base.errors import InputError
from demur.classifier.fingerprints import Fingerprints
from demur.classifier.predictions import PredictionFormatter
from demur.classifier.predictor import Predictor
from demur.classifier.settings import TrainingSettings
from demur.classifier.training_set import Classes
from demur.corpus.table import name_key


@dataclass(frozen=True)
class Model:
    weights_id: str
    classes: Classes
    settings: TrainingSettings
    predictor: Predictor
    dependencies: list[Dependency]
    trained_on: Fingerprints
    synthetic: bool
    columns: dict[str, str]  # the training file's `text`, `id` and `group` columns, where named
    curves: dict[str, list[dict[str, float]]]  # each network's figures, by epoch
    certificate: Certificate | None = None  # None until it is tuned

    @property
    def id(self) -> str:
        """It changes with the weights and with the certificate, but not when the model is saved."""
        return self.certificate.model_id if self.certificate else self.weights_id

    @property
    def class_counts(self) -> list[int]:
        return [len(classes) for classes in self.classes.values()]

    @cached_property
    def formatter(self) -> PredictionFormatter:
        return PredictionFormatter(self.classes)

    def require_certificate(self) -> Certificate:
        if self.certificate is None:
            raise InputError("This model is trained but not tuned: call tune first.")
        return self.certificate

    def task_named(self, name: str | None) -> str:
        """The model's spelling of a task. A model with only one needs no name."""
        tasks = list(self.classes)
        if name is None and len(tasks) > 1:
            raise InputError(f"Name the task with --task. The model has {', '.join(tasks)}.")
        for task in sorted(tasks, key=lambda task: task != name):
            if name is None or name_key(task) == name_key(name):
                return task
        raise InputError(f"The model has no task '{name}'; it has {', '.join(tasks)}.")

    def task_index(self, task: str) -> int:
        return list(self.classes).index(self.task_named(task))
