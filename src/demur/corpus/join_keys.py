"""What a table's rows are joined by: a key, who issued it, and a date."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from demur.base.errors import InputError
from demur.corpus.columns import Column
from demur.corpus.dates import day_ranges
from demur.corpus.read_log import ReadLog
from demur.corpus.table import Table

_AT = pa.scalar("@", pa.large_string())


class JoinKey:
    """The columns of one table that take part in a join. Any but `source` may be absent."""

    def __init__(
        self, table: Table, source: str, issuer: str | None = None, date: str | None = None
    ) -> None:
        parts = table.key_parts.get(source)
        self.table, self.source, self.date = table, source, date
        self.bare = parts.bare if parts else source
        self.issuer = issuer or (parts.issuer if parts else None)
        self.others: Sequence[str] = table.other_keys.get(source, ())

    @property
    def sources(self) -> list[str]:
        names = (self.source, self.bare, self.issuer, self.date, *self.others)
        return list(dict.fromkeys(filter(None, names)))

    def cells(self, batch: pa.Table, source: str | None, log: ReadLog) -> pa.ChunkedArray:
        if source is None:
            return pa.chunked_array([pa.nulls(batch.num_rows, pa.large_string())])
        return Column(source).take(batch, log)

    def issuers(self, batch: pa.Table, log: ReadLog) -> pa.ChunkedArray:
        return pc.utf8_upper(self.cells(batch, self.issuer, log))

    def qualified(self, batch: pa.Table, log: ReadLog) -> pa.ChunkedArray:
        """The key with its issuer; null where either is."""
        bare = self.cells(batch, self.bare, log)
        return pc.binary_join_element_wise(bare, self.issuers(batch, log), _AT)

    def days(self, batch: pa.Table, log: ReadLog) -> np.ndarray:
        """(rows, 2): the first and last day that a row's date may mean, or NaN."""
        if self.date is None:
            return np.full((batch.num_rows, 2), np.nan)
        positions, dates = pd.factorize(self.cells(batch, self.date, log).to_pandas())
        try:
            ranges = day_ranges(pd.Series(dates), lambda: self._all_dates)
        except InputError as error:
            raise InputError(f"In the column '{self.date}' of {self.table.path}: {error}") from None
        if unread := int(np.isin(positions, np.flatnonzero(np.isnan(ranges[:, 0]))).sum()):
            log.notes[f"values of {self.date} that are not dates"] += unread
        return np.vstack([ranges, [np.nan, np.nan]])[positions]

    def is_dated(self, batch: pa.Table, log: ReadLog) -> np.ndarray:
        return self.cells(batch, self.date, log).is_valid().to_numpy()

    @cached_property
    def _all_dates(self) -> pd.Series:
        log = ReadLog(self.table.path, lenient=True)
        batches = self.table.read([self.date or ""], log)
        return pd.concat([batch.column(0).unique().to_pandas() for batch in batches])
