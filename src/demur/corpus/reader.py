"""The one reader through which every command gets its reports."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from demur.corpus import limits
from demur.corpus.codes import FIELDS
from demur.corpus.columns import Column, locate
from demur.corpus.formats import open_table
from demur.corpus.labels import Join
from demur.corpus.ledger import Ledger
from demur.corpus.table import Table
from demur.errors import InputError

_OWN = ("id", "text", "group")


@dataclass(frozen=True)
class Layout:
    """Which columns of a file hold what. Names match whatever their case and spacing."""

    text: str | None = None  # None: `text`
    id: str | None = None  # None: `id` if present, else the report's number from 1
    group: str | None = None  # None: `patient_id` if present
    tasks: tuple[str, ...] | None = None  # None: the registry fields present
    keep: tuple[str, ...] = ()  # further columns, passed through
    labels: Path | None = None  # a second file, whose labels come before those of the first
    key: str | None = None  # the column that joins them, or `first=second`; None: the id column


class Reader:
    """Streams a file as frames of strings: `id`, `text`, `group`, the tasks and the kept columns.

    A row that can't be read raises InputError; if `lenient`, it goes into the ledger instead,
    and a file need not have any registry field.
    With `optional_tasks`, tasks that the file lacks are left out, so long as one is present.
    `extra_tasks` are read if they are there.
    """

    def __init__(
        self,
        path: Path | str,
        layout: Layout = Layout(),
        *,
        optional_tasks: bool = False,
        extra_tasks: tuple[str, ...] = (),
        lenient: bool = False,
    ) -> None:
        self.path, self.layout = Path(path), layout
        self.ledger = Ledger(self.path, lenient)
        asked = FIELDS if layout.tasks is None else tuple(dict.fromkeys(layout.tasks))
        for name in (*asked, *layout.keep):
            if name in _OWN or not name.strip():
                raise InputError(f"A task or kept column can't be called '{name}': rename it.")
        if layout.key and not layout.labels:
            raise InputError("A key joins a labels file to the reports, but none was given.")
        if layout.labels and not Path(layout.labels).exists():
            raise InputError(
                f"The labels file {layout.labels} does not exist; for a column, use --tasks."
            )

        text, id_name, group = (
            layout.text or "text",
            layout.id or "id",
            layout.group or "patient_id",
        )
        key, _, labels_key = (layout.key or id_name).partition("=")
        labels_key, expected = labels_key or key, (id_name, group, *asked, *layout.keep)
        self._table = table = open_table(self.path, (text, *expected))
        self._text = table.require(text, "--text")
        ids = table.require(layout.id, "--id") if layout.id else table.find(id_name)
        self._columns = {"id": Column(ids)} if ids else {}
        self._joined: dict[str, Column] = {}
        self._labels = None
        if layout.labels:
            self._labels = open_table(Path(layout.labels), (labels_key, *expected))
            hint = "--key, as in --key id=number if the files differ"
            self._keys = (
                Column(table.require(key, hint)),
                Column(self._labels.require(labels_key, hint)),
            )

        self.grouped = self._add("group", group)
        if layout.group and not self.grouped:
            raise self._lacking(f"no column '{group}'")
        for name in layout.keep:
            if not self._add(name, name):
                raise self._lacking(f"no column '{name}'")
        self.tasks: tuple[str, ...] = tuple(task for task in asked if self._add(task, task))
        absent = [task for task in asked if task not in self.tasks]
        if absent and layout.tasks is not None and not optional_tasks:
            raise self._lacking(f"no column '{absent[0]}'")
        if absent and not self.tasks and not (lenient and layout.tasks is None):
            if layout.tasks is None:
                raise self._lacking(
                    "no standard label column, so give --labels FILE or name yours with --tasks"
                )
            raise self._lacking(f"no labels for {', '.join(asked)}")
        self.tasks += tuple(t for t in extra_tasks if t not in asked and self._add(t, t))
        if any(self._columns.get(task) == Column(self._text) for task in self.tasks):
            raise InputError(f"The column '{text}' is the text, so it can't be a task.")
        self._names = list(dict.fromkeys((*_OWN, *self.tasks, *layout.keep)))

    def __iter__(self) -> Iterator[pd.DataFrame]:
        self.ledger = ledger = Ledger(self.path, self.ledger.lenient)
        sources = [self._text, *(column.source for column in self._columns.values())]
        join = None
        if self._labels and self._joined:
            join = Join(self._labels, self._keys[1], self._joined, ledger)
            sources.append(self._keys[0].source)
        seen = 0
        for batch in self._table.read(sources, ledger):
            numbers = np.arange(seen + 1, seen + batch.num_rows + 1)
            seen += batch.num_rows
            batch, numbers = self._within_limit(batch, numbers, ledger)
            frame = self._assemble(batch, numbers, join, ledger).to_pandas()
            frame.index = pd.RangeIndex(ledger.read, ledger.read + len(frame))
            ledger.read += len(frame)
            yield frame
        if not ledger.read and not ledger.refused:
            raise InputError(f"{self.path} holds no reports.")
        if ledger.unmatched_reports == ledger.read and not ledger.lenient:
            raise InputError(
                f"No report's '{self._keys[0].source}' is found in {self.layout.labels}: "
                "check the key, and that neither file has lost leading zeros."
            )

    def read(self) -> pd.DataFrame:
        """The whole file in one frame."""
        empty = pa.table(dict.fromkeys(self._names, pa.array([], pa.large_string())))
        return pd.concat(list(self) or [empty.to_pandas()], ignore_index=True)

    def unused_columns(self) -> list[str]:
        """Of the file that has the labels."""
        columns = [
            *self._columns.values(),
            *self._joined.values(),
            *(self._keys if self._labels else ()),
        ]
        used = {"", self._text, *(column.source for column in columns)}
        return [name for name in (self._labels or self._table).columns if name not in used]

    def _add(self, name: str, source: str) -> bool:
        """Fill the result's column `name` from whichever files have `source`."""
        named = self.layout.tasks is not None
        if column := locate(self._table, source, named):
            self._columns[name] = column
        if self._labels and (column := locate(self._labels, source, named)):
            self._joined[name] = column
        return name in self._columns or name in self._joined

    def _lacking(self, what: str) -> InputError:
        tables: list[Table] = [self._table, *filter(None, [self._labels])]
        return InputError("; ".join(f"{t.path} has {what}; {t.listing()}" for t in tables) + ".")

    def _within_limit(
        self, batch: pa.Table, numbers: np.ndarray, ledger: Ledger
    ) -> tuple[pa.Table, np.ndarray]:
        fits = pc.binary_length(batch[self._text]).fill_null(0).to_numpy() <= limits.REPORT_BYTES
        for number in numbers[~fits]:
            reason = f"is over the limit of {limits.REPORT_BYTES // limits.MB} MB"
            ledger.refuse(f"report {number}", reason)
        return (batch, numbers) if fits.all() else (batch.filter(fits), numbers[fits])

    def _assemble(
        self, batch: pa.Table, numbers: np.ndarray, join: Join | None, ledger: Ledger
    ) -> pa.Table:
        cells = {name: column.take(batch, ledger) for name, column in self._columns.items()}
        if join:
            joined = join.look_up(self._keys[0].take(batch, ledger))
            for name in joined.keys() & cells.keys() - set(self.tasks):
                joined[name] = pc.coalesce(cells[name], joined[name])
            cells |= joined
        ids = cells["id"] if "id" in cells else pa.array(numbers).cast(pa.large_string())
        cells["id"], cells["text"] = ids.fill_null(""), batch[self._text].fill_null("")
        cells.setdefault("group", pa.nulls(batch.num_rows, pa.large_string()))
        return pa.table({name: cells[name] for name in self._names})
