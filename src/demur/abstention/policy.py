"""The decision to code or abstain, for each task and for the whole report."""

from dataclasses import dataclass, field

import numpy as np

from demur.abstention.baseline import Baseline
from demur.abstention.decisions import Decisions, Reason
from demur.abstention.gates import GateResult, Gates
from demur.abstention.screen import Screen
from demur.abstention.structure import Prerequisite
from demur.abstention.summary import ScoreSummary


@dataclass(frozen=True)
class TaskThreshold:
    """One task's certified alpha, and the classes that it may code. Without an alpha, none."""

    alpha: float | None = None
    open_classes: list[int] = field(default_factory=list)
    class_alphas: list[float] | None = None  # of the open classes, if any is under the task's

    def reasons(
        self, guesses: np.ndarray, expected_loss: np.ndarray, whole: np.ndarray | bool = False
    ) -> np.ndarray:
        """In a report that passes as a `whole`, a class that is fully open need not meet alpha."""
        if self.alpha is None:
            return np.full(len(guesses), Reason.ACCURACY_NOT_PROVED)
        alphas = np.zeros(max([guesses.max(initial=0), *self.open_classes]) + 1)
        alphas[self.open_classes] = self.class_alphas or self.alpha
        # An expected loss above 2 alpha is an abstention probability above a half.
        reasons = Reason.UNRELIABLE_CLASS * (expected_loss > 2 * alphas[guesses])
        reasons[expected_loss > 2 * self.alpha] = Reason.LOW_CONFIDENCE
        return reasons * ~(whole & (alphas[guesses] == self.alpha))

    def codes(
        self, guesses: np.ndarray, expected_loss: np.ndarray, whole: np.ndarray | bool = False
    ) -> np.ndarray:
        return self.reasons(guesses, expected_loss, whole) == Reason.CODED


@dataclass(frozen=True)
class Policy:
    """Without gates, as in the modes `joint` and `none`, the model's own outputs decide."""

    gates: Gates | None = None
    thresholds: list[TaskThreshold] = field(default_factory=list)  # empty while `auto` is tuned
    auto_threshold: float | None = None  # the most expected errors that a whole report may have
    prerequisites: list[Prerequisite] = field(default_factory=list)
    baselines: list[Baseline] = field(default_factory=list)  # by task, for the drift check
    screen: Screen | None = None
    required_tasks: list[int] | None = None  # for `auto`; None: all
    whole_codes: bool = False  # a report that passes as a whole gets all its required codes

    @property
    def required(self) -> list[int] | slice:
        return slice(None) if self.required_tasks is None else self.required_tasks

    def decide(self, summary: ScoreSummary) -> Decisions:
        summary = self.screen.apply(summary) if self.screen else summary
        if self.gates:
            return self.decide_gated(summary.guesses, self.gates.apply(summary))
        reasons = np.maximum(Reason.LOW_CONFIDENCE * summary.declined, summary.held)
        reasons[summary.empty] = Reason.EMPTY_TEXT
        auto, dismissed = ~reasons[:, self.required].any(1), np.zeros(len(summary), bool)
        return Decisions(reasons, summary.probability, auto, np.ones(reasons.shape), dismissed)

    def decide_gated(self, guesses: np.ndarray, gated: GateResult) -> Decisions:
        limit, dismissed = self.auto_threshold or -1.0, np.zeros(len(guesses), bool)
        reasons = self.task_reasons(guesses, gated)
        whole = self.whole_reasons(guesses, gated) if self.whole_codes else reasons
        if self.screen:
            dismissed = self.screen.dismissed(reasons, guesses)
        auto = (self.expected_errors(whole, gated.confidence) <= limit) & ~dismissed
        reasons = np.where(auto[:, None], whole, reasons)
        return Decisions(reasons, gated.confidence, auto, gated.familiarity, dismissed)

    def task_reasons(
        self, guesses: np.ndarray, gated: GateResult, whole: bool = False
    ) -> np.ndarray:
        """(reports, tasks), with those of the gates."""
        reasons, required = gated.reasons.copy(), np.arange(guesses.shape[1])[self.required]
        for task, threshold in enumerate(self.thresholds):
            own = guesses[:, task], gated.expected_loss[:, task], whole and task in required
            reasons[:, task] = np.maximum(reasons[:, task], threshold.reasons(*own))
        return self.propagate(reasons, guesses)

    def whole_reasons(self, guesses: np.ndarray, gated: GateResult) -> np.ndarray:
        """What each report would get if it passed as a whole."""
        return self.task_reasons(guesses, gated, self.whole_codes)

    def expected_errors(self, reasons: np.ndarray, confidence: np.ndarray) -> np.ndarray:
        """Among the required codes; infinite unless all of them that apply are given."""
        reasons, confidence = reasons[:, self.required], confidence[:, self.required]
        coded = reasons == Reason.CODED
        complete = (coded | (reasons == Reason.NOT_APPLICABLE)).all(1) & coded.any(1)
        return np.where(complete, ((1 - confidence) * coded).sum(1), np.inf)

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
