"""Score a classifier on labelled reports, and audit its promise."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from demur.abstention.certificate import Certificate
from demur.abstention.decisions import Decisions, Reason
from demur.audit.independence import are_own_codes
from demur.audit.metrics import (
    LabelledDecisions,
    metrics,
    metrics_with_curve,
    screening_metrics,
    task_metrics,
)
from demur.audit.results import Breakdown, Evaluation
from demur.base.errors import InputError
from demur.base.records import to_plain
from demur.classifier.arguments import Labels, as_reports, in_batches
from demur.classifier.cases import CodedCases
from demur.classifier.classifier import Classifier
from demur.classifier.feed import Answered, Drift, named_drift, without_drift
from demur.classifier.model import Model
from demur.classifier.out_of_sample import ScoredBatch, out_of_sample
from demur.classifier.training_set import Classes, number_labels
from demur.corpus.column_names import CASE, ColumnNames
from demur.corpus.labels import quotable
from demur.corpus.splits import patients_of
from demur.corpus.synthetic import is_synthetic
from demur.text.near_duplicates import copy_digests
from demur.text.tokeniser import as_texts
from demur.text.variants import variant_digests

MOST_GROUPS, LEAST_PATIENTS = 200, 5  # in a breakdown, and in each of its groups
NOT_REPORTABLE, BLANK = "(not reportable)", "(blank)"


class DecidedBatch(NamedTuple):
    """What an evaluation keeps of a batch. It holds no text."""

    answered: Answered
    digests: np.ndarray
    cross_fitted: np.ndarray

    @classmethod
    def of(cls, batch: ScoredBatch) -> "DecidedBatch":
        inference, digests = batch.inference, batch.inference.tokenised.digests
        if not batch.cross_fitted:  # copies must not count as separate cases
            masked = variant_digests(as_texts(batch.reports["text"]), inference.tokenised)[:, 1]
            vocabulary = inference.model.predictor.network.vocabulary
            digests = copy_digests(inference.tokens, vocabulary, masked)
        reports = batch.reports.drop(columns="text", errors="ignore")
        answered = Answered(reports, inference.summary, inference.decisions)
        return cls(answered, digests, np.full(len(inference), batch.cross_fitted))


class LabelledReports(NamedTuple):
    table: pd.DataFrame
    classes: Classes  # the model's, and after them those that only the labels have
    decided: LabelledDecisions
    drift: list[Drift]
    cases: LabelledDecisions | None  # where a column names them


def evaluate(
    classifier: Classifier,
    texts: Iterable[str],
    labels: Labels,
    groups: Sequence | None = None,
    cases: Sequence | None = None,
) -> dict[str, Any]:
    """What `demur evaluate` writes to its JSON file, for texts in memory."""
    model, reports = classifier.model, as_reports(texts, labels, groups, cases)
    decided = list(map(DecidedBatch.of, out_of_sample(model, in_batches(reports))))
    return to_plain(evaluate_batches(model, decided, len(reports)))


def labelled_decisions(
    model: Model, batches: Sequence[DecidedBatch], machine_labels: bool = False
) -> LabelledReports:
    """The decisions that `predict` would give, beside the labels."""
    parts, *arrays = zip(*batches, strict=True)
    answered, check = without_drift(model, Answered.join(parts))
    (table, summary, decisions), (digests, cross_fitted) = answered, map(np.concatenate, arrays)
    labels, spelt = number_labels(table, model.class_names)
    if (labels < 0).all():
        raise InputError(
            f"No report has a label for any of the tasks {', '.join(model.class_names)}."
        )
    certificate, new, copied = model.require_certificate(), ~cross_fitted, machine_labels
    if model.settings.mode == "held_out":  # otherwise the confidence is not calibrated
        copied |= are_own_codes(certificate, summary.guesses[new], decisions[new], labels[new])
    screen, wrong = certificate.policy.screen, list(map(len, spelt.values()))
    patients = patients_of(table["group"], digests)

    def labelled(guesses: np.ndarray, own: Decisions, rows: np.ndarray) -> LabelledDecisions:
        """`rows` is (units, tasks): the report that has each label."""
        known = np.take_along_axis(labels, rows, 0)
        known = screen.relabel(known, own.reasons == Reason.CODED, wrong) if screen else known
        answers = own.reasons, own.confidence, known, own.auto, own.dismissed
        return LabelledDecisions(
            guesses, *answers, patients[rows[:, 0]], new[rows].all(1), np.full(len(rows), copied)
        )

    cases, every = None, np.indices(labels.shape)[0]
    if CASE in table and CASE not in model.class_names:
        coded = CodedCases.of(model, answered, ColumnNames.window, check)
        rows = np.flatnonzero(~decisions.dismissed)[coded.deciding]
        cases = labelled(coded.summary.guesses, coded.decisions, rows)
    classes = {task: own + [NOT_REPORTABLE] * bool(screen) for task, own in spelt.items()}
    decided = labelled(summary.guesses, decisions, every)
    return LabelledReports(table, classes, decided, named_drift(model, check), cases)


def evaluate_batches(
    model: Model,
    batches: Sequence[DecidedBatch],
    reports_read: int,
    by: Sequence[str] = (),
    machine_labels: bool = False,
) -> Evaluation:
    """`by` names the columns to break the figures down by."""
    table, spelt, decided, drift, cases = labelled_decisions(model, batches, machine_labels)
    names = {
        task: quotable(task, own, [*model.class_names[task], NOT_REPORTABLE])
        for task, own in spelt.items()
    }
    certificate, labels = model.require_certificate(), decided.labels
    promises = certificate.promises
    alphas = {task: result.threshold for task, result in certificate.results.items()}
    tasks = {
        task: task_metrics(decided, index, names[task], promises[task], alphas.get(task))
        for index, task in enumerate(names)
        if (labels[:, index] >= 0).any()
    }
    screen, screening = certificate.policy.screen, None
    if screen and certificate.screening and (labels[:, screen.task] >= 0).any():
        screening = screening_metrics(decided, screen, certificate.screening.promise)
    return Evaluation(
        model_id=model.id,
        synthetic=model.synthetic or is_synthetic(table),
        reports=len(decided),
        cross_fitted=int((~decided.new).sum()),
        unchecked=[task for task in names if task not in tasks],
        tasks=tasks,
        overall=metrics_with_curve(
            decided.overall(certificate.policy.required), certificate.auto_promise
        ),
        by={column: _breakdown(decided, table[column], certificate) for column in by},
        left_out=reports_read - len(decided),
        drift=drift,
        screening=screening,
        cases=None if cases is None else _figures(cases, certificate),
    )


def _breakdown(
    decided: LabelledDecisions, column: pd.Series, certificate: Certificate
) -> dict[str, Breakdown]:
    groups = pooled_groups(column, decided.patients)
    return {value: _figures(decided[rows], certificate) for value, rows in groups}


def _figures(decided: LabelledDecisions, certificate: Certificate) -> Breakdown:
    promises, whole = certificate.promises, decided.overall(certificate.policy.required)
    answers = {task: decided.of_task(index) for index, task in enumerate(promises)}
    tasks = {task: metrics(each, promises[task]) for task, each in answers.items() if len(each)}
    return Breakdown(tasks, metrics(whole, certificate.auto_promise))


def pooled_groups(
    column: pd.Series, patients: np.ndarray, most: int | None = MOST_GROUPS
) -> list[tuple[str, np.ndarray]]:
    """Each value's rows, in order of the values."""
    values = column.fillna(BLANK).astype(str)
    # A value that few patients share may identify them, and these figures go into MLflow.
    few = pd.Series(patients).groupby(values).transform("nunique") < LEAST_PATIENTS
    values = values.mask(few, "(small groups)")
    if most and values.nunique() > most:
        raise InputError(f"A breakdown by '{column.name}' would have more than {most} groups.")
    return sorted(values.groupby(values).indices.items())
