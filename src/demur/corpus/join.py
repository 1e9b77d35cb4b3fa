"""Labels from a second file, joined to the reports on a key."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from demur.base.errors import InputError
from demur.corpus.columns import Column
from demur.corpus.labels import class_codes
from demur.corpus.read_log import ReadLog, Refusal
from demur.corpus.table import Table


class Join:
    """The labels file in memory, one row a key.

    A key may have several rows, as a patient has several tumours. What they agree on stands; a
    column on which they disagree is missing, because either value could be the wrong one.
    """

    def __init__(
        self, table: Table, key: Column, columns: Mapping[str, Column], log: ReadLog
    ) -> None:
        self._log = log
        keys, cells = _load(table, key, columns, log)
        owners, distinct = pd.factorize(keys.to_numpy())  # -1 where a row has no key
        self._index = pd.Index(distinct, dtype=object)
        self._unpadded = set(_unpadded(keys))
        self._rows = np.bincount(owners[owners >= 0])
        self._used = np.zeros(len(distinct), bool)
        self._ambiguous = np.zeros(len(distinct), bool)
        self._columns = {}
        log.unmatched_labels = len(keys)
        for name, values in cells.items():
            classes = _classes(values, name)
            filled = np.flatnonzero((classes >= 0) & (owners >= 0))[::-1]
            first = np.full(len(distinct), -1)
            first[owners[filled]] = filled
            disputed = owners[filled[classes[filled] != classes[first[owners[filled]]]]]
            first[disputed], self._ambiguous[disputed] = -1, True
            self._columns[name] = values.take(pa.array(first, mask=first < 0)).combine_chunks()

    def look_up(self, keys: pa.ChunkedArray) -> dict[str, pa.Array]:
        """The columns for a batch of reports, counted in the log."""
        rows = self._index.get_indexer(pd.Index(keys.to_numpy(), dtype=object))
        found = rows[rows >= 0]
        fresh = np.unique(found[~self._used[found]])
        self._used[fresh] = True
        self._log.unmatched_labels -= int(self._rows[fresh].sum())
        self._log.unmatched_reports += len(rows) - len(found)
        if near := sum(key in self._unpadded for key in _unpadded(keys.filter(rows < 0))):
            self._log.notes["reports would match a row of labels but for leading zeros"] += near
        self._log.ambiguous += int(self._ambiguous[found].sum())
        positions = pa.array(rows, mask=rows < 0)
        return {name: values.take(positions) for name, values in self._columns.items()}


def _load(
    table: Table, key: Column, columns: Mapping[str, Column], log: ReadLog
) -> tuple[pa.ChunkedArray, dict[str, pa.ChunkedArray]]:
    own = ReadLog(table.path, log.lenient)
    wanted = [key, *columns.values()]
    batches = [
        pa.table([column.take(batch, own) for column in wanted], names=["", *columns])
        for batch in table.read([column.source for column in wanted], own)
    ]
    if not batches:
        raise InputError(f"{table.path} holds no labels.")
    log.refused += [Refusal(f"{place} of the labels", reason) for place, reason in own.refused]
    log.notes.update({f"{note}, in the labels": count for note, count in own.notes.items()})
    log.parts |= own.parts
    whole = pa.concat_tables(batches)
    return whole.column(0), {name: whole[name] for name in columns}


def _unpadded(keys: pa.ChunkedArray) -> list[str]:
    return pc.utf8_ltrim(keys.drop_null(), "0").to_pylist()


def _classes(values: pa.ChunkedArray, name: str) -> np.ndarray:
    """A number for each row, shared by the spellings of one class; -1 where it is missing."""
    counted = values.drop_null().value_counts()
    labels = counted.field("values").to_pylist()
    codes = class_codes(dict(zip(labels, counted.field("counts").to_pylist(), strict=True)), name)
    keys = np.array([codes[label].key if label in codes else None for label in labels], object)
    numbers = np.append(pd.factorize(keys)[0], -1)
    return numbers[pc.index_in(values, counted.field("values")).fill_null(-1).to_numpy()]
