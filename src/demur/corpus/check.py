"""What a file holds, and what in it would mislead training. Reports go by number, never by id."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from demur.corpus.labels import spellings
from demur.corpus.read_log import ReadLog
from demur.corpus.reader import Reader
from demur.oncology.codes import malformed, mention
from demur.oncology.fields import FIELDS

_SHOWN = 10  # report numbers in a line
_SHORTEST_MENTION = 3  # any text has a "2" in it


@dataclass(frozen=True)
class TaskCheck:
    spellings: dict[str, str | None]  # each label as typed, and its class
    counts: dict[str, int]  # commonest first
    conflicting: np.ndarray  # numbers of the reports whose text also appears in another class
    revealing: np.ndarray  # numbers of the reports whose text contains their label
    malformed: np.ndarray  # of those whose label is no code, where most labels are


@dataclass(frozen=True)
class DataCheck:
    """The arrays hold the numbers of reports, from 1 in the order read."""

    reader: Reader
    log: ReadLog
    groups: int
    empty: np.ndarray
    repeated_ids: np.ndarray
    repeated_texts: np.ndarray
    tasks: dict[str, TaskCheck]

    def summary(self) -> str:
        log = self.log
        lines = [f"Reports read: {log.read:,}", f"Rows refused: {len(log.refused):,}"]
        lines += [f"  {place} {reason}" for place, reason in log.refused]
        lines += [f"Note: {count:,} {note}" for note, count in log.notes.items()]
        if self.reader.columns.labels:
            lines += [
                f"Unmatched reports, with no row of labels: {log.unmatched_reports:,}",
                f"Unmatched rows of labels, with no report: {log.unmatched_labels:,}",
                f"Ambiguous reports, whose rows of labels disagree: {log.ambiguous:,}",
            ]
        lines += [
            f"Groups: {self.groups:,}" if self.groups else "Groups: none; name them with --group",
            _tally("Empty texts", self.empty),
            _tally("Duplicate ids", self.repeated_ids),
            _tally("Duplicate texts", self.repeated_texts),
        ]
        if not self.tasks:
            lines.append("No label column was found: to check some, name them with --tasks.")
        for task, found in self.tasks.items():
            labelled = sum(found.counts.values())
            lines += [
                "",
                f"{task}: {len(found.counts):,} classes, {labelled:,} labelled, "
                f"{log.read - labelled:,} missing",
                _tally("  Identical texts with different labels", found.conflicting),
                _tally("  Texts that contain their own label", found.revealing),
            ]
            if len(found.malformed):
                lines.append(_tally("  Labels that are not valid codes", found.malformed))
            lines += _class_lines(task, found.counts)
        return "\n".join(lines)

    def table(self) -> Iterator[pd.DataFrame]:
        """Read the file again: id, text, patient_id if any is known, and the unified labels."""
        for frame in self.reader:
            columns = {"id": frame["id"], "text": frame["text"]}
            if self.groups:
                columns["patient_id"] = frame["group"]
            for task, found in self.tasks.items():
                columns[task] = frame[task].map(found.spellings).astype("string")
            yield pd.DataFrame(columns)


def check_reports(reader: Reader) -> DataCheck:
    """One pass that keeps a few numbers for each report, and none of its text."""
    kept: dict[str, list[np.ndarray]] = defaultdict(lambda: [np.zeros(0, np.uint64)])
    tallies = {task: _Tally(task) for task in reader.tasks}
    for frame in reader:
        kept["id"].append(_fingerprints(frame["id"].tolist()))
        kept["text"].append(_fingerprints(frame["text"].tolist()))
        kept["group"].append(_fingerprints(frame["group"].dropna().unique().tolist()))
        for task, tally in tallies.items():
            tally.add(frame[task], frame["text"])
    ids, texts = np.concatenate(kept["id"]), np.concatenate(kept["text"])
    return DataCheck(
        reader,
        reader.log,
        groups=len(np.unique(np.concatenate(kept["group"]))),
        empty=_numbers(texts == 0),
        repeated_ids=_repeats(ids),
        repeated_texts=_repeats(texts),
        tasks={task: tally.result(texts) for task, tally in tallies.items()},
    )


class _Tally:
    """One task's labels as typed. Which of them are one class is known only at the end."""

    def __init__(self, task: str) -> None:
        self.task = task
        self.numbers: dict[str, int] = {}
        self.labels = [np.zeros(0, np.int32)]  # for each report, its label's number or -1
        self.revealing = [np.zeros(0, bool)]

    def add(self, labels: pd.Series, texts: pd.Series) -> None:
        positions, distinct = pd.factorize(labels)
        before = len(self.numbers)
        numbers = [self.numbers.setdefault(label, len(self.numbers)) for label in distinct]
        if len(self.numbers) > before:
            spellings(dict.fromkeys(self.numbers, 1), self.task)  # refuses free text at once
        self.labels.append(np.array([*numbers, -1], np.int32)[positions])
        cells = pa.table({"text": texts})["text"].combine_chunks()
        revealing = np.zeros(len(labels), bool)
        for position, label in enumerate(distinct):
            if len(label) >= _SHORTEST_MENTION:
                rows = np.flatnonzero(positions == position)
                pattern = mention(self.task, label)
                revealing[rows] = pc.match_substring_regex(
                    cells.take(rows), pattern, ignore_case=True
                )
        self.revealing.append(revealing)

    def result(self, texts: np.ndarray) -> TaskCheck:
        labels = np.concatenate(self.labels)
        typed = dict(zip(self.numbers, np.bincount(labels[labels >= 0]).tolist(), strict=True))
        chosen = spellings(typed, self.task)
        counts: Counter[str] = Counter()
        for label, count in typed.items():
            if (name := chosen[label]) is not None:
                counts[name] += count
        classes = pd.factorize(np.array([*chosen.values(), None], object))[0][labels]
        rows = np.flatnonzero((classes >= 0) & (texts != 0))
        variety = pd.Series(classes[rows]).groupby(texts[rows]).transform("nunique").to_numpy()
        revealing = _numbers(np.concatenate(self.revealing) & (classes >= 0))
        invalid = malformed(counts, self.task)
        no_code = _numbers(
            np.array([*(name in invalid for name in chosen.values()), False])[labels]
        )
        conflicting = rows[variety > 1] + 1
        return TaskCheck(chosen, dict(counts.most_common()), conflicting, revealing, no_code)


