"""The Mapper graph and the map of keywords: the second paper's Figures 3 to 6."""

import numpy as np
import pandas as pd

from demur.pages.figures.basics import COLOURS, GREY, SYMBOLS, Figure, Namer, escaped, figure
from demur.topology.results import TopologyOverview


def mapper(topology: TopologyOverview, name: Namer) -> Figure:
    nodes = pd.DataFrame(map(vars, topology.nodes))
    ends = np.array(topology.edges, int).reshape(-1, 2)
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
        f"{escaped(name(n.label))}<br>{n.size:,} reports, {n.accuracy:.1%} accurate"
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

    styles = _label_styles(topology.labels)
    groups = [
        (escaped(name(label), 30), nodes[nodes["label"] == label], style)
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


def keyword_map(topology: TopologyOverview, name: Namer) -> Figure:
    words, traces = pd.DataFrame(map(vars, topology.map), columns=["label", "word", "x", "y"]), []
    for label, style in _label_styles(topology.labels).items():
        own = words[words["label"] == label]
        text = {
            "text": [escaped(word) for word in own["word"]],
            "textposition": "middle right",
            "textfont": {"size": 11, "color": style["color"]},
        }
        traces.append(
            {
                **own[["x", "y"]],
                "mode": "markers+text",
                "name": escaped(name(label), 30),
                "marker": style,
                "hoverinfo": "text+name",
            }
            | text
        )
    return figure(traces, {"visible": False, "range": [-0.02, 1.13]}, {"visible": False}, 640)


def _label_styles(labels: list[str]) -> dict[str, dict]:
    return {
        label: {"color": COLOURS[i % len(COLOURS)], "symbol": SYMBOLS[i // len(COLOURS)]}
        for i, label in enumerate(labels)
    }
