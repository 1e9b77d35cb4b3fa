"""Dismissing reports that are not reportable, with a bound on the reportable ones that are lost.

The cut is an order statistic of the reportable reports' scores, as in Neyman-Pearson classification
(Tong, Feng and Li, 2018). The task's own gates and alpha apply as well, and can only keep more.
"""

from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from demur.abstention import bound
from demur.abstention.decisions import Reason
from demur.abstention.gates import LEAST_CONFIDENCE
from demur.abstention.held_out import HeldOut
from demur.abstention.summary import ScoreSummary

Summary = TypeVar("Summary", bound=ScoreSummary)


@dataclass(frozen=True)
class ScreeningResult:
    promise: float
    patients: int  # with a reportable report, among the held-out ones
    kept: float | None = None  # the share of the reportable reports
    lower_bound: float | None = None
    dismissed: float = 0.0  # the share of the others

    def __str__(self) -> str:
        if self.kept is None:
            return (
                f"dismisses nothing: to prove that {self.promise:.1%} of reportable reports are "
                f"kept takes {patients_needed(self.promise):,} patients with one, and there are "
                f"{self.patients:,}"
            )
        return (
            f"keeps {self.kept:.1%} of reportable held-out reports (95% lower bound "
            f"{self.lower_bound:.1%}), and dismisses {self.dismissed:.1%} of the others"
        )


@dataclass(frozen=True)
class Screen:
    task: int
    negative: int  # its class "not reportable"
    needs_hold: bool = False  # a report whose text affirms a cancer is never dismissed
    least_margin: float | None = None  # for the negative class; None dismisses nothing

    def fit(self, held_out: HeldOut, sensitivity: float) -> "Screen":
        """The lowest cut that is proved for a report of each patient.

        It must also do for the reports as they come, and for the deployed network alone.
        """
        scores, positive = self._scores(held_out), self._positive(held_out.labels)
        once = self._once_each(held_out)
        kept = np.arange(len(once), 0, -1)
        misses = np.count_nonzero(bound.lower_bound(kept, len(once)) >= sensitivity) - 1
        if misses < 0:
            return replace(self, least_margin=None)
        cuts = [np.sort(scores[once])[-1 - misses]] + [
            np.quantile(scores[rows], sensitivity, method="higher")
            for rows in (positive, positive & held_out.deployed)
            if rows.any()
        ]
        return replace(self, least_margin=float(max(cuts)))

    def apply(self, summary: Summary) -> Summary:
        """Hold the reports that may not be reportable. Past the cut, this task is let through."""
        doubtful = summary.guesses[:, self.task] == self.negative
        doubtful |= summary.probability[:, self.task] < LEAST_CONFIDENCE
        held = np.maximum(summary.held, doubtful[:, None] * np.int8(Reason.MAY_NOT_BE_REPORTABLE))
        if self.least_margin is not None:
            held[self._scores(summary) > self.least_margin, self.task] = 0
        return replace(summary, held=held)

    def dismissed(self, reasons: np.ndarray, guesses: np.ndarray) -> np.ndarray:
        return (reasons[:, self.task] == Reason.CODED) & (guesses[:, self.task] == self.negative)

    def propagate(self, reasons: np.ndarray, guesses: np.ndarray) -> np.ndarray:
        """A dismissal settles the other tasks, and one that is withdrawn unsettles them."""
        own = reasons[:, [self.task]]
        reasons = np.where(reasons == Reason.NOT_REPORTABLE, own, reasons)
        reasons[self.dismissed(reasons, guesses)] = Reason.NOT_REPORTABLE
        reasons[:, [self.task]] = own
        return reasons

    def relabel(self, labels: np.ndarray, passed: np.ndarray, wrong: list[int]) -> np.ndarray:
        """Any code for a report that is not reportable is wrong, and none is missed.

        Where such a report has `passed`, a task's label becomes its class in `wrong`.
        """
        negative = labels[:, [self.task]] == self.negative
        others = negative & (np.arange(labels.shape[1]) != self.task)
        return np.where(others, np.where(passed, wrong, -1), labels).astype(labels.dtype)

    def screened(self, held_out: HeldOut, class_counts: list[int]) -> HeldOut:
        """With its holds, and with a label that no guess matches where a negative passes."""
        held_out = self.apply(held_out)
        labels = self.relabel(held_out.labels, held_out.held == 0, class_counts)
        losses = np.where(labels >= class_counts, np.inf, held_out.losses)
        return replace(held_out, labels=labels, losses=losses)

    def result(self, held_out: HeldOut, dismissed: np.ndarray, promise: float) -> ScreeningResult:
        once = self._once_each(held_out)
        if self.least_margin is None:
            return ScreeningResult(promise, len(once))
        negative = held_out.labels[:, self.task] == self.negative
        return ScreeningResult(
            promise,
            len(once),
            float(1 - dismissed[self._positive(held_out.labels)].mean()),
            float(bound.lower_bound(np.sum(~dismissed[once]), len(once))),
            float(dismissed[negative].sum() / max(negative.sum(), 1)),
        )

    def _scores(self, summary: ScoreSummary) -> np.ndarray:
        """The negative class's margin, or 0 for a report that can't be dismissed."""
        able = summary.guesses[:, self.task] == self.negative
        able &= summary.probability[:, self.task] >= LEAST_CONFIDENCE
        allowed = (Reason.NO_CANCER, Reason.NOT_COLLECTED, *[0] * (not self.needs_hold))
        return summary.margin[:, self.task] * (able & np.isin(summary.held[:, self.task], allowed))

    def _positive(self, labels: np.ndarray) -> np.ndarray:
        return (labels[:, self.task] >= 0) & (labels[:, self.task] != self.negative)

    def _once_each(self, held_out: HeldOut) -> np.ndarray:
        order = np.random.default_rng(0).permutation(len(held_out))
        return bound.once_each(self._positive(held_out.labels), held_out.patients, order)


def patients_needed(sensitivity: float) -> int:
    """To prove it, if none of them is dismissed."""
    return int(np.ceil(np.log(bound.RISK) / np.log(sensitivity)))
