"""The files that are added, as one stream of arrivals."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from demur.base.errors import InputError
from demur.base.names import find_name
from demur.corpus.column_names import CASE, DATE, LABORATORY, ColumnNames
from demur.corpus.formats.feeds import MessageInput
from demur.corpus.formats.opening import open_file, unpacked
from demur.corpus.inputs import distinct_paths
from demur.corpus.read_log import ReadLog
from demur.corpus.table import Source
from demur.desk.arrivals import Arrival, tidy
from demur.desk.folder import Desk
from demur.desk.messages import message_arrivals
from demur.workflows.data import open_texts

if TYPE_CHECKING:
    from demur.classifier.model import Model


_Uses = dict[tuple[str, str], list[tuple[str, int]]]  # by id and laboratory: patient, text's hash


class ArrivalReader:
    def __init__(
        self, desk: Desk, model: "Model", paths: Sequence[Path], columns: ColumnNames
    ) -> None:
        self.desk, self.model, self.paths = desk, model, distinct_paths(paths)
        self.columns = replace(columns, usual=model.columns)
        self.notes: Counter[str] = Counter()

    def __iter__(self) -> Iterator[Arrival]:
        feeds: list[MessageInput] = []
        for path in self.paths:
            if found := self._messages_in(path):
                feeds += found
            else:
                yield from self._rows_of(path)
        if feeds:
            log = ReadLog(feeds[0].path, several_files=len(feeds) > 1)
            yield from message_arrivals(self.desk, feeds, log)
            self.notes += log.notes

    def _messages_in(self, path: Path) -> list[MessageInput]:
        sources = unpacked(Source(path, self.columns.encoding))
        try:
            opened = [open_file(source, self.columns.names_for("text")) for source in sources]
        except InputError:  # the reader of tables will say what is wrong, or try other names
            return []
        found = [each for each in opened if isinstance(each, MessageInput)]
        if 0 < len(found) < len(opened):
            raise InputError(f"{path} holds both messages and tables: unzip it first.")
        return found

    def _rows_of(self, path: Path) -> Iterator[Arrival]:
        reader = open_texts(self.model, path, self.columns, DATE)
        has_ids = any(map(reader.has_column, self.columns.names_for("id")))
        copies, uses = Counter[str](), _Uses()
        for frame in reader:
            cells = [
                frame[column].fillna("").tolist() if column else [""] * len(frame)
                for name in ("id", "group", CASE, LABORATORY, DATE, "text")
                for column in [find_name(name, frame.columns)]
            ]
            for arrival in map(tidy, map(Arrival, *cells)):
                if has_ids and arrival.id:
                    yield self._numbered(arrival, uses)
                else:
                    yield self._named_by_content(arrival, copies)
        self.notes += reader.log.notes

    def _named_by_content(self, arrival: Arrival, copies: Counter[str]) -> Arrival:
        """A row's number would recur in the next file, and pass for a correction."""
        name = self.desk.digest(arrival.patient, arrival.date, arrival.text)[:16]
        copies[name] += 1
        self.notes["reports have no id, and are named by their content"] += 1
        return arrival._replace(id=name if copies[name] == 1 else f"{name}#{copies[name]}")

    def _numbered(self, arrival: Arrival, uses: _Uses) -> Arrival:
        """Rows of one file never correct each other: those that differ are different reports.

        Another patient's needs no number, and must have none, or it would be new when sent alone.
        """
        seen = uses.setdefault((arrival.id, arrival.laboratory), [])
        if (content := (arrival.patient.casefold(), hash(arrival.text))) not in seen:
            seen.append(content)
        contents = [each for each in seen if arrival.is_same_report(arrival.laboratory, each[0])]
        if content == contents[0]:
            return arrival
        self.notes["reports numbered, as their id is another's in the same file"] += 1
        return arrival._replace(id=f"{arrival.id}#{contents.index(content) + 1}")
