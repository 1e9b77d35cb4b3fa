"""Plotly figures, as plain data."""

from demur.report.figures.accuracy import confusion, risk_coverage
from demur.report.figures.diagnosis import by_class, by_keyword, causes
from demur.report.figures.topology import keyword_map, mapper

__all__ = [
    "by_class",
    "by_keyword",
    "causes",
    "confusion",
    "keyword_map",
    "mapper",
    "risk_coverage",
]
