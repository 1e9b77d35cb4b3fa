"""The run's plots, for DVC and MLflow."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from demur.audit.results import Evaluation
from demur.base.files import replacing
from demur.base.writing import write_table
from demur.pages.figures.basics import COLOURS


def write_plots(evaluation: Evaluation, epochs: list[dict[str, float]], folder: Path) -> None:
    curves = [
        pd.DataFrame(row.risk_coverage).assign(task=task) for task, row in evaluation.rows.items()
    ]
    write_table(curves, folder / "risk_coverage.csv")
    losses = {"epoch": range(1, len(epochs) + 1), "loss": [epoch["loss"] for epoch in epochs]}
    write_table([pd.DataFrame(losses)], folder / "loss.csv")
    with replacing(folder / "risk_coverage.png") as draft:
        _risk_coverage(evaluation).savefig(draft)


def _risk_coverage(evaluation: Evaluation) -> Figure:
    figure = Figure(figsize=(7, 4.5), layout="constrained")
    axes = figure.subplots()
    axes.set_prop_cycle(color=COLOURS)
    for task, row in evaluation.rows.items():
        points = [(point.coverage, point.accuracy) for point in row.risk_coverage]
        (line,) = axes.plot(*zip(*points, strict=True), label=task.replace("$", r"\$"))
        if row.coverage and row.accuracy is not None:
            axes.plot(row.coverage, row.accuracy, "o", color=line.get_color())
    promise = evaluation.overall.promise
    axes.plot([], [], "o", color="black", label="the model")
    axes.axhline(promise, color="black", linestyle=":", label="the promise")
    title = "Test reports" + " (synthetic)" * evaluation.synthetic
    axes.set(title=title, xlabel="Coverage", ylabel="Accuracy", ylim=(promise - 0.12, 1.005))
    axes.legend()
    return figure
