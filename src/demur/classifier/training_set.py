"""Labelled reports in the form that training reads: ragged tokens and class numbers."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from demur.base.errors import InputError
from demur.corpus.splits import patients_of
from demur.corpus.synthetic import is_synthetic
from demur.oncology.codes import unify
from demur.text.tokeniser import as_texts
from demur.text.tokens import Tokens, Vocabulary, read_corpus

Classes = dict[str, list[str]]  # each task's classes, in the training data's spelling
Labels: TypeAlias = pd.DataFrame | Mapping[str, Sequence] | Sequence
BATCH = 4096
_RESERVED = (
    "id",
    "text",
    "group",
    "auto",
    "model_id",
    "overall",
    "synthetic",
    "words",
    "scores",
    "explained_class",
)
_SUFFIXES = ("_guess", "_confidence", "_alternatives", "_reason")


@dataclass(frozen=True)
class TrainingSet:
    tokens: Tokens
    words: Vocabulary  # every word seen
    digests: np.ndarray
    classes: Classes
    labels: np.ndarray  # (reports, tasks); -1 is missing
    patients: np.ndarray  # -1 for a report that teaches nothing: no words, or no label
    synthetic: bool

    @property
    def rows(self) -> np.ndarray:
        return np.flatnonzero(self.patients >= 0)

    @property
    def sizes(self) -> list[int]:
        return [len(classes) for classes in self.classes.values()]

    @classmethod
    def gather(
        cls,
        batches: Iterable[pd.DataFrame],
        tasks: Sequence[str],
        max_tokens: int | None,
        classes: Classes | None = None,
    ) -> "TrainingSet":
        """Read frames of `text`, `group` and the tasks, keeping no text."""
        _check_names(tasks)
        kept, synthetic = [], []

        def texts() -> Iterator[pa.LargeStringArray]:
            for batch in batches:
                labels = batch.reindex(columns=["group", *tasks])
                for task in tasks:  # refuse a column of free text now, not after reading it all
                    unify(labels[task], task)
                kept.append(labels)
                synthetic.append(is_synthetic(batch))
                yield as_texts(batch["text"])

        tokens, words, digests = read_corpus(texts(), max_tokens)
        if not len(tokens):
            raise InputError("There are no reports to learn from.")
        table = pd.concat(kept, ignore_index=True)
        table.loc[tokens.lengths == 0, list(tasks)] = None
        labels, found = number_labels(table, classes or {task: [] for task in tasks})
        if classes:
            labels[labels >= [len(known) for known in classes.values()]] = -1
        useful, patients = (labels >= 0).any(1), np.full(len(labels), -1)
        patients[useful] = patients_of(table["group"][useful], digests[useful])
        return cls(tokens, words, digests, classes or found, labels, patients, any(synthetic))


def number_labels(table: pd.DataFrame, classes: Classes) -> tuple[np.ndarray, Classes]:
    """Class numbers, and the classes with any new ones added after them, commonest first."""
    numbers, extended = np.full((len(table), len(classes)), -1, np.int32), dict(classes)
    for column, (task, known) in enumerate(classes.items()):
        if task in table:
            labels = unify(table[task], task, known)
            counts = labels[~labels.isin(known)].value_counts()
            extended[task] = [*known, *sorted(counts.index, key=lambda name: (-counts[name], name))]
            numbers[:, column] = pd.Index(extended[task], dtype=labels.dtype).get_indexer(labels)
    return numbers, extended


def as_reports(
    texts: Iterable[str], labels: Labels, groups: Sequence | None = None
) -> pd.DataFrame:
    """Python's arguments as the frame that a reader gives. Rows match by position, not by index."""
    columns: dict[str, Any]
    if isinstance(labels, pd.DataFrame | Mapping):
        columns = {str(task): labels[task] for task in labels}
    else:
        columns = {str(getattr(labels, "name", None) or "label"): labels}
    _check_names(list(columns))
    reports = pd.DataFrame({"text": as_texts(texts).to_pandas(), "group": None})
    for name, values in (columns | ({} if groups is None else {"group": groups})).items():
        values = list(values)
        if len(values) != len(reports):
            raise InputError(
                f"There are {len(reports):,} texts, but '{name}' has {len(values):,} values."
            )
        reports[name] = pd.Series(values, dtype=object)
    return reports


def in_batches(reports: pd.DataFrame) -> list[pd.DataFrame]:
    return [reports.iloc[start : start + BATCH] for start in range(0, len(reports), BATCH)]


def _check_names(tasks: Sequence[str]) -> None:
    if not tasks:
        raise InputError("There is no task to learn: give at least one column of labels.")
    taken = {*_RESERVED, *(task + suffix for task in tasks for suffix in _SUFFIXES)}
    if clash := taken.intersection(tasks):
        raise InputError(f"A task can't be called '{min(clash)}', which the outputs use.")
