"""A change to the labels that one task is trained on. Tuning still sees every label as it is."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from demur.base.errors import InputError
from demur.base.names import find_name
from demur.classifier.training_set import TrainingSet
from demur.models.mtcnn.training import Targets
from demur.oncology.code_column import context_task


@dataclass(frozen=True)
class Remedy:
    task: str
    ignore: np.ndarray | None = None  # the rows, or a mask, of labels that are not to be learnt
    # Whether a label and a class are related, given the report's class in the context task.
    related: Callable[[str, str, str | None], object] | None = None
    credit: float = 0.0  # what answering a related class earns, where the label earns 1

    def targets(self, training_set: TrainingSet) -> Targets:
        tasks, labels = list(training_set.classes), training_set.labels.copy()
        if not (name := find_name(self.task, tasks)):
            raise InputError(
                f"The remedy names '{self.task}', but the tasks are {', '.join(tasks)}."
            )
        task, credit = tasks.index(name), {}
        if related := self.related:
            classes, contexts, names = training_set.classes[name], np.full(len(labels), -1), []
            if (context_name := context_task(training_set.classes)) in tasks:
                contexts = labels[:, tasks.index(context_name)]
                names = training_set.classes[context_name]
            cases = np.stack([labels[:, task], contexts], 1)
            pairs, row_of = np.unique(cases, axis=0, return_inverse=True)
            relatives = [
                [bool(related(classes[label], other, [*names, None][context])) for other in classes]
                for label, context in pairs
            ]
            table = np.array(relatives, np.float32) * self.credit
            table[np.arange(len(pairs)), pairs[:, 0]] = 1
            credit[task] = row_of, table
        if self.ignore is not None:
            labels[self.ignore, task] = -1
        return Targets(labels, training_set.class_counts, credit)
