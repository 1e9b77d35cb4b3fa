"""The one reader through which every command gets its reports."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from demur.base.errors import InputError
from demur.base.names import name_key
from demur.corpus import limits
from demur.corpus.column_names import CASE, ROLES, ColumnNames
from demur.corpus.columns import Column, PartColumn, locate, tally_parts
from demur.corpus.formats.opening import open_table
from demur.corpus.header import list_names
from demur.corpus.inputs import distinct_paths, open_inputs
from demur.corpus.join import NO_DATES, Join, join_keys
from demur.corpus.join_keys import JoinKey
from demur.corpus.markup import plain_texts
from demur.corpus.read_log import ReadLog
from demur.corpus.table import Source, Table
from demur.oncology.fields import FIELDS, REPORTABLE

Data = Path | str | Sequence[Path | str]


@dataclass
class _Input:
    """One table of DATA, and where it has the columns of the result."""

    table: Table
    text: str
    own: dict[str, Column] = field(default_factory=dict)
    key: JoinKey | None = None  # by which labels are joined

    @property
    def id_source(self) -> str:
        return self.own["id"].source if "id" in self.own else "id"


class Reader:
    """Streams files as frames of strings: `id`, `text`, `group`, the tasks and the kept columns.

    The frames also have `case` if `has_cases`.

    A row that can't be read raises InputError. If `lenient`, it is noted in the `log` instead, and
    a file need not have any registry field. With `optional_tasks`, tasks that the file lacks are
    left out, so long as one is present. `extra_tasks` are read if they are there, and so are
    the columns `if_present`, which are not tasks.

    Where no tasks are named, only a whole pass shows whether a column of longer codes yields a
    field. Until then the frames have all the `candidates`.
    """

    def __init__(
        self,
        data: Data,
        columns: ColumnNames = ColumnNames(),
        *,
        optional_tasks: bool = False,
        extra_tasks: tuple[str, ...] = (),
        if_present: Sequence[str] = (),
        lenient: bool = False,
    ) -> None:
        self.paths = tuple(map(Path, [data] if isinstance(data, Path | str) else data))
        if not self.paths:
            raise InputError("No file of reports was given.")
        self.columns, self.log = columns, self._new_log(lenient)
        named = (*FIELDS, REPORTABLE) if columns.tasks is None else columns.tasks
        asked = tuple({name_key(task): task for task in named}.values())
        for name in (*asked, *columns.keep):
            if name in ROLES or not name.strip():
                raise InputError(f"A task or kept column can't be called '{name}': rename it.")
        ids, texts, groups, cases = (columns.names_for(role) for role in (*ROLES, CASE))
        expected = (*ids, *groups, *cases, *asked, *columns.keep)
        distinct = distinct_paths(self.paths)
        self._repeated_files = len(self.paths) - len(distinct)
        self._inputs = [
            _Input(*each) for each in open_inputs(distinct, columns.encoding, texts, expected)
        ]
        for each in self._inputs:
            table = each.table
            if found := table.require(columns.id, "--id") if columns.id else table.first(ids):
                each.own["id"] = Column(found)
        self._joined: dict[str, Column] = {}
        self._labels = self._open_labels(expected)
        self.grouped = self._add("group", *groups, required=bool(columns.group))
        self.has_cases = self._add_case(cases, (*asked, *extra_tasks))
        for name in columns.keep:
            self._add(name, name, required=True)
        taken = set(map(name_key, (*asked, *columns.keep, *extra_tasks, *[CASE] * self.has_cases)))
        self._present = tuple(n for n in if_present if name_key(n) not in taken and self._add(n, n))
        self.candidates = self._find_tasks(asked, optional_tasks)
        self.candidates += tuple(t for t in extra_tasks if t not in asked and self._add(t, t))
        for each in self._inputs:
            if any(each.own[t].source == each.text for t in each.own.keys() & self.candidates):
                raise InputError(f"The column '{each.text}' is the text, so it can't be a task.")
        self._settled = columns.tasks is not None or not self._part_columns()

    @property
    def tasks(self) -> tuple[str, ...]:
        """The candidates that hold labels. Before the first pass, this may take one of its own."""
        if not self._settled:
            log = self._new_log(lenient=True)
            tally_parts(self._part_columns(), log)
            self._settle(log)
        return self.candidates

    def __iter__(self) -> Iterator[pd.DataFrame]:
        self.log = log = self._new_log(self.log.lenient)
        if self._repeated_files:
            log.notes["files skipped, being given twice or copies"] = self._repeated_files
        join = self._join(log)
        seen = 0
        for each in self._inputs:
            log.path, log.read_before = each.table.path, log.read
            sources = [each.text, *(column.source for column in each.own.values())]
            if join and each.key:
                sources += each.key.sources
            for batch in each.table.read(sources, log):
                numbers = np.arange(seen + 1, seen + batch.num_rows + 1)
                seen += batch.num_rows
                batch, numbers = _within_limit(batch, each.text, numbers, log)
                frame = self._assemble(each, batch, numbers, join, log).to_pandas()
                frame.index = pd.RangeIndex(log.read, log.read + len(frame))
                log.read += len(frame)
                yield frame
            self._note_absent_columns(each, log.read - log.read_before)
        self._finish(log)

    def join_problem(self) -> str | None:
        """After a pass: why the labels file is of no use, if it is of none."""
        key, log = self._inputs[0].key, self.log
        if key and log.read and log.unmatched_reports == log.read:
            return (
                f"No report's '{key.source}' is found in {self.columns.labels}: "
                "check the key, and that neither file has lost leading zeros."
            )
        unlabelled = log.unmatched_reports + log.ambiguous + log.outside_window + log.unverified
        if unlabelled < log.read or not self._joined.keys() & self.candidates:
            return None
        if log.unverified:
            return f"No report takes a label from {self.columns.labels}: {NO_DATES}."
        if log.outside_window and not log.ambiguous:
            return (
                f"No report's date fits a date of diagnosis in {self.columns.labels}: "
                "check the dates, or give a longer --window."
            )
        return None

    def undecided(self) -> dict[str, int]:
        """After a pass: how many reports the dates left without a tumour, by cause."""
        return {
            "reports fit no tumour of their patient by date (--window)": self.log.outside_window,
            f"reports are dated, but {NO_DATES}": self.log.unverified,
        }

    def read(self) -> pd.DataFrame:
        """All the reports in one frame."""
        frames = list(self)
        empty = pa.table(dict.fromkeys(self._outputs(), pa.array([], pa.large_string())))
        return pd.concat(frames or [empty.to_pandas()], ignore_index=True)[self._outputs()]

    def unused_columns(self) -> str:
        """Of the files that have the labels, as a list for a message."""
        used = {column.source for column in self._columns()}
        used |= {each.text for each in self._inputs}
        if self._labels:
            used |= {*self._label_key.sources, *(e.key.source for e in self._inputs if e.key)}
        header = list({name_key(n): n for t in self._label_tables() for n in t.columns}.values())
        keys = set(map(name_key, used))
        return list_names((name for name in header if name_key(name) not in keys), header)

    def has_column(self, name: str) -> bool:
        return any(each.table.find(name) for each in self._inputs) or self.labels_come_with(name)

    def labels_come_with(self, name: str) -> bool:
        """Whether a file that has the labels also has this column."""
        return any(table.find(name) for table in self._label_tables())

    def _new_log(self, lenient: bool) -> ReadLog:
        return ReadLog(self.paths[0], lenient, several_files=len(self.paths) > 1)

    def _label_tables(self) -> list[Table]:
        return [self._labels] if self._labels else [each.table for each in self._inputs]

    def _outputs(self) -> list[str]:
        roles = (*ROLES, *[CASE] * self.has_cases)
        return list(dict.fromkeys((*roles, *self.candidates, *self.columns.keep, *self._present)))

    def _located(self) -> list[dict[str, Column]]:
        return [*(each.own for each in self._inputs), self._joined]

    def _columns(self) -> list[Column]:
        return [column for found in self._located() for column in found.values()]

    def _part_columns(self) -> list[PartColumn]:
        return [column for column in self._columns() if isinstance(column, PartColumn)]

    def _finish(self, log: ReadLog) -> None:
        if not log.read and not log.refused and not (log.lenient and log.messages):
            verb = "holds" if len(self.paths) == 1 else "hold"
            account = f" Messages: {log.account()}." if log.messages else ""
            raise InputError(f"{', '.join(map(str, self.paths))} {verb} no reports.{account}")
        if not self._settled:
            self._settle(log)
        for column in self._part_columns():
            column.note_invalid(log)
        if not log.lenient and (problem := self.join_problem()):
            raise InputError(problem)

    def _note_absent_columns(self, each: _Input, reports: int) -> None:
        """What other files have and this one lacks is blank in its reports."""
        wanted = ["group"] * self.grouped + [CASE] * self.has_cases + list(self.candidates)
        absent = [name for name in wanted if name not in each.own and name not in self._joined]
        if absent and reports:
            note = f"reports of {each.table.path} have no column for {', '.join(absent)}"
            self.log.notes[note] += reports

    def _settle(self, log: ReadLog) -> None:
        """Drop the candidates that a whole pass has shown not to be fields."""
        for found in self._located():
            for task in (found.keys() & self.candidates) - set(self.columns.keep):
                if not found[task].is_field(log):
                    del found[task]
        self.candidates = tuple(
            task for task in self.candidates if any(task in found for found in self._located())
        )
        self._settled = True
        self._require_tasks(self.candidates)

    def _require_tasks(self, found: Sequence[str]) -> None:
        if not found and not self.log.lenient:
            advice = "give --labels FILE or name yours with --tasks"
            raise self._lacking(f"no standard label column, so {advice}")

    def _open_labels(self, expected: Sequence[str]) -> Table | None:
        path, keys = self.columns.labels, self.columns.key
        if not path:
            if keys:
                raise InputError("A key joins a labels file to the reports, but none was given.")
            return None
        if not Path(path).exists():
            raise InputError(f"The labels file {path} does not exist; for a column, use --tasks.")
        ours, equals, theirs = (keys or "").partition("=")
        theirs = theirs if equals else ours or self._inputs[0].id_source
        labels = open_table(Source(Path(path), self.columns.encoding), (theirs, *expected))
        hint = "--key, as in --key id=number if the files differ"
        groups = self.columns.names_for("group")
        for each in self._inputs:
            source = each.table.require(ours if keys else each.id_source, hint)
            is_group = source == each.table.first(groups) and source != each.id_source
            window = self.columns.window if source != each.id_source else 0
            each.key, key = join_keys(
                each.table, source, labels, labels.require(theirs, hint), is_group, window
            )
            if each is self._inputs[0] or key.date:
                self._label_key = key
        return labels

    def _join(self, log: ReadLog) -> Join | None:
        if not self._labels or not self._joined:
            return None
        of_tumour = self._joined.keys() & {*self.candidates, CASE}
        return Join(self._label_key, self._joined, of_tumour, self.columns.window, log)

    def _add_case(self, names: Sequence[str], tasks: Sequence[str]) -> bool:
        found = self._add(CASE, *names, required=bool(self.columns.case))
        is_kept = CASE in self.columns.keep and name_key(names[0] if names else "") != CASE
        if found and (CASE in tasks or is_kept):
            raise InputError(f"With --case, a task or kept column can't be called '{CASE}'.")
        return found

    def _find_tasks(self, asked: Sequence[str], optional: bool) -> tuple[str, ...]:
        required = self.columns.tasks is not None and not optional
        found = tuple(task for task in asked if self._add(task, task, required=required))
        if self.columns.tasks is None:
            self._require_tasks(found)
        elif asked and not found:
            raise self._lacking(f"no labels for {', '.join(asked)}")
        return found

    def _add(self, name: str, *sources: str, required: bool = False) -> bool:
        """Fill the result's column `name` from whichever files have one of the `sources`."""
        for source in sources:
            for each in self._inputs:
                if name not in each.own and (column := locate(each.table, source)):
                    each.own[name] = column
            if self._labels and (column := locate(self._labels, source)):
                self._joined[name] = column
            lacking = [each for each in self._inputs if name not in each.own]
            if name in self._joined or not lacking:
                return True
        if required:
            raise self._lacking(f"no column '{sources[0]}'", lacking[0])
        return any(name in each.own for each in self._inputs)

    def _lacking(self, what: str, culprit: _Input | None = None) -> InputError:
        tables = [(culprit or self._inputs[0]).table, *filter(None, [self._labels])]
        return InputError("; ".join(f"{t.path} has {what}; {t.listing()}" for t in tables) + ".")

    def _assemble(
        self, each: _Input, batch: pa.Table, numbers: np.ndarray, join: Join | None, log: ReadLog
    ) -> pa.Table:
        cells = {name: column.take(batch, log) for name, column in each.own.items()}
        if join and each.key:
            joined = join.look_up(each.key, batch)
            for name in joined.keys() & cells.keys() - set(self.candidates):
                joined[name] = pc.coalesce(cells[name], joined[name])
            cells |= joined
        ids = cells["id"] if "id" in cells else pa.array(numbers).cast(pa.large_string())
        cells["id"], cells["text"] = ids.fill_null(""), plain_texts(batch[each.text].fill_null(""))
        blank = pa.nulls(batch.num_rows, pa.large_string())
        return pa.table({name: cells.get(name, blank) for name in self._outputs()})


def _within_limit(
    batch: pa.Table, text: str, numbers: np.ndarray, log: ReadLog
) -> tuple[pa.Table, np.ndarray]:
    fits = pc.binary_length(batch[text]).fill_null(0).to_numpy() <= limits.REPORT_BYTES
    for number in numbers[~fits]:
        reason = f"is over the limit of {limits.REPORT_BYTES // limits.MB} MB"
        log.refuse(f"report {number}", reason)
    return (batch, numbers) if fits.all() else (batch.filter(fits), numbers[fits])
