"""Score a classifier on labelled reports, and audit its promise."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from demur.abstention.decisions import Decisions
from demur.audit.independence import are_own_codes
from demur.audit.metrics import LabelledDecisions, metrics, metrics_with_curve, task_metrics
from demur.audit.results import Breakdown, Evaluation
from demur.base.errors import InputError
from demur.base.records import to_plain
from demur.classifier.arguments import Labels, as_reports, in_batches
from demur.classifier.classifier import Classifier
from demur.classifier.feed import Drift, laboratories_of, without_drift
from demur.classifier.model import Model
from demur.classifier.out_of_sample import ScoredBatch, out_of_sample
from demur.classifier.training_set import Classes, number_labels
from demur.corpus.labels import quotable
from demur.corpus.splits import patients_of
from demur.corpus.synthetic import is_synthetic
from demur.text.near_duplicates import copy_digests
from demur.text.tokeniser import as_texts
from demur.text.variants import variant_digests

MOST_GROUPS, LEAST_PATIENTS = 200, 5  # in a breakdown, and in each of its groups


class DecidedBatch(NamedTuple):
    """What an evaluation keeps of a batch. It holds no text."""

    reports: pd.DataFrame
    guesses: np.ndarray
    decisions: Decisions
    digests: np.ndarray
    cross_fitted: np.ndarray

    @classmethod
    def of(cls, batch: ScoredBatch) -> "DecidedBatch":
        inference, digests = batch.inference, batch.inference.tokenised.digests
        if not batch.cross_fitted:  # copies must not count as separate cases
            masked = variant_digests(as_texts(batch.reports["text"]), inference.tokenised)[:, 1]
            vocabulary = inference.model.predictor.network.vocabulary
            digests = copy_digests(inference.tokens, vocabulary, masked)
        return cls(
            batch.reports.drop(columns="text", errors="ignore"),
            inference.summary.guesses,
            inference.decisions,
            digests,
            np.full(len(inference), batch.cross_fitted),
        )


class LabelledReports(NamedTuple):
    table: pd.DataFrame
    classes: Classes  # the model's, and after them those that only the labels have
    decided: LabelledDecisions
    drift: list[Drift]


def evaluate(
    classifier: Classifier, texts: Iterable[str], labels: Labels, groups: Sequence | None = None
) -> dict[str, Any]:
    """What `demur evaluate` writes to its JSON file, for texts in memory."""
    model, reports = classifier.model, as_reports(texts, labels, groups)
    decided = list(map(DecidedBatch.of, out_of_sample(model, in_batches(reports))))
    return to_plain(evaluate_batches(model, decided, len(reports)))


def labelled_decisions(
    model: Model, batches: Sequence[DecidedBatch], machine_labels: bool = False
) -> LabelledReports:
    """The decisions that `predict` would give, beside the labels."""
    tables, guessed, decisions, *arrays = zip(*batches, strict=True)
    table, joined = pd.concat(tables, ignore_index=True), Decisions.join(decisions)
    guesses, digests, cross_fitted = map(np.concatenate, (guessed, *arrays))
    labels, spelt = number_labels(table, model.class_names)
    if (labels < 0).all():
        raise InputError(
            f"No report has a label for any of the tasks {', '.join(model.class_names)}."
        )
    joined, drift = without_drift(model, guesses, joined, laboratories_of(table))
    copied = machine_labels
    if model.settings.mode == "held_out":  # otherwise the confidence is not calibrated
        new = ~cross_fitted
        copied |= are_own_codes(model.require_certificate(), guesses[new], joined[new], labels[new])
    decided = LabelledDecisions(
        guesses,
        joined.reasons,
        joined.confidence,
        labels,
        joined.auto,
        patients_of(table["group"], digests),
        ~cross_fitted,
        np.full(len(labels), copied),
    )
    return LabelledReports(table, spelt, decided, drift)


def evaluate_batches(
    model: Model,
    batches: Sequence[DecidedBatch],
    reports_read: int,
    by: Sequence[str] = (),
    machine_labels: bool = False,
) -> Evaluation:
    """`by` names the columns to break the figures down by."""
    table, spelt, decided, drift = labelled_decisions(model, batches, machine_labels)
    names = {task: quotable(task, own, model.class_names[task]) for task, own in spelt.items()}
    certificate, labels = model.require_certificate(), decided.labels
    promises = certificate.promises
    alphas = {task: result.threshold for task, result in certificate.results.items()}
    tasks = {
        task: task_metrics(decided, index, names[task], promises[task], alphas.get(task))
        for index, task in enumerate(names)
        if (labels[:, index] >= 0).any()
    }
    return Evaluation(
        model_id=model.id,
        synthetic=model.synthetic or is_synthetic(table),
        reports=len(decided),
        cross_fitted=int((~decided.new).sum()),
        unchecked=[task for task in names if task not in tasks],
        tasks=tasks,
        overall=metrics_with_curve(decided.overall(), min(promises.values())),
        by={column: _breakdown(decided, table[column], promises) for column in by},
        left_out=reports_read - len(decided),
        drift=drift,
    )


def _breakdown(
    decided: LabelledDecisions, column: pd.Series, promises: Mapping[str, float]
) -> dict[str, Breakdown]:
    def figures(own: LabelledDecisions) -> Breakdown:
        answers = {task: own.of_task(index) for index, task in enumerate(promises)}
        tasks = {task: metrics(each, promises[task]) for task, each in answers.items() if len(each)}
        return Breakdown(tasks, metrics(own.overall(), min(promises.values())))

    return {
        value: figures(decided[rows]) for value, rows in pooled_groups(column, decided.patients)
    }


def pooled_groups(
    column: pd.Series, patients: np.ndarray, most: int | None = MOST_GROUPS
) -> list[tuple[str, np.ndarray]]:
    """Each value's rows, in order of the values."""
    values = column.fillna("(blank)").astype(str)
    # A value that few patients share may identify them, and these figures go into MLflow.
    few = pd.Series(patients).groupby(values).transform("nunique") < LEAST_PATIENTS
    values = values.mask(few, "(small groups)")
    if most and values.nunique() > most:
        raise InputError(f"A breakdown by '{column.name}' would have more than {most} groups.")
    return sorted(values.groupby(values).indices.items())
