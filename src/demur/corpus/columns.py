"""Where each column of the result comes from: a column of the file, or a part of its codes."""

from collections.abc import Sequence
from functools import cached_property
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from demur.base.names import name_key
from demur.corpus.read_log import PartTally, ReadLog
from demur.corpus.table import Table
from demur.oncology.fields import FIELDS, SYNONYMS
from demur.oncology.parts import PARTS, CodePart

_BLANK = pa.scalar("", pa.large_string())


class Column:
    """A column of the file, trimmed, with null for blank."""

    def __init__(self, source: str) -> None:
        self.source = source

    def take(self, batch: pa.Table, log: ReadLog) -> pa.ChunkedArray:
        cells = pc.utf8_trim_whitespace(batch[self.source])
        blank = pc.equal(cells, _BLANK)
        return pc.if_else(blank, None, cells) if pc.any(blank).as_py() else cells

    def is_field(self, log: ReadLog) -> bool:
        """Whether it holds what its name says, by the `log` of a whole pass."""
        return True


class PartColumn(Column):
    """One field of a column of longer codes."""

    def __init__(self, table: Table, source: str, part: CodePart) -> None:
        super().__init__(source)
        self.table, self.part = table, part
        self._parts: dict[str, str | None] = {}  # of the values that are codes

    def take(self, batch: pa.Table, log: ReadLog) -> pa.ChunkedArray:
        encoded = batch[self.source].combine_chunks().dictionary_encode(null_encoding="encode")
        values = [(value or "").strip() for value in encoded.dictionary.to_pylist()]
        tally = log.parts.setdefault(self, PartTally())
        for value, count in zip(values, np.bincount(encoded.indices).tolist(), strict=True):
            if value not in self._parts and (code := self.part.parse(value)):
                self._parts[value] = self.part.of(code, lambda: self._values)
            tally.values += count * bool(value)
            tally.codes += count * (value in self._parts)
        parts = list(map(self._parts.get, values))
        tally.parts.update(filter(None, parts))
        return pa.chunked_array([pa.array(parts, pa.large_string()).take(encoded.indices)])

    def is_field(self, log: ReadLog) -> bool:
        """Most values must be codes. In another field's own column, the part must also vary."""
        tally = log.parts.get(self, PartTally())
        least = 2 if name_key(self.source) in FIELDS else 1
        return 2 * tally.codes >= tally.values and len(tally.parts) >= least

    def note_invalid(self, log: ReadLog) -> None:
        tally = log.parts.get(self, PartTally())
        if invalid := tally.values - tally.codes:
            log.notes[f"values of {self.source} that hold no {self.part.field} code"] += invalid

    @cached_property
    def _values(self) -> set[str]:
        log, column = ReadLog(self.table.path, lenient=True), Column(self.source)
        batches = (column.take(batch, log) for batch in self.table.read([self.source], log))
        return {value for cells in batches for value in cells.drop_null().unique().to_pylist()}


def tally_parts(columns: Sequence[PartColumn], log: ReadLog) -> None:
    """Read these columns alone, for the `log`'s tallies. It takes one pass over each file."""
    for _, group in groupby(columns, key=lambda column: id(column.table)):
        own = list(group)
        for batch in own[0].table.read([column.source for column in own], log):
            for column in own:
                column.take(batch, log)


def locate(table: Table, name: str) -> Column | None:
    """The column of this name, or else a column of longer codes of which this field is a part."""
    key = name_key(name)
    if source := table.first((name, *SYNONYMS.get(key, ()))):
        return Column(source)
    if key in PARTS and (source := table.first(PARTS[key].columns)):
        return PartColumn(table, source, PARTS[key])
    return None
