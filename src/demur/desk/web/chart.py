"""The coordinates of a promise's chart: its accuracy over time, within its bounds."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from demur.desk.overview import PromiseState

LEFT, RIGHT, TOP, BOTTOM = 44, 292, 8, 96


class AuditChart(NamedTuple):
    band: str  # SVG points
    line: str
    promise_y: float
    floor: float  # the accuracy at the bottom; the top is 100%


def audit_chart(state: PromiseState) -> AuditChart:
    """Checks are spaced evenly, so that a weekend leaves no gap."""
    points = state.history
    lowest = min(points[-1].accuracy, *(each.upper for each in points), state.promise - 0.05)
    floor = max(math.floor(lowest * 20) / 20, 0)

    def y(accuracy: float) -> float:
        return round(TOP + (BOTTOM - TOP) * min((1 - accuracy) / (1 - floor), 1), 1)

    def path(values: Sequence[float]) -> list[str]:
        values = [*values, *values] if len(values) == 1 else values
        step = (RIGHT - LEFT) / (len(values) - 1)
        return [f"{LEFT + step * i:.1f},{y(value)}" for i, value in enumerate(values)]

    upper, lower = path([each.upper for each in points]), path([each.lower for each in points])
    line = path([each.accuracy for each in points])
    return AuditChart(" ".join(upper + lower[::-1]), " ".join(line), y(state.promise), floor)
