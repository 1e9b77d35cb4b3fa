"""The promise."""

from collections.abc import Sequence
from dataclasses import dataclass

from demur.base.settings import OpenShare, Settings, by_task

PROMISE = 0.97
SENSITIVITY = 0.99
MARGIN = 0.005  # tuning aims this far above the promise


@dataclass(frozen=True)
class TuningSettings(Settings):
    accuracy: OpenShare | dict[str, OpenShare] = PROMISE  # for all tasks, or for some by name
    sensitivity: OpenShare = SENSITIVITY  # the share of reportable reports that must be kept

    def promises(self, tasks: Sequence[str]) -> dict[str, float]:
        shares = by_task("accuracy", self.accuracy, tasks)
        return {task: share or PROMISE for task, share in zip(tasks, shares, strict=True)}
