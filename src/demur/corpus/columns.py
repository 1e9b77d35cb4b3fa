"""Where each column of the result comes from: a column of the file, or a part of its codes."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from demur.corpus.read_log import ReadLog
from demur.corpus.table import Table
from demur.oncology.codes import behavior_of, morphology, topography

_SYNONYMS = {"behavior": ("behaviour", "behaviorCodeIcdO3")}
_TOPOGRAPHIES = ("topography", "topography_code", "primarySite")
_MORPHOLOGIES = ("morphology", "morphology_code", "histologicTypeIcdO3")
_WHOLES = {
    "site": (topography, _TOPOGRAPHIES),
    "subsite": (topography, _TOPOGRAPHIES),
    "histology": (morphology, _MORPHOLOGIES),
    "behavior": (morphology, (*_MORPHOLOGIES, "histology")),
}


@dataclass(frozen=True)
class Column:
    """A column of the file, trimmed, with null for blank."""

    source: str

    def take(self, batch: pa.Table, log: ReadLog) -> pa.ChunkedArray:
        cells = pc.utf8_trim_whitespace(batch[self.source])
        return pc.if_else(pc.equal(cells, ""), None, cells)


@dataclass(frozen=True)
class _Part(Column):
    field: str
    form: Callable[[str], re.Match[str] | None]
    part: Callable[[re.Match[str]], str | None]

    def take(self, batch: pa.Table, log: ReadLog) -> pa.ChunkedArray:
        cells = super().take(batch, log)
        distinct = cells.drop_null().unique()
        codes = [self.form(value) for value in distinct.to_pylist()]
        positions = pc.index_in(cells, distinct)
        is_stray = pc.take(pa.array([not code for code in codes], pa.bool_()), positions)
        if strays := pc.sum(is_stray).as_py():
            log.notes[f"values of {self.source} that are no {self.field} code"] += strays
        parts = [self.part(code) if code else None for code in codes]
        return pc.take(pa.array(parts, pa.large_string()), positions)


def locate(table: Table, name: str, named: bool = False) -> Column | None:
    """The column of this name, or the registry field as a part of topography or morphology.

    A histology column that always has one behavior yields it only if the user `named` that task.
    """
    if source := table.first((name, *_SYNONYMS.get(name, ()))):
        return Column(source)
    if name not in _WHOLES:
        return None
    form, wholes = _WHOLES[name]
    source = table.first(wholes)
    if source is None:
        return None
    batches = _values(table, source)
    values = next(batches, [])
    codes = [code for code in map(form, values) if code]
    dotted = form is morphology and any(c["mark"] == "." and behavior_of(c) for c in codes)
    part = partial(_part, name, dotted)
    if 2 * len(codes) < len(values) or (codes and not any(map(part, codes))):
        return None
    if source == table.find("histology") and not named:
        every = filter(None, map(form, {*values, *chain.from_iterable(batches)}))
        if len(set(map(part, every)) - {None}) < 2:
            return None
    return _Part(source, name, form, part)


def _part(field: str, dotted: bool, code: re.Match[str]) -> str | None:
    if field == "site":
        return f"C{code['site']}"
    if field == "subsite":
        return code["code"].upper() if code["part"] else None
    return code["histology"] if field == "histology" else behavior_of(code, dotted)


def _values(table: Table, source: str) -> Iterator[list[str]]:
    """A column's values, for each batch that has any."""
    log = ReadLog(table.path, lenient=True)
    for batch in table.read([source], log):
        if values := Column(source).take(batch, log).drop_null().to_pylist():
            yield values
