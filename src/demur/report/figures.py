"""Plotly figures, as plain data. Colours are Okabe and Ito's, which colour-blind readers can part."""

from collections.abc import Callable
from html import escape
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd

Figure = dict[str, Any]
Namer = Callable[[str], str]
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#333333"]
GREY = "#A6ACB3"
SYMBOLS = ["circle", "diamond", "square", "triangle-up", "cross", "x"]
MATRIX_CLASSES = 15


def plain(text: object, most: int = 40) -> str:
    """Plotly reads tags and %{fields} in its labels, so users' words are escaped for it too."""
    text = str(text)
    return escape(text if len(text) <= most else text[: most - 1] + "\u2026", quote=False).replace(
        "%", "&#37;"
    )


def figure(traces: list[dict], x: dict, y: dict, height: int = 400, **layout: Any) -> Figure:
    axis = {"gridcolor": "#eceef1", "zerolinecolor": "#d5d9de", "automargin": True}
    basics = {
        "height": height,
        "margin": {"l": 10, "r": 10, "t": 10, "b": 10},
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": "#1d2530"},
        "colorway": COLOURS,
        "hovermode": "closest",
        "xaxis": axis | x,
        "yaxis": axis | y,
    }
    return {"data": traces, "layout": basics | layout}


def titled(text: str, **axis: Any) -> dict:
    return {"title": {"text": text}, **axis}


def risk_coverage(rows: dict[str, dict]) -> Figure:
    traces = []
    for (name, row), colour in zip(rows.items(), cycle(COLOURS)):
        curve = pd.DataFrame(row["risk_coverage"]).to_dict("list")
        shared = {"name": plain(name), "legendgroup": plain(name)}
        traces.append(
            {
                "x": curve["coverage"],
                "y": curve["accuracy"],
                "mode": "lines",
                "line": {"color": colour},
            }
            | shared
        )
        if row["coded"]:
            marker = {"color": colour, "size": 11, "line": {"color": "white", "width": 1.5}}
            traces.append(
                {
                    "x": [row["coverage"]],
                    "y": [row["accuracy"]],
                    "mode": "markers",
                    "marker": marker,
                    "showlegend": False,
                }
                | shared
            )
    promises = {row["promise"] for row in rows.values()}
    lines = [
        {"type": "line", "x0": 0, "x1": 1, "y0": p, "y1": p, "line": {"dash": "dot", "width": 1}}
        for p in promises
    ]
    y = titled("Accuracy", tickformat=".0%", range=[min(promises) - 0.12, 1.004])
    return figure(traces, titled("Share coded", tickformat=".0%", range=[0, 1.02]), y, shapes=lines)


def confusion(task: dict, name: Namer, abstaining: bool) -> Figure:
    """Rows are labels, shaded by their share of the row."""
    common = [row["class"] for row in task["classes"][:MATRIX_CLASSES]]
    place = {label: index for index, label in enumerate(common)}
    counts = np.zeros((len(common) + 1, len(common) + 1 + abstaining), int)
    for cell in task["confusion"]:
        row = counts[place.get(cell["label"], len(common))]
        row[place.get(cell["guess"], len(common))] += cell["coded"]
        row[-1 if abstaining else place.get(cell["guess"], len(common))] += cell["abstained"]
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

    x = ticks([*(plain(label, 18) for label in common), "other", *["abstained"] * abstaining])
    y = ticks([*(plain(name(label), 26) for label in common), "other"])
    return figure(
        [trace],
        titled("Guess", **x),
        titled("Label", autorange="reversed", **y),
        140 + 22 * len(counts),
    )


