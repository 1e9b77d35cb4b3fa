"""The paper's rule for adjusting alpha while the network trains."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from demur.abstention.search import TuningResult
from demur.abstention.settings import MARGIN

FIRST_ALPHA = 1.0
GAIN, LEAST_STEP, MOST_STEP = 10, 0.8, 1.25
PATIENCE = 3  # times the planned epochs


@dataclass(frozen=True)
class Target:
    """An accuracy, an abstention rate, or both. With both, each is a limit that must hold."""

    accuracy: float | None
    abstention: float | None

    def miss(self, accuracy: float, abstention: float) -> float:
        """Positive if the task should abstain less, negative if more, and zero on target."""
        surplus = 0.0 if self.accuracy is None else accuracy - self.accuracy
        excess = 0.0 if self.abstention is None else abstention - self.abstention
        if self.accuracy is not None and self.abstention is not None:
            wrong = min(surplus + MARGIN, 0), max(excess - MARGIN, 0)
            return max(wrong, key=abs)
        if surplus > 0 and abstention == 0:
            return 0.0
        return surplus + excess if abs(surplus + excess) > MARGIN else 0.0


def accuracy_and_abstention(right: np.ndarray, declined: np.ndarray) -> tuple[float, float]:
    """The accuracy is that of the coded reports, and 1 if there are none."""
    kept = right[~declined]
    return float(kept.mean()) if len(kept) else 1.0, float(declined.mean()) if len(right) else 0.0


def next_alphas(
    alphas: Sequence[float], misses: Sequence[float], epochs: int, planned: int
) -> list[float] | None:
    """`alpha * clip(1 + 10 miss, 0.8, 1.25)`, or None to stop, once every task is on target.

    The weights that are kept are thus those that met the targets. It does not stop before the
    `planned` epochs, since a weak network meets them by abstaining on most reports.
    """
    if (epochs >= planned and not any(misses)) or epochs >= PATIENCE * planned:
        return None
    return (alphas * (1 + GAIN * np.array(misses)).clip(LEAST_STEP, MOST_STEP)).tolist()


def result(target: Target, promise: float, epoch: Mapping[str, float], task: str) -> TuningResult:
    """From the figures of the last epoch."""
    accuracy, abstention = epoch[f"{task}/accuracy"], epoch[f"{task}/abstention"]
    status = "not met" if target.miss(accuracy, abstention) else "met"
    return TuningResult(promise, status, epoch[f"{task}/alpha"], 1 - abstention, accuracy)
