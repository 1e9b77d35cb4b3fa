"""What a file holds, and what in it would mislead or stop training. Reports go by number."""

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from demur.base.threads import thread_count
from demur.corpus.column_names import CASE
from demur.corpus.labels import spellings
from demur.corpus.read_log import ReadLog
from demur.corpus.reader import Reader
from demur.corpus.requirements import (
    NO_TEXTS,
    task_name_problems,
    training_patients,
    training_problems,
)
from demur.corpus.splits import number_groups
from demur.oncology.code_column import malformed
from demur.oncology.codes import mention
from demur.text.tokeniser import as_texts, tokenise

_LONGEST_PATTERN = 20_000
_SHORTEST_MENTION = 3  # any text has a "2" in it


@dataclass(frozen=True)
class TaskCheck:
    spellings: dict[str, str | None]  # each label as typed, and its class
    counts: dict[str, int]  # commonest first
    classes: np.ndarray  # a number for each report's class; -1 is missing
    conflicting: np.ndarray  # numbers of the reports whose text also appears in another class
    revealing: np.ndarray  # numbers of the reports whose text contains their label
    malformed: np.ndarray  # of those whose label is not a code, where most labels are

    def merged(self) -> dict[str, list[str]]:
        """For each class, the other spellings that were read as it."""
        others: dict[str, list[str]] = {}
        for label, name in self.spellings.items():
            if name not in (None, label):
                others.setdefault(name, []).append(label)
        return others


@dataclass(frozen=True)
class DataCheck:
    """The arrays hold the numbers of reports, from 1 in the order read."""

    reader: Reader
    log: ReadLog
    groups: int
    empty: np.ndarray
    repeated_ids: np.ndarray
    repeated_texts: np.ndarray  # with the same words, as training compares them
    tasks: dict[str, TaskCheck]
    training_problems: list[str]  # each of which would stop `demur train`

    def table(self) -> Iterator[pd.DataFrame]:
        """Read the file again: id, text, patient_id and case if known, and the unified labels."""
        for frame in self.reader if self.log.read else [self.reader.read()]:  # a header at least
            columns = {"id": frame["id"], "text": frame["text"]}
            if self.groups:
                columns["patient_id"] = frame["group"]
            if self.reader.has_cases:
                columns[CASE] = frame[CASE]
            for task, found in self.tasks.items():
                columns[task] = frame[task].map(found.spellings).astype("string")
            yield pd.DataFrame(columns)


def check_reports(reader: Reader) -> DataCheck:
    """One pass, which keeps none of the text."""
    digests, lengths, ids = ([np.zeros(0, np.int64)] for _ in range(3))
    groups, tallies = [pd.Series(dtype="str")], {task: _Tally(task) for task in reader.candidates}
    with ThreadPoolExecutor(thread_count()) as pool:  # Arrow searches the texts without the GIL
        for frame in reader:
            texts = as_texts(frame["text"])
            searches = [
                pool.submit(tally.add, frame[task], texts) for task, tally in tallies.items()
            ]
            tokenised = tokenise(texts)
            digests.append(tokenised.digests)
            lengths.append(np.diff(tokenised.offsets))
            ids.append(np.array(list(map(hash, frame["id"].tolist())), np.int64))  # 0 if blank
            groups.append(frame["group"])
            for search in searches:
                search.result()
    has_words, group = np.concatenate(lengths) > 0, pd.concat(groups, ignore_index=True)
    digest = np.concatenate(digests) * has_words
    tasks = {task: tallies[task].result(digest) for task in reader.tasks}
    return DataCheck(
        reader,
        reader.log,
        groups=int(number_groups(group).max(initial=-1) + 1),
        empty=_numbers(~has_words),
        repeated_ids=_repeats(np.concatenate(ids)),
        repeated_texts=_repeats(digest),
        tasks=tasks,
        training_problems=_training_problems(reader, tasks, group, digest),
    )


def _training_problems(
    reader: Reader, tasks: dict[str, TaskCheck], groups: pd.Series, digests: np.ndarray
) -> list[str]:
    problems = ["It stops at the first row that is refused."] * bool(reader.log.refused)
    problems += [*filter(None, [reader.join_problem()]), *task_name_problems(list(tasks))]
    if not digests.any():
        problems.append(NO_TEXTS if len(digests) else "It holds no reports.")
    elif tasks:
        labels = np.stack([np.where(digests, task.classes, -1) for task in tasks.values()], axis=1)
        counts = {
            task: len(set(own) - {-1}) for task, own in zip(tasks, labels.T.tolist(), strict=True)
        }
        problems += training_problems(counts, training_patients(groups, digests, labels))
    return problems


class _Tally:
    """One task's labels as typed. Which of them are one class is known only at the end."""

    def __init__(self, task: str) -> None:
        self.task = task
        self.numbers: dict[str, int] = {}
        self.labels = [np.zeros(0, np.int32)]  # for each report, its label's number or -1
        self.revealing = [np.zeros(0, bool)]

    def add(self, labels: pd.Series, texts: pa.Array) -> None:
        positions, distinct = pd.factorize(labels)
        before = len(self.numbers)
        numbers = [self.numbers.setdefault(label, len(self.numbers)) for label in distinct]
        if len(self.numbers) > before:
            spellings(dict.fromkeys(self.numbers, 1), self.task)  # refuses free text at once
        self.labels.append(np.array([*numbers, -1], np.int32)[positions])
        patterns = {
            position: mention(self.task, label)
            for position, label in enumerate(distinct)
            if len(label) >= _SHORTEST_MENTION
        }
        # Few texts have any label, and one search finds those, if its pattern is not too large.
        union = "|".join(set(patterns.values()))
        any_label = _mentions(texts, union) if 0 < len(union) < _LONGEST_PATTERN else True
        revealing, found = np.zeros(len(labels), bool), np.where(any_label, positions, -1)
        for position in patterns.keys() & set(found.tolist()):
            rows = np.flatnonzero(found == position)
            revealing[rows] = _mentions(texts.take(rows), patterns[position])
        self.revealing.append(revealing)

    def result(self, texts: np.ndarray) -> TaskCheck:
        """`texts` holds each text's digest, or 0 if it has no words."""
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
        return TaskCheck(
            chosen, dict(counts.most_common()), classes, conflicting, revealing, no_code
        )


def _mentions(texts: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(texts, pattern, ignore_case=True).to_numpy(zero_copy_only=False)


def _repeats(hashes: np.ndarray) -> np.ndarray:
    return _numbers(pd.Series(hashes).duplicated().to_numpy() & (hashes != 0))


def _numbers(mask: np.ndarray) -> np.ndarray:
    return np.flatnonzero(mask) + 1
