"""A change to what one task is taught. Tuning still sees every report, as it is labelled."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from demur.base.errors import InputError
from demur.classifier.training_set import TrainingSet
from demur.models.mtcnn.training import Targets


@dataclass(frozen=True)
class Remedy:
    task: str
    ignore: np.ndarray | None = None  # the rows, or a mask, of labels that are not to be learnt
    # Whether a label and a class are related, at the site that the task `site` gives.
    related: Callable[[str, str, str | None], object] | None = None
    credit: float = 0.3  # what answering a related class earns, where the label earns 1

    def targets(self, training_set: TrainingSet) -> Targets:
        tasks, labels, credit = list(training_set.classes), training_set.labels.copy(), {}
        if self.task not in tasks:
            raise InputError(
                f"The remedy names '{self.task}', but the tasks are {', '.join(tasks)}."
            )
        task, classes = tasks.index(self.task), training_set.classes[self.task]
        if related := self.related:
            sites = labels[:, tasks.index("site")] if "site" in tasks else np.full(len(labels), -1)
            names = [*training_set.classes.get("site", []), None]
            cases = np.stack([labels[:, task], sites], 1)
            pairs, row_of = np.unique(cases, axis=0, return_inverse=True)
            hierarchy = [
                [bool(related(classes[a], b, names[site])) for b in classes] for a, site in pairs
            ]
            table = np.array(hierarchy, np.float32) * self.credit
            table[np.arange(len(pairs)), pairs[:, 0]] = 1
            credit[task] = row_of, table
        if self.ignore is not None:
            labels[self.ignore, task] = -1
        return Targets(labels, training_set.sizes, credit)
