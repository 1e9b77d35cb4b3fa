"""Labelled reports in the form that training reads: ragged tokens and class numbers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from demur.base.errors import InputError
from demur.base.names import find_name
from demur.corpus.labels import unify
from demur.corpus.requirements import task_name_problems, training_patients
from demur.corpus.synthetic import is_synthetic
from demur.text.corpus import CorpusBuilder, TokenisedCorpus
from demur.text.near_duplicates import number_copies
from demur.text.tokeniser import as_texts, tokenise

Classes = dict[str, list[str]]  # each task's classes, in the training data's spelling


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
        check_task_names(tasks)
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
        table = table.reset_index(drop=True)
        with_words = table[corpus.tokens.lengths > 0].reindex(table.index)
        labels, found = number_labels(with_words, classes)
        classes = {task: known or found[task] for task, known in classes.items()}
        labels[labels >= [len(known) for known in classes.values()]] = -1
        patients = training_patients(table["group"], number_copies(corpus), labels)
        return cls(corpus, classes, labels, patients)


def number_labels(table: pd.DataFrame, classes: Classes) -> tuple[np.ndarray, Classes]:
    """Class numbers, and the classes with any new ones added after them, commonest first."""
    numbers, extended = np.full((len(table), len(classes)), -1, np.int32), dict(classes)
    for column, (task, known) in enumerate(classes.items()):
        if name := find_name(task, table.columns):
            labels = unify(table[name], task, known)
            counts = labels[~labels.isin(known)].value_counts()
            extended[task] = [*known, *sorted(counts.index, key=lambda name: (-counts[name], name))]
            numbers[:, column] = pd.Index(extended[task], dtype=labels.dtype).get_indexer(labels)
    return numbers, extended


def check_task_names(tasks: Sequence[str]) -> None:
    if problems := task_name_problems(tasks):
        raise InputError(problems[0])
