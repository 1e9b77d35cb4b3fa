"""Whether a model is fit to be the champion, by its figures on the test reports."""

from collections.abc import Mapping
from typing import Any

from demur.pipeline.figures import mean_coverage, rows


def objections(evaluation: dict[str, Any], min_coverage: float | Mapping[str, float]) -> list[str]:
    """A single floor is for the mean over the tasks. Floors by task may also name `auto`.

    Accuracy fails when the test reports disprove the promise; a mere dip below it is within the
    noise of a test set.
    """
    found = [
        f"{task} is {row['accuracy']:.1%} accurate, "
        f"which disproves the promise of {row['promise']:.1%}"
        for task, row in rows(evaluation).items()
        if row["verdict"] == "not met"
    ]
    coverage = {task: row["coverage"] for task, row in rows(evaluation).items()}
    if not isinstance(min_coverage, Mapping):
        coverage = {"the mean task": mean_coverage(evaluation)}
        min_coverage = dict.fromkeys(coverage, min_coverage)
    return found + [
        f"{task} has a coverage of {coverage.get(task, 0):.1%}, under the floor of {floor:.1%}"
        for task, floor in min_coverage.items()
        if coverage.get(task, 0) < floor
    ]
