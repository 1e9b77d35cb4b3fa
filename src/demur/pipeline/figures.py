"""The evaluation in the forms that DVC and MLflow compare runs by."""

from pathlib import Path
from typing import Any

import pandas as pd

from demur.writing import write_table

HEADLINE = ("accuracy", "coverage", "abstention", "alpha", "baseline_accuracy", "macro_f1")


def rows(evaluation: dict[str, Any]) -> dict[str, dict[str, Any]]:
    return evaluation["tasks"] | {"auto": evaluation["overall"]}


def metrics(evaluation: dict[str, Any]) -> dict[str, dict[str, float]]:
    return {
        task: {name: round(row[name], 5) for name in HEADLINE if row.get(name) is not None}
        for task, row in rows(evaluation).items()
    }


def write_plots(
    evaluation: dict[str, Any], curves: dict[str, list[dict[str, float]]], folder: Path
) -> None:
    points = [
        {"task": task} | point
        for task, row in rows(evaluation).items()
        for point in row["risk_coverage"]
    ]
    write_table([pd.DataFrame(points)], folder / "risk_coverage.csv")
    losses = [
        {"epoch": number, "loss": epoch["loss"]} for number, epoch in enumerate(curves["final"], 1)
    ]
    write_table([pd.DataFrame(losses)], folder / "loss.csv")
