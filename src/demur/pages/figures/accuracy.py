"""Risk-coverage curves and confusion matrices."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np

from demur.audit.results import MetricsWithCurve, TaskMetrics
from demur.pages.figures.basics import COLOURS, Figure, Namer, escaped, figure, titled

MATRIX_CLASSES = 15


def risk_coverage(rows: Mapping[str, MetricsWithCurve]) -> Figure:
    traces: list[dict] = []
    for (name, row), colour in zip(rows.items(), cycle(COLOURS)):
        shared = {"name": escaped(name), "legendgroup": escaped(name)}
        traces.append(
            {
                "x": [point.coverage for point in row.risk_coverage],
                "y": [point.accuracy for point in row.risk_coverage],
                "mode": "lines",
                "line": {"color": colour},
            }
            | shared
        )
        if row.coded:
            marker = {"color": colour, "size": 11, "line": {"color": "white", "width": 1.5}}
            traces.append(
                {
                    "x": [row.coverage],
                    "y": [row.accuracy],
                    "mode": "markers",
                    "marker": marker,
                    "showlegend": False,
                }
                | shared
            )
    promises = {row.promise for row in rows.values()}
    lines = [
        {"type": "line", "x0": 0, "x1": 1, "y0": p, "y1": p, "line": {"dash": "dot", "width": 1}}
        for p in promises
    ]
    y = titled("Accuracy", tickformat=".0%", range=[min(promises) - 0.12, 1.004])
    return figure(traces, titled("Coverage", tickformat=".0%", range=[0, 1.02]), y, shapes=lines)


def confusion(task: TaskMetrics, name: Namer, abstaining: bool) -> Figure:
    """Rows are labels, shaded by their share of the row."""
    common = [row.name for row in task.classes[:MATRIX_CLASSES]]
    place = {label: index for index, label in enumerate(common)}
    counts = np.zeros((len(common) + 1, len(common) + 1 + abstaining), int)
    for cell in task.confusion:
        row = counts[place.get(cell.label, len(common))]
        row[place.get(cell.guess, len(common))] += cell.coded
        row[-1 if abstaining else place.get(cell.guess, len(common))] += cell.abstained
    trace = {
        "type": "heatmap",
        "z": (counts / counts.sum(1, keepdims=True).clip(min=1)).round(3),
        "text": np.where(counts, counts.astype(str), ""),
        "texttemplate": "%{text}",
        "textfont": {"size": 10},
        "hoverinfo": "skip",
        "colorscale": [[0, "#ffffff"], [0.02, "#e6f1f8"], [1, COLOURS[0]]],
        "showscale": False,
    }

    def ticks(labels: list[str]) -> dict:
        return {
            "tickvals": list(range(len(labels))),
            "ticktext": labels,
            "showgrid": False,
            "zeroline": False,
        }

    x = ticks([*(escaped(label, 18) for label in common), "other", *["abstained"] * abstaining])
    y = ticks([*(escaped(name(label), 26) for label in common), "other"])
    return figure(
        [trace],
        titled("Guess", **x),
        titled("Label", autorange="reversed", **y),
        140 + 22 * len(counts),
    )
