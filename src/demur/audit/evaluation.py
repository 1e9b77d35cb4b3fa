"""Score a classifier on labelled reports, and audit its promise."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from demur.abstention.policy import Decisions
from demur.abstention.summary import ScoreSummary
from demur.abstention.tuning import promises_for
from demur.audit.metrics import Results, class_details, headline, risk_coverage
from demur.base.errors import InputError
from demur.classifier.classifier import Classifier
from demur.classifier.out_of_sample import ScoredBatch, Unseen
from demur.classifier.training_set import Labels, as_reports, in_batches, number_labels
from demur.corpus.splits import patients_of
from demur.corpus.synthetic import is_synthetic

MOST_GROUPS, LEAST_PATIENTS = 200, 5  # in a breakdown, and in each of its groups


def evaluate(
    classifier: Classifier, texts: Iterable[str], labels: Labels, groups: Sequence | None = None
) -> dict[str, Any]:
    """The figures of `demur evaluate`, for texts in memory."""
    return evaluate_sittings(Unseen(classifier, in_batches(as_reports(texts, labels, groups))))


def evaluate_sittings(unseen: Unseen, by: Sequence[str] = ()) -> dict[str, Any]:
    scorecard = Scorecard(unseen.classifier)
    for batch in unseen:
        scorecard.add(batch)
    return scorecard.figures(by) | {"left_out": unseen.left_out}


class Scorecard:
    """Gathers decisions, without the text, and turns them into figures."""

    def __init__(self, classifier: Classifier) -> None:
        self.classifier = classifier
        self.tables: list[pd.DataFrame] = []
        self.parts: list[tuple[ScoreSummary, Decisions, np.ndarray, np.ndarray]] = []

    def add(self, batch: ScoredBatch) -> None:
        reports, reading, cross_fitted = batch
        fresh = np.full(len(reports), not cross_fitted)
        self.tables.append(reports.drop(columns="text"))
        self.parts.append((reading.evidence, reading.decisions, reading.digests, fresh))

    def figures(self, by: Sequence[str] = ()) -> dict[str, Any]:
        model, table = self.classifier.model, pd.concat(self.tables, ignore_index=True)
        evidence, decisions, digests, fresh = zip(*self.parts, strict=True)
        labels, names = number_labels(table, model.classes)
        if (labels < 0).all():
            raise InputError(
                f"No report has a label for any of the tasks {', '.join(model.classes)}."
            )
        decided = Decisions.join(decisions)
        results = Results(
            np.concatenate([each.guesses for each in evidence]),
            decided.reasons,
            decided.confidence,
            labels,
            decided.auto,
            patients_of(table["group"], np.concatenate(digests)),
            np.concatenate(fresh),
        )
        promises = promises_for(self.classifier.accuracy, self.classifier.tasks)
        figures = summarise(results, names, promises, details=True)
        for task, found in figures["tasks"].items():
            found["alpha"] = model.outcomes[task].threshold if model.outcomes else None
        return {
            "model_id": model.id,
            "synthetic": model.synthetic or is_synthetic(table),
            "reports": len(results),
            "cross_fitted": int((~results.fresh).sum()),
            "unchecked": [task for task in names if task not in figures["tasks"]],
            **figures,
            "by": {
                column: {
                    value: summarise(results[rows], names, promises)
                    for value, rows in _groups(table[column], results.patients)
                }
                for column in by
            },
        }


def summarise(
    results: Results, names: dict[str, list[str]], promises: Sequence[float], details: bool = False
) -> dict[str, Any]:
    tasks, whole = {}, results.overall()
    for index, (task, promise) in enumerate(zip(names, promises, strict=True)):
        if len(answers := results.of_task(index)):
            tasks[task] = headline(answers, promise)
            if details:
                tasks[task] |= class_details(results, index, names[task])
                tasks[task]["risk_coverage"] = risk_coverage(answers)
    overall = headline(whole, min(promises))
    return {
        "tasks": tasks,
        "overall": overall | ({"risk_coverage": risk_coverage(whole)} if details else {}),
    }


def _groups(column: pd.Series, patients: np.ndarray) -> list[tuple[str, np.ndarray]]:
    values = column.fillna("(blank)").astype(str)
    # A value that few patients share may identify them, and these figures go into MLflow.
    few = pd.Series(patients).groupby(values).transform("nunique") < LEAST_PATIENTS
    values = values.mask(few, "(small groups)")
    if values.nunique() > MOST_GROUPS:
        raise InputError(
            f"A breakdown by '{column.name}' would have more than {MOST_GROUPS} groups."
        )
    return sorted(values.groupby(values).indices.items())
