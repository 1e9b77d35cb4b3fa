"""The causes, and the four panels of the first paper's Figures 2 and 3."""

from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd

from demur.diagnosis.results import CauseCount, Cohort
from demur.pages.figures.basics import (
    COLOURS,
    GREY,
    SYMBOLS,
    Figure,
    Namer,
    escaped,
    figure,
    titled,
)


def causes(rows: list[CauseCount]) -> Figure:
    kinds = {
        "coded_errors": ("Coded wrongly", 1),
        "abstained_wrong": ("Abstained, guess wrong", 4),
        "abstained_right": ("Abstained, guess right", 5),
    }
    names = [row.cause.replace("_", " ") for row in rows]
    traces = [
        {
            "type": "bar",
            "orientation": "h",
            "y": names,
            "x": [getattr(row, key) for row in rows],
            "name": title,
            "marker": {"color": COLOURS[colour]},
        }
        for key, (title, colour) in kinds.items()
    ]
    return figure(
        traces,
        titled("Reports"),
        {"autorange": "reversed"},
        280,
        barmode="stack",
        legend={"traceorder": "normal", "orientation": "h", "y": 1, "yanchor": "bottom"},
    )


def by_class(cohort: Cohort, name: Namer, coded: bool) -> Figure:
    """Contours for the right guesses. Wrong ones are coloured by guess and shaped by label."""
    points, classes, traces = _points(cohort, coded), cohort.classes, []
    colours, symbols = dict(zip(classes, cycle(COLOURS))), dict(zip(classes, cycle(SYMBOLS)))
    for density in cohort.densities:
        if density.coded == coded:
            contour = {
                "type": "contour",
                "x": cohort.grid[0],
                "y": cohort.grid[1],
                "z": density.z,
            }
            style = {
                "contours": {"coloring": "none", "start": 0.1, "end": 0.9, "size": 0.2},
                "line": {"color": colours[density.label], "width": 1},
            }
            traces.append(contour | style | {"hoverinfo": "skip", "showlegend": False})
    right = points["label"] == points["guess"]
    for label in classes:
        own = points[right & (points["label"] == label)]
        marker = {"color": colours[label], "symbol": symbols[label], "size": 4, "opacity": 0.45}
        traces.append(_scatter(own, escaped(name(label), 28), marker))
    wrong = points[~right]
    marker = {
        "color": [colours[c] for c in wrong["guess"]],
        "symbol": [symbols[c] for c in wrong["label"]],
        "size": 9,
        "line": {"color": "black", "width": 1},
    }
    return _plane(cohort, [*traces, _scatter(wrong, "wrong", marker) | {"showlegend": False}])


def by_keyword(cohort: Cohort, coded: bool) -> Figure:
    """Coloured by which keywords a report has, with the keywords drawn at their loadings."""
    points, words = _points(cohort, coded), cohort.keywords
    mixes = pd.Series(cohort.points.keywords).value_counts().index
    colours, traces = dict(zip(mixes[mixes > 0], COLOURS[:6], strict=False)), []
    for mix, own in points.groupby(
        points["keywords"].where(points["keywords"].isin([0, *colours]), -1)
    ):
        present = [word for bit, word in enumerate(words) if int(mix) >> bit & 1]
        title = "other mixes" if mix == -1 else " + ".join(present) or "none of them"
        marker = {
            "color": colours.get(mix, GREY),
            "symbol": SYMBOLS[max(len(present) - 1, 0) % len(SYMBOLS)],
            "size": 5,
            "opacity": 0.7,
        }
        traces.append(_scatter(own, escaped(title, 28), marker))
    loadings = np.array([cohort.loadings[word][:2] for word in words]).reshape(-1, 2)
    ends = np.array(cohort.grid)[:, [0, -1]]  # stretched until the first nears the plot's edge
    reach = 0.85 / max((loadings[..., None] / ends).max(initial=0), 1e-9)
    arrow = {
        "x": 0,
        "y": 0,
        "axref": "x",
        "ayref": "y",
        "arrowhead": 0,
        "arrowwidth": 1,
        "bgcolor": "rgba(255,255,255,.8)",
    }
    arrows = [
        arrow | {"ax": x, "ay": y, "text": f"<b>{escaped(word)}</b>"}
        for word, (x, y) in zip(words, loadings * reach, strict=True)
    ]
    return _plane(cohort, traces, annotations=arrows)


def _points(cohort: Cohort, coded: bool) -> pd.DataFrame:
    points = pd.DataFrame(vars(cohort.points))
    return points[points["coded"] == coded]


def _scatter(points: pd.DataFrame, name: str, marker: dict) -> dict:
    pairs = zip(points["label"], points["guess"], strict=True)
    text = [f"label {escaped(label)}, guess {escaped(guess)}" for label, guess in pairs]
    shown = text[0] if len(set(text)) == 1 else text
    return {
        **points[["x", "y"]],
        "customdata": points["row"],
        "mode": "markers",
        "name": name,
        "marker": marker,
        "hovertext": shown,
        "hoverinfo": "text",
    }


def _plane(cohort: Cohort, traces: list[dict], **layout: Any) -> Figure:
    x, y = (
        titled(
            f"Component {i + 1} ({cohort.shares[i]:.0%})",
            range=[cohort.grid[i][0], cohort.grid[i][-1]],
        )
        for i in range(2)
    )
    legend = {
        "orientation": "h",
        "y": 1,
        "yanchor": "bottom",
        "itemsizing": "constant",
        "font": {"size": 11},
    }
    margin = {"l": 50, "r": 10, "t": 90, "b": 45}  # fixed, so that the four panels line up
    return figure(traces, x, y, 450, legend=legend, showlegend=True, margin=margin, **layout)
