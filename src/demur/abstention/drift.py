"""Whether the reports guessed as a class are, together, unlike those that were certified.

A new organ's reports pass the novelty gate one by one, as their neighbour's. As a group they lower
that class's familiarity. Each class is tested alone, so another mix of classes is no drift.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import bdtrc

from demur.abstention.decisions import Decisions, Reason
from demur.abstention.policy import Policy

MOST_LABORATORIES = 1000  # the rest are tested as one
Laboratories = Sequence[str | None] | np.ndarray | None  # of each report


@dataclass(frozen=True)
class Excess:
    """A one-sided binomial test that a share is above the usual one."""

    least: float  # difference, however many reports there are
    allowance: float  # added to the usual share, which is itself an estimate
    level: float

    def found(self, hits: np.ndarray, total: np.ndarray, usual: np.ndarray) -> np.ndarray:
        chance = bdtrc(hits - 1, total, np.minimum(usual + self.allowance, 1))
        return (hits >= (usual + self.least) * total) & (chance < self.level)


MANY_UNFAMILIAR = Excess(0.10, 0.03, level=0.001)  # of the reports guessed as a class
MANY_LOW = Excess(0.15, 0.05, level=0.001)  # of its coded reports have low familiarity
SOME_LOW = Excess(0.0, 0.0, level=0.05)


@dataclass(frozen=True)
class DriftedClass:
    laboratory: str | None  # None: in the whole file
    task: int
    number: int
    reports: int  # guessed as the class
    codes: int  # which are withheld


class DriftCheck:
    """`add` every batch of a file, and then `withhold` from each. Its memory does not grow."""

    def __init__(self, policy: Policy) -> None:
        self.policy, baselines = policy, policy.baselines
        self._firsts = np.cumsum([0, *(len(each.unfamiliar) for each in baselines)])
        self._usual_unfamiliar = np.array([x for each in baselines for x in each.unfamiliar])
        self._usual_low = np.repeat([each.low_share for each in baselines], np.diff(self._firsts))
        self._low = np.array([ratio for each in baselines for ratio in each.low_familiarity])
        # By laboratory, and for each task's classes in turn: guessed, unfamiliar, coded, low.
        self._counts: dict[str | None, np.ndarray] = {}

    def add(self, guesses: np.ndarray, decisions: Decisions, laboratories: Laboratories) -> None:
        if self.policy.gates is None or not len(self._low):
            return
        classes, tested = self._classes(guesses), np.diff(self._firsts) > 0
        guessed = tested & (decisions.reasons < Reason.NOT_APPLICABLE)
        for exemption in self.policy.gates.exemptions:  # as in the baselines, even if declined
            guessed[:, exemption.task] &= ~exemption.applies(guesses)
        coded = tested & (decisions.reasons == Reason.CODED)
        declined = decisions.familiarity < [gate.min_ratio for gate in self.policy.gates.novelty]
        low = decisions.familiarity < self._low[classes]
        flags = guessed, guessed & declined, coded, coded & low
        for name, rows in self._by_laboratory(laboratories, len(guesses)):
            own = [np.bincount(classes[rows][f[rows]], minlength=len(self._low)) for f in flags]
            self._counts[name] = self._counts.get(name, 0) + np.array(own)

    @cached_property
    def drifted(self) -> list[DriftedClass]:
        """A laboratory that accounts for a class's drift is left out of the whole file's test."""
        found, rest = [], sum(self._counts.values(), np.zeros((4, len(self._low)), int))
        failed_overall = self._fails(rest)
        for name, counts in self._counts.items():
            if name is not None:
                failed = self._fails(counts) | (failed_overall & self._many_unfamiliar(counts))
                found += self._described(name, counts, failed)
                rest -= counts * failed
        return found + self._described(None, rest, self._fails(rest))

    def withhold(
        self, guesses: np.ndarray, decisions: Decisions, laboratories: Laboratories
    ) -> Decisions:
        if not self.drifted:
            return decisions
        reasons, names = decisions.reasons.copy(), np.asarray(laboratories, object)
        for each in self.drifted:
            rows = (guesses[:, each.task] == each.number) & (reasons[:, each.task] == Reason.CODED)
            if each.laboratory is not None:
                rows &= names == each.laboratory
            reasons[rows, each.task] = Reason.DRIFT
        reasons = self.policy.propagate(reasons, guesses)
        same = reasons == decisions.reasons
        auto = decisions.auto & same[:, self.policy.required].all(1)
        dismissed = decisions.dismissed & same.all(1)
        return replace(decisions, reasons=reasons, auto=auto, dismissed=dismissed)

    def _fails(self, counts: np.ndarray) -> np.ndarray:
        _, _, coded, low = counts
        # Many unfamiliar reports do no harm if the gate stops them all, so some must be coded too.
        passing = self._many_unfamiliar(counts) & SOME_LOW.found(low, coded, self._usual_low)
        return passing | MANY_LOW.found(low, coded, self._usual_low)

    def _many_unfamiliar(self, counts: np.ndarray) -> np.ndarray:
        guessed, unfamiliar, _, _ = counts
        return MANY_UNFAMILIAR.found(unfamiliar, guessed, self._usual_unfamiliar)

    def _described(
        self, laboratory: str | None, counts: np.ndarray, failed: np.ndarray
    ) -> list[DriftedClass]:
        guessed, _, coded, _ = counts
        classes = np.flatnonzero(failed & (coded > 0))
        tasks = np.searchsorted(self._firsts, classes, side="right") - 1
        rows = np.c_[tasks, classes - self._firsts[tasks], guessed[classes], coded[classes]]
        return [DriftedClass(laboratory, *row) for row in rows.tolist()]

    def _classes(self, guesses: np.ndarray) -> np.ndarray:
        """Numbered across the tasks. Those of a task without a gate are not counted."""
        return (self._firsts[:-1] + guesses).clip(max=len(self._low) - 1)

    def _by_laboratory(
        self, laboratories: Laboratories, count: int
    ) -> list[tuple[str | None, list[int] | slice]]:
        if laboratories is None:
            return [(None, slice(count))]
        rows: dict[str | None, list[int]] = {}
        for row, name in enumerate(laboratories):
            if name not in self._counts:
                name = name if len(self._counts) < MOST_LABORATORIES else None
                self._counts.setdefault(name, np.zeros((4, len(self._low)), int))
            rows.setdefault(name, []).append(row)
        return list(rows.items())