def causes(rows: list[dict]) -> Figure:
    kinds = {
        "coded_errors": ("Coded wrongly", 1),
        "abstained_wrong": ("Abstained, guess wrong", 4),
        "abstained_right": ("Abstained, guess right", 5),
    }
    names = [row["cause"].replace("_", " ") for row in rows]
    traces = [
        {
            "type": "bar",
            "orientation": "h",
            "y": names,
            "x": [row[key] for row in rows],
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


def by_class(cohort: dict, name: Namer, coded: bool) -> Figure:
    """Contours for the right guesses, and marks for the wrong: coloured by guess, shaped by label."""
    points, classes, traces = _points(cohort, coded), cohort["classes"], []
    colours, symbols = dict(zip(classes, cycle(COLOURS))), dict(zip(classes, cycle(SYMBOLS)))
    for density in cohort["densities"]:
        if density["coded"] == coded:
            contour = {
                "type": "contour",
                "x": cohort["grid"][0],
                "y": cohort["grid"][1],
                "z": density["z"],
            }
            style = {
                "contours": {"coloring": "none", "start": 0.1, "end": 0.9, "size": 0.2},
                "line": {"color": colours[density["class"]], "width": 1},
            }
            traces.append(contour | style | {"hoverinfo": "skip", "showlegend": False})
    right = points["label"] == points["guess"]
    for label in classes:
        own = points[right & (points["label"] == label)]
        marker = {"color": colours[label], "symbol": symbols[label], "size": 4, "opacity": 0.45}
        traces.append(_scatter(own, plain(name(label), 28), marker))
    wrong = points[~right]
    marker = {
        "color": [colours[c] for c in wrong["guess"]],
        "symbol": [symbols[c] for c in wrong["label"]],
        "size": 9,
        "line": {"color": "black", "width": 1},
    }
    return _plane(cohort, [*traces, _scatter(wrong, "wrong", marker) | {"showlegend": False}])


def by_keyword(cohort: dict, coded: bool) -> Figure:
    """Coloured by which keywords a report has, with the keywords drawn at their loadings."""
    points, words = _points(cohort, coded), cohort["keywords"]
    mixes = pd.Series(cohort["points"]["keywords"]).value_counts().index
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
        traces.append(_scatter(own, plain(title, 34), marker))
    loadings = np.array([cohort["loadings"][word][:2] for word in words]).reshape(-1, 2)
    ends = np.array(cohort["grid"])[:, [0, -1]]  # stretched until the first nears the plot's edge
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
        arrow | {"ax": x, "ay": y, "text": f"<b>{plain(word)}</b>"}
        for word, (x, y) in zip(words, loadings * reach, strict=True)
    ]
    return _plane(cohort, traces, annotations=arrows)


def mapper(topology: dict, name: Namer) -> Figure:
    nodes = pd.DataFrame(topology["nodes"])
    ends = np.array(topology["edges"], int).reshape(-1, 2)
    x, y = (
        np.column_stack([nodes[axis].to_numpy()[ends], np.full(len(ends), None)]).ravel()
        for axis in "xy"
    )
    edges = {
        "x": x,
        "y": y,
        "mode": "lines",
        "line": {"color": "#c9ced4", "width": 0.6},
        "hoverinfo": "skip",
        "showlegend": False,
    }
    nodes["text"] = [
        f"{plain(name(n.label))}<br>{n.size:,} reports, {n.accuracy:.1%} accurate"
        for n in nodes.itertuples()
    ]
    nodes["width"] = 5 + 35 * np.sqrt(nodes["size"] / nodes["size"].max())
    nodes = nodes.sort_values("size", ascending=False)

    def dots(own: pd.DataFrame, marker: dict) -> dict:
        outline = {"size": own["width"], "opacity": 0.85, "line": {"color": "white", "width": 1}}
        return {
            **own[["x", "y", "text"]],
            "customdata": own.index,
            "mode": "markers",
            "hoverinfo": "text",
            "marker": marker | outline,
        }

    styles = _label_styles(topology["labels"])
    groups = [
        (plain(name(label), 30), nodes[nodes["label"] == label], style)
        for label, style in styles.items()
    ]
    groups.append(("other", nodes[~nodes["label"].isin(styles)], {"color": GREY}))
    labelled = [dots(own, style) | {"name": title} for title, own, style in groups]
    shading = {
        "color": nodes["accuracy"],
        "colorscale": "Cividis",
        "reversescale": True,
        "colorbar": {"tickformat": ".0%", "thickness": 12},
    }
    traces = [edges, *labelled, dots(nodes, shading) | {"visible": False, "showlegend": False}]
    buttons = [
        {
            "label": title,
            "method": "restyle",
            "args": [{"visible": [True, *[on] * len(labelled), not on]}],
        }
        for title, on in (("By label", True), ("By accuracy", False))
    ]
    menu = {
        "type": "buttons",
        "direction": "right",
        "x": 0,
        "xanchor": "left",
        "y": 1.08,
        "buttons": buttons,
    }
    return figure(
        traces,
        {"visible": False},
        {"visible": False},
        560,
        updatemenus=[menu],
        legend={"itemsizing": "constant"},
    )


def keyword_map(topology: dict, name: Namer) -> Figure:
    words, traces = pd.DataFrame(topology["map"], columns=["label", "word", "x", "y"]), []
    for label, style in _label_styles(topology["labels"]).items():
        own = words[words["label"] == label]
        text = {
            "text": [plain(word) for word in own["word"]],
            "textposition": "top center",
            "textfont": {"size": 10, "color": style["color"]},
        }
        traces.append(
            {
                **own[["x", "y"]],
                "mode": "markers+text",
                "name": plain(name(label), 30),
                "marker": style,
                "hoverinfo": "text+name",
            }
            | text
        )
    return figure(traces, {"visible": False}, {"visible": False}, 640)


def _label_styles(labels: list[str]) -> dict[str, dict]:
    return {
        label: {"color": COLOURS[i % len(COLOURS)], "symbol": SYMBOLS[i // len(COLOURS)]}
        for i, label in enumerate(labels)
    }


def _points(cohort: dict, coded: bool) -> pd.DataFrame:
    points = pd.DataFrame(cohort["points"])
    return points[points["coded"] == coded]


def _scatter(points: pd.DataFrame, name: str, marker: dict) -> dict:
    pairs = zip(points["label"], points["guess"], strict=True)
    text = [f"label {plain(label)}, guess {plain(guess)}" for label, guess in pairs]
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


def _plane(cohort: dict, traces: list[dict], **layout: Any) -> Figure:
    x, y = (
        titled(
            f"Component {i + 1} ({cohort['shares'][i]:.0%})",
            range=[cohort["grid"][i][0], cohort["grid"][i][-1]],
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
