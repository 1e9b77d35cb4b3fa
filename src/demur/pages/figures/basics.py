"""What all figures share. Colours are Okabe and Ito's, for colour-blind readers."""

from collections.abc import Callable
from html import escape
from typing import Any

Figure = dict[str, Any]
Namer = Callable[[str], str]
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#333333"]
GREY = "#A6ACB3"
SYMBOLS = ["circle", "diamond", "square", "triangle-up", "cross", "x"]


def escaped(text: object, most: int = 40) -> str:
    """Plotly reads tags and %{fields} in its labels, so users' words are escaped for it too."""
    text = str(text)
    short = text if len(text) <= most else text[: most - 1] + "\u2026"
    return escape(short, quote=False).replace("%", "&#37;")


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
