"""The promise."""

from collections.abc import Sequence
from dataclasses import dataclass

from demur.base.settings import OpenShare, Settings, by_task

PROMISE = 0.97
SENSITIVITY = 0.99
MARGIN = 0.005  # tuning aims this far above the promise


@dataclass(frozen=True)
class PolicySettings:
    """Of one task. With enough held-out reports, Optuna searches them."""

    ridge: float = 20.0  # of the head
    prior_cases: float = 5.0  # the weight of its peers in a class's precision


@dataclass(frozen=True)
class TuningSettings(Settings):
    accuracy: OpenShare | dict[str, OpenShare] = PROMISE  # for all tasks, or for some by name
    sensitivity: OpenShare = SENSITIVITY  # the share of reportable reports that must be kept
    required: list[str] | None = None  # the tasks that a report needs for `auto`; None: all

    def promises(self, tasks: Sequence[str]) -> dict[str, float]:
        shares = by_task("accuracy", self.accuracy, tasks)
        return {task: share or PROMISE for task, share in zip(tasks, shares, strict=True)}

    def required_among(self, tasks: Sequence[str]) -> list[int]:
        """Their positions."""
        chosen = by_task("required", dict.fromkeys(self.required, 1) if self.required else 1, tasks)
        return [number for number, each in enumerate(chosen) if each]