def _fingerprints(values: Iterable[str]) -> np.ndarray:
    """64 bits for each string, whatever its line ends; 0 for a blank."""
    plain = (value.strip().replace("\r\n", "\n").encode() for value in values)
    digests = (hashlib.sha256(data).digest()[:8] if data else bytes(8) for data in plain)
    return np.frombuffer(b"".join(digests), np.uint64)


def _repeats(fingerprints: np.ndarray) -> np.ndarray:
    return _numbers(pd.Series(fingerprints).duplicated().to_numpy() & (fingerprints != 0))


def _numbers(mask: np.ndarray) -> np.ndarray:
    return np.flatnonzero(mask) + 1


def _tally(title: str, numbers: np.ndarray) -> str:
    if not len(numbers):
        return f"{title}: 0"
    shown = ", ".join(map(str, numbers[:_SHOWN])) + (", ..." if len(numbers) > _SHOWN else "")
    return f"{title}: {len(numbers):,} (report{'s' * (len(numbers) > 1)} {shown})"


def _class_lines(task: str, counts: dict[str, int]) -> list[str]:
    """A column of mostly unique values may be names or notes, so those are counted, not shown."""
    single = sum(count == 1 for count in counts.values())
    if task in FIELDS or 2 * single <= sum(counts.values()):
        return [f"  {count:>9,}  {name}" for name, count in counts.items()]
    shared = [f"  {count:>9,}  {name}" for name, count in counts.items() if count > 1]
    return [*shared, f"  {single:>9,} classes of one report each"]
