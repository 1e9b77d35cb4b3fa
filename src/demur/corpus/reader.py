"""The one reader through which every command gets its reports."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from demur.base.errors import InputError
from demur.base.names import name_key
from demur.corpus import limits
from demur.corpus.column_names import ROLES, ColumnNames
from demur.corpus.columns import Column, PartColumn, locate, tally_parts
from demur.corpus.formats.opening import open_table
from demur.corpus.header import MissingHeaderError, list_names
from demur.corpus.join import Join
from demur.corpus.read_log import ReadLog
from demur.corpus.table import Source, Table
from demur.oncology.fields import FIELDS

_HEADER_ADVICE = (
    "If the column of texts has another name, give it with --text. "
    "For text files that are one report each, give their folder. "
)


class Reader:
    """Streams a file as frames of strings: `id`, `text`, `group`, the tasks and the kept columns.

    A row that can't be read raises InputError. If `lenient`, it is noted in the `log` instead, and
    a file need not have any registry field. With `optional_tasks`, tasks that the file lacks are
    left out, so long as one is present. `extra_tasks` are read if they are there, and so are
    the columns `if_present`, which are not tasks.

    Where no tasks are named, only a whole pass shows whether a column of longer codes yields a
    field. Until then the frames have all the `candidates`.
    """

    def __init__(
        self,
        path: Path | str,
        columns: ColumnNames = ColumnNames(),
        *,
        optional_tasks: bool = False,
        extra_tasks: tuple[str, ...] = (),
        if_present: Sequence[str] = (),
        lenient: bool = False,
    ) -> None:
        self.path, self.columns = Path(path), columns
        self.log = ReadLog(self.path, lenient)
        named = FIELDS if columns.tasks is None else columns.tasks
        asked = tuple({name_key(task): task for task in named}.values())
        for name in (*asked, *columns.keep):
            if name in ROLES or not name.strip():
                raise InputError(f"A task or kept column can't be called '{name}': rename it.")
        id_names, texts, groups = (columns.names_for(role) for role in ROLES)
        expected = (*id_names, *groups, *asked, *columns.keep)
        self._table, self._text = _open_with(Source(self.path, columns.encoding), texts, expected)
        ids = self._table.require(columns.id, "--id") if columns.id else self._table.first(id_names)
        self._own = {"id": Column(ids)} if ids else {}
        self._joined: dict[str, Column] = {}
        self._labels = self._open_labels(columns.key or ids or "id", expected)
        self.grouped = any(self._add("group", name) for name in groups)
        if columns.group and not self.grouped:
            raise self._lacking(f"no column '{columns.group}'")
        for name in columns.keep:
            if not self._add(name, name):
                raise self._lacking(f"no column '{name}'")
        taken = set(map(name_key, (*asked, *columns.keep, *extra_tasks)))
        self._present = tuple(n for n in if_present if name_key(n) not in taken and self._add(n, n))
        self.candidates = self._find_tasks(asked, optional_tasks)
        self.candidates += tuple(t for t in extra_tasks if t not in asked and self._add(t, t))
        if any(self._own[task].source == self._text for task in self._own.keys() & self.candidates):
            raise InputError(f"The column '{self._text}' is the text, so it can't be a task.")
        self._settled = columns.tasks is not None or not self._part_columns()

    @property
    def tasks(self) -> tuple[str, ...]:
        """The candidates that hold labels. Before the first pass, this may take one of its own."""
        if not self._settled:
            log = ReadLog(self.path, lenient=True)
            tally_parts(self._part_columns(), log)
            self._settle(log)
        return self.candidates

    def __iter__(self) -> Iterator[pd.DataFrame]:
        self.log = log = ReadLog(self.path, self.log.lenient)
        sources = [self._text, *(column.source for column in self._own.values())]
        join = None
        if self._labels and self._joined:
            join = Join(self._labels, self._keys[1], self._joined, log)
            sources.append(self._keys[0].source)
        seen = 0
        for batch in self._table.read(sources, log):
            numbers = np.arange(seen + 1, seen + batch.num_rows + 1)
            seen += batch.num_rows
            batch, numbers = self._within_limit(batch, numbers, log)
            frame = self._assemble(batch, numbers, join, log).to_pandas()
            frame.index = pd.RangeIndex(log.read, log.read + len(frame))
            log.read += len(frame)
            yield frame
        if not log.read and not log.refused:
            raise InputError(f"{self.path} holds no reports.")
        if not self._settled:
            self._settle(log)
        for column in self._part_columns():
            column.note_invalid(log)
        if not log.lenient and (problem := self.join_problem()):
            raise InputError(problem)

    def join_problem(self) -> str | None:
        """After a pass: why the labels file is of no use, if it is of none."""
        if not self.log.read or self.log.unmatched_reports < self.log.read:
            return None
        return (
            f"No report's '{self._keys[0].source}' is found in {self.columns.labels}: "
            "check the key, and that neither file has lost leading zeros."
        )

    def read(self) -> pd.DataFrame:
        """The whole file in one frame."""
        frames = list(self)
        empty = pa.table(dict.fromkeys(self._outputs(), pa.array([], pa.large_string())))
        return pd.concat(frames or [empty.to_pandas()], ignore_index=True)[self._outputs()]

    def unused_columns(self) -> str:
        """Of the file that has the labels, as a list for a message."""
        table, keys = self._labels or self._table, self._keys if self._labels else ()
        sources = [*self._own.values(), *self._joined.values(), *keys]
        used = {self._text, *(column.source for column in sources)}
        return list_names((name for name in table.columns if name not in used), table.columns)

    def has_column(self, name: str) -> bool:
        return self._table.find(name) is not None or self.labels_come_with(name)

    def labels_come_with(self, name: str) -> bool:
        """Whether the file that has the labels also has this column."""
        return (self._labels or self._table).find(name) is not None

    def _outputs(self) -> list[str]:
        return list(dict.fromkeys((*ROLES, *self.candidates, *self.columns.keep, *self._present)))

    def _part_columns(self) -> list[PartColumn]:
        every = (*self._own.values(), *self._joined.values())
        return [column for column in every if isinstance(column, PartColumn)]

    def _settle(self, log: ReadLog) -> None:
        """Drop the candidates that a whole pass has shown not to be fields."""
        for found in (self._own, self._joined):
            for task in (found.keys() & self.candidates) - set(self.columns.keep):
                if not found[task].is_field(log):
                    del found[task]
        self.candidates = tuple(t for t in self.candidates if t in self._own or t in self._joined)
        self._settled = True
        self._require_tasks(self.candidates)

    def _require_tasks(self, found: Sequence[str]) -> None:
        if not found and not self.log.lenient:
            advice = "give --labels FILE or name yours with --tasks"
            raise self._lacking(f"no standard label column, so {advice}")

    def _open_labels(self, keys: str, expected: Sequence[str]) -> Table | None:
        path = self.columns.labels
        if not path:
            if self.columns.key:
                raise InputError("A key joins a labels file to the reports, but none was given.")
            return None
        if not Path(path).exists():
            raise InputError(f"The labels file {path} does not exist; for a column, use --tasks.")
        ours, theirs = keys.split("=", 1) if "=" in keys else (keys, keys)
        labels = open_table(Source(Path(path), self.columns.encoding), (theirs, *expected))
        hint = "--key, as in --key id=number if the files differ"
        self._keys = Column(self._table.require(ours, hint)), Column(labels.require(theirs, hint))
        return labels

    def _find_tasks(self, asked: Sequence[str], optional: bool) -> tuple[str, ...]:
        found = tuple(task for task in asked if self._add(task, task))
        absent = [task for task in asked if task not in found]
        if self.columns.tasks is None:
            self._require_tasks(found)
        elif absent and not optional:
            raise self._lacking(f"no column '{absent[0]}'")
        elif absent and not found:
            raise self._lacking(f"no labels for {', '.join(asked)}")
        return found

    def _add(self, name: str, source: str) -> bool:
        """Fill the result's column `name` from whichever files have `source`."""
        if column := locate(self._table, source):
            self._own[name] = column
        if self._labels and (column := locate(self._labels, source)):
            self._joined[name] = column
        return name in self._own or name in self._joined

    def _lacking(self, what: str) -> InputError:
        tables: list[Table] = [self._table, *filter(None, [self._labels])]
        return InputError("; ".join(f"{t.path} has {what}; {t.listing()}" for t in tables) + ".")

    def _within_limit(
        self, batch: pa.Table, numbers: np.ndarray, log: ReadLog
    ) -> tuple[pa.Table, np.ndarray]:
        fits = pc.binary_length(batch[self._text]).fill_null(0).to_numpy() <= limits.REPORT_BYTES
        for number in numbers[~fits]:
            reason = f"is over the limit of {limits.REPORT_BYTES // limits.MB} MB"
            log.refuse(f"report {number}", reason)
        return (batch, numbers) if fits.all() else (batch.filter(fits), numbers[fits])

    def _assemble(
        self, batch: pa.Table, numbers: np.ndarray, join: Join | None, log: ReadLog
    ) -> pa.Table:
        cells = {name: column.take(batch, log) for name, column in self._own.items()}
        if join:
            joined = join.look_up(self._keys[0].take(batch, log))
            for name in joined.keys() & cells.keys() - set(self.candidates):
                joined[name] = pc.coalesce(cells[name], joined[name])
            cells |= joined
        ids = cells["id"] if "id" in cells else pa.array(numbers).cast(pa.large_string())
        cells["id"], cells["text"] = ids.fill_null(""), batch[self._text].fill_null("")
        cells.setdefault("group", pa.nulls(batch.num_rows, pa.large_string()))
        return pa.table({name: cells[name] for name in self._outputs()})


def _open_with(source: Source, texts: Sequence[str], expected: Sequence[str]) -> tuple[Table, str]:
    """The table, found by the first of these names for its text that it has, and that column."""
    errors: list[InputError] = []
    for name in texts:
        try:
            table = open_table(source, (name, *expected))
            return table, table.require(name, "--text")
        except MissingHeaderError:
            errors.append(MissingHeaderError(source.path, name, _HEADER_ADVICE))
        except InputError as error:
            errors.append(error)
    raise errors[0]
