"""The decision to code or abstain, for each task and for the whole report."""

from dataclasses import dataclass, field

import numpy as np

from demur.abstention.baseline import Baseline
from demur.abstention.decisions import Decisions, Reason, expected_errors
from demur.abstention.gates import GateResult, Gates
from demur.abstention.screen import Screen
from demur.abstention.structure import Prerequisite
from demur.abstention.summary import ScoreSummary


@dataclass(frozen=True)
class TaskThreshold:
    """One task's certified alpha, and the classes that it may code. Without an alpha, none."""

    alpha: float | None = None
    open_classes: list[int] = field(default_factory=list)

    def reasons(self, guesses: np.ndarray, expected_loss: np.ndarray) -> np.ndarray:
        if self.alpha is None:
            return np.full(len(guesses), Reason.ACCURACY_NOT_PROVED)
        closed = Reason.UNRELIABLE_CLASS * ~np.isin(guesses, self.open_classes)
        # An expected loss above 2 alpha is an abstention probability above a half.
        return np.where(expected_loss > 2 * self.alpha, Reason.LOW_CONFIDENCE, closed)


@dataclass(frozen=True)
class Policy:
    """Without gates, as in the modes `joint` and `none`, the model's own outputs decide."""

    gates: Gates | None = None
    thresholds: list[TaskThreshold] = field(default_factory=list)
    auto_threshold: float | None = None  # the most expected errors that a whole report may have
    prerequisites: list[Prerequisite] = field(default_factory=list)
    baselines: list[Baseline] = field(default_factory=list)  # by task, for the drift check
    screen: Screen | None = None

    def decide(self, summary: ScoreSummary) -> Decisions:
        summary = self.screen.apply(summary) if self.screen else summary
        if self.gates is None:
            reasons = np.maximum(Reason.LOW_CONFIDENCE * summary.declined, summary.held)
            reasons[summary.empty] = Reason.EMPTY_TEXT
            auto, never = np.count_nonzero(reasons, axis=1) == 0, np.zeros(len(summary), bool)
            return Decisions(reasons, summary.probability, auto, np.ones(reasons.shape), never)
        gated, guesses = self.gates.apply(summary), summary.guesses
        reasons = self.propagate(apply_thresholds(self.thresholds, guesses, gated), guesses)
        dismissed = np.zeros(len(summary), bool)
        if self.screen:
            dismissed = self.screen.dismissed(reasons, guesses)
        limit = -1.0 if self.auto_threshold is None else self.auto_threshold
        auto = (expected_errors(reasons, gated.confidence) <= limit) & ~dismissed
        return Decisions(reasons, gated.confidence, auto, gated.familiarity, dismissed)

    def propagate(self, reasons: np.ndarray, guesses: np.ndarray) -> np.ndarray:
        """An answer that rests on a declined guess is declined too, for the same reason."""
        reasons = reasons.copy()
        for each in self.prerequisites:
            rests = reasons[:, each.task] == Reason.CODED
            reasons[rests, each.task] = reasons[rests, each.needs]
        for exemption in self.gates.exemptions if self.gates else ():
            rests = exemption.applies(guesses) & (reasons[:, exemption.by] != Reason.CODED)
            rests &= reasons[:, exemption.task] <= Reason.NOT_APPLICABLE
            reasons[rests, exemption.task] = reasons[rests, exemption.by]
        return self.screen.propagate(reasons, guesses) if self.screen else reasons


def apply_thresholds(
    thresholds: list[TaskThreshold], guesses: np.ndarray, gated: GateResult
) -> np.ndarray:
    """(reports, tasks) reasons, those of the gates included."""
    reasons = [
        threshold.reasons(guesses[:, task], gated.expected_loss[:, task])
        for task, threshold in enumerate(thresholds)
    ]
    return np.maximum(gated.reasons, np.stack(reasons, axis=1))
