"""Labelled reports in the form that training reads: ragged tokens and class numbers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from demur.base.errors import InputError
from demur.base.names import find_name
from demur.classifier.holds import TextScreener, text_holds
from demur.corpus.cases import join_by_case, number_cases, singletons_for_missing
from demur.corpus.column_names import CASE, TEACH_ONLY
from demur.corpus.labels import unify
from demur.corpus.requirements import NO_TEXTS, task_name_problems, training_patients
from demur.corpus.splits import number_groups, teach_only
from demur.corpus.synthetic import is_synthetic
from demur.models.encoder import Encoder
from demur.oncology.code_column import dismissal_class, has_registry_fields
from demur.text.corpus import CorpusBuilder, TokenisedCorpus
from demur.text.near_duplicates import number_copies
from demur.text.tokeniser import as_texts, tokenise

Classes = dict[str, list[str]]  # each task's classes, in the training data's spelling
HOLD = "(hold)"  # a column, beside the labels, for the reason for which each text is held


@dataclass(frozen=True)
class TrainingSet:
    corpus: TokenisedCorpus
    classes: Classes
    labels: np.ndarray  # (reports, tasks); -1 is missing
    patients: np.ndarray  # -1 for a report that is not used: it has no words, or no label
    cases: np.ndarray
    text_holds: np.ndarray
    teach_only: np.ndarray  # no random sample, so never held out
    synthetic: bool = False
    embeddings: Tensor | None = None  # by the encoder, if there is one. They are never stored

    @property
    def rows(self) -> np.ndarray:
        return np.flatnonzero(self.patients >= 0)

    @property
    def class_counts(self) -> list[int]:
        return [len(classes) for classes in self.classes.values()]

    @classmethod
    def read(
        cls,
        batches: Iterable[pd.DataFrame],
        tasks: Sequence[str],
        max_tokens: int | None,
        screener: TextScreener | None = None,
        encoder: Encoder | None = None,
    ) -> "TrainingSet":
        """From frames of `text`, `group` and the tasks. It keeps no text."""
        check_task_names(tasks)
        builder, tables, embedded, synthetic = CorpusBuilder(), [], list[Tensor](), False
        for batch in batches:
            texts = as_texts(batch["text"])
            tokenised = tokenise(texts, max_tokens, with_spans=True)
            held = text_holds(screener, texts, tokenised, max_tokens)
            columns = dict.fromkeys(
                ["group", *batch.columns.intersection([CASE, TEACH_ONLY]), *tasks]
            )
            tables.append(batch.reindex(columns=list(columns)).assign(**{HOLD: held}))
            for task in tasks:  # refuse a column of free text now, not after reading it all
                unify(tables[-1][task], task)
            synthetic |= is_synthetic(batch)
            builder.add(texts, tokenised)
            embedded += [encoder.embed(texts.to_pylist())] if encoder else []
        if not sum(map(len, tables)):
            raise InputError("There are no reports to learn from.")
        if not (corpus := builder.build()).tokens.lengths.any():
            raise InputError(NO_TEXTS)
        made = cls.of(corpus, pd.concat(tables), {task: [] for task in tasks})
        return replace(
            made, synthetic=synthetic, embeddings=torch.cat(embedded) if encoder else None
        )

    @classmethod
    def of(cls, corpus: TokenisedCorpus, table: pd.DataFrame, classes: Classes) -> "TrainingSet":
        """A task whose `classes` are given keeps them, and any other label counts as missing."""
        table = table.reset_index(drop=True)
        with_words = table[corpus.tokens.lengths > 0].reindex(table.index)
        labels, found = number_labels(with_words, classes)
        classes = {task: known or found[task] for task, known in classes.items()}
        labels[labels >= [len(known) for known in classes.values()]] = -1
        patients = training_patients(table["group"], number_copies(corpus), labels)
        patients, cases = cases_of(table, classes, labels, patients)
        return cls(
            corpus, classes, labels, patients, cases, table[HOLD].to_numpy(), teach_only(table)
        )


def cases_of(
    table: pd.DataFrame, classes: Classes, labels: np.ndarray, patients: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The patients, joined where a case links them, and each report's case.

    Where no column names the cases, a patient's reports with the same registry fields are one.
    """
    cases, used = np.full(len(table), -1), patients >= 0
    if CASE in table and CASE not in classes:
        cases, patients = number_cases(table[CASE], table["group"]), patients.copy()
        patients[used] = join_by_case(patients[used], cases[used])
    elif has_registry_fields(classes):
        keys = pd.DataFrame(np.c_[patients, number_groups(table["group"]), labels])
        cases = np.where(keys[1] >= 0, keys.groupby(list(keys), sort=False).ngroup(), -1)
    if dismissal := dismissal_class(classes):  # a report that is not reportable is of no tumour
        cases = np.where(labels[:, dismissal[0]] == dismissal[1], -1, cases)
    return patients, singletons_for_missing(cases)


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
