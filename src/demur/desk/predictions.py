"""What a model said of one report, as the desk stores it."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from demur.abstention.decisions import Reason
from demur.desk.deployments import AUTO, SCREEN
from demur.oncology.fields import prerequisites

if TYPE_CHECKING:
    from demur.classifier.feed import Answered
    from demur.classifier.model import Model

SUSPENDED, DRIFT = "suspended", Reason.DRIFT.text
NOT_APPLICABLE, NOT_REPORTABLE = Reason.NOT_APPLICABLE.text, Reason.NOT_REPORTABLE.text
_REASONS = np.array([reason.text if reason else None for reason in Reason], object)


class Prediction(NamedTuple):
    """The model's own answer stays beside what the desk withholds, so that the audit goes on."""

    model_id: str
    reasons: dict[str, str | None]  # by task; None where the model coded it
    choices: list[list[str | None]]  # in the order of the tasks, the guess first
    confidences: list[float]
    auto: bool
    dismissed: bool
    withheld: dict[str, str]  # by promise, the reason

    def reason(self, task: str) -> str | None:
        return self.withheld.get(task) or self.reasons[task]

    def suggestions(self, task: str) -> list[str]:
        return list(filter(None, self.choices[list(self.reasons).index(task)]))

    def confidence(self, task: str) -> float:
        return self.confidences[list(self.reasons).index(task)]

    def codes(self) -> dict[str, str]:
        """Those that stand."""
        return {task: code for task, code in self.own_codes().items() if task not in self.withheld}

    def own_codes(self) -> dict[str, str]:
        pairs = zip(self.reasons.items(), self.choices, strict=True)
        return {task: str(choices[0]) for (task, reason), choices in pairs if reason is None}

    def open_fields(self) -> dict[str, str]:
        """By task, why a person must code it."""
        reasons = (self.reasons | self.withheld).items()
        closed = (None, NOT_APPLICABLE, NOT_REPORTABLE)
        return {t: str(why) for t, why in reasons if why not in closed and t in self.reasons}

    def without(self, withheld: Mapping[str, str]) -> "Prediction":
        """With these promises' answers withheld, and the answers that may rest on them."""
        found, tasks = {**withheld, **self.withheld}, list(self.reasons)
        if found.keys() - {AUTO}:
            why = next(reason for promise, reason in found.items() if promise != AUTO)
            for part, whole in prerequisites(tasks).items():
                if tasks[whole] in found and self.reasons[tasks[part]] is None:
                    found.setdefault(tasks[part], found[tasks[whole]])
            for task, reason in self.reasons.items():
                if reason in (NOT_APPLICABLE, NOT_REPORTABLE) or SCREEN in found:
                    found.setdefault(task, why)
        return self._replace(withheld=found)


def predictions_of(model: "Model", answered: "Answered") -> Iterator[Prediction]:
    summary, decisions, tasks = answered.summary, answered.decisions, list(model.class_names)
    # A task with fewer than three classes has choices of -1, which take the None at the end.
    names = [np.array([*own, None], object) for own in model.class_names.values()]
    choices = np.stack([own[summary.choices[:, index]] for index, own in enumerate(names)], 1)
    columns = (
        _REASONS[decisions.reasons],
        choices,
        decisions.confidence.astype(float).round(4),
        decisions.auto,
        decisions.dismissed,
    )
    model_id = model.id
    for reasons, *rest in zip(*(column.tolist() for column in columns), strict=True):
        yield Prediction._make((model_id, dict(zip(tasks, reasons, strict=True)), *rest, {}))
