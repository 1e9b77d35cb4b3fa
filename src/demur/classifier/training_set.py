"""Labelled reports in the form that training reads: ragged tokens and class numbers."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from demur.base.errors import InputError
from demur.corpus.labels import unify
from demur.corpus.splits import patients_of
from demur.corpus.synthetic import is_synthetic
from demur.text.corpus import CorpusBuilder, TokenisedCorpus
from demur.text.tokeniser import as_texts, tokenise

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
    corpus: TokenisedCorpus
    classes: Classes
    labels: np.ndarray  # (reports, tasks); -1 is missing
    patients: np.ndarray  # -1 for a report that is not used: it has no words, or no label
    synthetic: bool = False

    @property
    def rows(self) -> np.ndarray:
        return np.flatnonzero(self.patients >= 0)

    @property
    def class_counts(self) -> list[int]:
        return [len(classes) for classes in self.classes.values()]

    @classmethod
    def read(
        cls, batches: Iterable[pd.DataFrame], tasks: Sequence[str], max_tokens: int | None
    ) -> "TrainingSet":
        """From frames of `text`, `group` and the tasks. It keeps no text."""
        _check_names(tasks)
        builder, tables, synthetic = CorpusBuilder(), [], False
        for batch in batches:
            tables.append(batch.reindex(columns=["group", *tasks]))
            for task in tasks:  # refuse a column of free text now, not after reading it all
                unify(tables[-1][task], task)
            synthetic |= is_synthetic(batch)
            texts = as_texts(batch["text"])
            builder.add(texts, tokenise(texts, max_tokens, with_spans=True))
        if not sum(map(len, tables)):
            raise InputError("There are no reports to learn from.")
        made = cls.of(builder.build(), pd.concat(tables), {task: [] for task in tasks})
        return replace(made, synthetic=synthetic)

    @classmethod
    def of(cls, corpus: TokenisedCorpus, table: pd.DataFrame, classes: Classes) -> "TrainingSet":
        """A task whose `classes` are given keeps them, and any other label counts as missing."""
        table = table.reindex(columns=["group", *classes]).reset_index(drop=True)
        table.loc[corpus.tokens.lengths == 0, list(classes)] = None
        labels, found = number_labels(table, classes)
        classes = {task: known or found[task] for task, known in classes.items()}
        labels[labels >= [len(known) for known in classes.values()]] = -1
        used, patients = (labels >= 0).any(1), np.full(len(labels), -1)
        patients[used] = patients_of(table["group"][used], corpus.digests[used])
        return cls(corpus, classes, labels, patients)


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
