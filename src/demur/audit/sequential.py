"""The verdict on a promise, from audited codes in the order in which they came."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from demur.abstention.bound import RISK
from demur.audit.change_detection import Fall, find_fall
from demur.audit.confidence_sequence import confidence_bounds, excludes


@dataclass(frozen=True)
class RunningAudit:
    right: np.ndarray  # (codes,) of bool
    promise: float
    promises: int = 1  # that are audited together, and share the risk

    def breach(self) -> Fall | None:
        """Where the promise was first disproved: since the start, or by a later fall."""
        # Only an error can disprove it, so the bound is tested at the errors alone.
        total = np.flatnonzero(~self.right) + 1
        right = total - np.arange(1, len(total) + 1)
        under = total[self._excludes_promise(right, total) & (right < self.promise * total)]
        overall = Fall(0, int(under[0]) - 1) if len(under) else None
        found = filter(None, [overall, find_fall(self.right, self.promise)])
        return min(found, key=lambda each: each.found, default=None)

    @property
    def verdict(self) -> Literal["met", "not met", "too few cases to tell"]:
        if self.breach():
            return "not met"
        right, total = np.array(self.right.sum()), np.array(len(self.right))
        proved = right > self.promise * total and self._excludes_promise(right, total)
        return "met" if proved else "too few cases to tell"

    def bounds(self, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The lower bound, the accuracy and the upper bound after each of these many codes."""
        right = self.right.cumsum()[totals - 1]
        lower, upper = confidence_bounds(right, totals, self.promise, RISK / self.promises)
        return lower, right / totals, upper

    def _excludes_promise(self, right: np.ndarray, total: np.ndarray) -> np.ndarray:
        return excludes(self.promise, right, total, self.promise, RISK / self.promises)
