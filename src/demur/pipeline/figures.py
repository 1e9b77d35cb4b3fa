"""The evaluation as the numbers that DVC and MLflow compare runs by."""

from statistics import fmean
from typing import Any

HEADLINE = ("accuracy", "coverage", "abstention", "alpha", "baseline_accuracy", "macro_f1")


def rows(evaluation: dict[str, Any]) -> dict[str, dict[str, Any]]:
    return evaluation["tasks"] | {"auto": evaluation["overall"]}


def metrics(evaluation: dict[str, Any]) -> dict[str, dict[str, float]]:
    return {
        task: {name: round(row[name], 5) for name in HEADLINE if row.get(name) is not None}
        for task, row in rows(evaluation).items()
    }


def mean_coverage(evaluation: dict[str, Any]) -> float:
    return fmean(row["coverage"] for row in evaluation["tasks"].values())
