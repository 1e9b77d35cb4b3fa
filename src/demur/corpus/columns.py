"""Where each column of the result comes from: a column of the file, or a part of its codes."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from demur.corpus.read_log import ReadLog
from demur.corpus.table import Table, name_key
from demur.oncology.fields import FIELDS, SYNONYMS
from demur.oncology.parts import PARTS, CodePart


@dataclass(frozen=True)
class Column:
    """A column of the file, trimmed, with null for blank."""

    source: str

    def take(self, batch: pa.Table, log: ReadLog) -> pa.ChunkedArray:
        cells = pc.utf8_trim_whitespace(batch[self.source])
        return pc.if_else(pc.equal(cells, ""), None, cells)


@dataclass(frozen=True)
class _PartColumn(Column):
    part: CodePart

    def take(self, batch: pa.Table, log: ReadLog) -> pa.ChunkedArray:
        cells = super().take(batch, log)
        distinct = cells.drop_null().unique()
        codes = [self.part.parse(value) for value in distinct.to_pylist()]
        positions = pc.index_in(cells, distinct)
        is_invalid = pc.take(pa.array([not code for code in codes], pa.bool_()), positions)
        if invalid := pc.sum(is_invalid).as_py():
            log.notes[f"values of {self.source} that hold no {self.part.field} code"] += invalid
        parts = [self.part.of(code) if code else None for code in codes]
        return pc.take(pa.array(parts, pa.large_string()), positions)


def locate(table: Table, name: str, named: bool = False) -> Column | None:
    """The column of this name, or else a column of longer codes of which this field is a part.

    Another field's column yields it only if the part varies, or if the user `named` the task.
    """
    if source := table.first((name, *SYNONYMS.get(name, ()))):
        return Column(source)
    if name not in PARTS or not (source := table.first(PARTS[name].columns)):
        return None
    batches = _values(table, source)
    values = next(batches, [])
    codes = [code for code in map(PARTS[name].parse, values) if code]
    part = PARTS[name].fitted_to(codes)
    if 2 * len(codes) < len(values) or (codes and not any(map(part.of, codes))):
        return None
    if name_key(source) in FIELDS and not named:
        every = filter(None, map(part.parse, {*values, *chain.from_iterable(batches)}))
        if len(set(map(part.of, every)) - {None}) < 2:
            return None
    return _PartColumn(source, part)


def _values(table: Table, source: str) -> Iterator[list[str]]:
    """A column's values, for each batch that has any."""
    log = ReadLog(table.path, lenient=True)
    for batch in table.read([source], log):
        if values := Column(source).take(batch, log).drop_null().to_pylist():
            yield values
