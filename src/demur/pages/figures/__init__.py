"""Plotly figures, as plain data."""

from demur.pages.figures.accuracy import confusion, risk_coverage
from demur.pages.figures.diagnosis import by_class, by_keyword, causes
from demur.pages.figures.topology import keyword_map, mapper

__all__ = [
    "by_class",
    "by_keyword",
    "causes",
    "confusion",
    "keyword_map",
    "mapper",
    "risk_coverage",
]
