"""Accuracy, coverage and the verdict on the promise, from decisions and labels."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from demur.abstention import bound
from demur.abstention.decisions import Reason, wholly_right
from demur.abstention.screen import Screen
from demur.audit.results import (
    ClassMetrics,
    ConfusionCell,
    CurvePoint,
    Metrics,
    MetricsWithCurve,
    ScreeningMetrics,
    TaskMetrics,
    Verdict,
)
from demur.base.records import to_plain
from demur.base.rows import Rows

CURVE_POINTS = 50


@dataclass(frozen=True)
class Answers(Rows):
    """One task's answers, or the whole report's, on the reports that have a label."""

    guess_right: np.ndarray  # the baseline, which never abstains
    coded: np.ndarray
    right: np.ndarray  # meaningful where coded
    confidence: np.ndarray
    patients: np.ndarray
    new: np.ndarray  # not among the training reports, so a verdict may count them
    copied: np.ndarray  # the label may be the model's own code


@dataclass(frozen=True)
class LabelledDecisions(Rows):
    guesses: np.ndarray  # (reports, tasks)
    reasons: np.ndarray
    confidence: np.ndarray
    labels: np.ndarray  # -1 is missing; a class that the model lacks has a number past its last
    auto: np.ndarray  # (reports,)
    dismissed: np.ndarray
    patients: np.ndarray
    new: np.ndarray
    copied: np.ndarray

    def of_task(self, task: int) -> Answers:
        right, coded = self.guesses[:, task] == self.labels[:, task], self.reasons[:, task] == 0
        confidence = self.confidence[:, task]
        answers = Answers(right, coded, right, confidence, self.patients, self.new, self.copied)
        return answers[self.labels[:, task] >= 0]

    def overall(self, required: list[int] | slice = slice(None)) -> Answers:
        guesses, labels = self.guesses[:, required], self.labels[:, required]
        missing = labels < 0
        answers = Answers(
            (missing | (guesses == labels)).all(1),
            self.auto,
            wholly_right(self.reasons[:, required], guesses, labels),
            np.where(missing, 1, self.confidence[:, required]).prod(1),
            self.patients,
            self.new,
            self.copied,
        )
        return answers[np.flatnonzero(~missing.all(1) & ~self.dismissed)]


def metrics(answers: Answers, promise: float) -> Metrics:
    coded = answers[answers.coded]
    return Metrics(
        labelled=len(answers),
        coded=len(coded),
        baseline_accuracy=_share(answers.guess_right),
        accuracy=_share(coded.right),
        accuracy_interval=_interval(coded.right, coded.patients),
        coverage=_share(answers.coded),
        coverage_interval=_interval(answers.coded, answers.patients),
        abstention=_share(~answers.coded),
        promise=promise,
        verdict=_verdict(answers, promise),
    )


def metrics_with_curve(answers: Answers, promise: float) -> MetricsWithCurve:
    """The curve is the accuracy of the most confident guesses, as more of them are taken."""
    right = answers.guess_right[np.argsort(-answers.confidence, kind="stable")].cumsum().tolist()
    counts = np.unique(np.linspace(0, len(right), CURVE_POINTS + 1).astype(int))[1:].tolist()
    curve = [CurvePoint(n / len(right), right[n - 1] / n) for n in counts]
    return MetricsWithCurve(**vars(metrics(answers, promise)), risk_coverage=curve)


def task_metrics(
    decided: LabelledDecisions, task: int, names: list[str], promise: float, alpha: float | None
) -> TaskMetrics:
    """Classes that share one of the `names` are one row of the tables, but each counts in F1."""
    known = decided[decided.labels[:, task] >= 0]
    labels, guesses, reasons = known.labels[:, task], known.guesses[:, task], known.reasons[:, task]
    coded, right = reasons == Reason.CODED, labels == guesses

    def count(classes: np.ndarray, among: np.ndarray | None = None) -> pd.Series:
        return pd.Series(np.bincount(classes, among, len(names)).astype(int), names)

    support, guessed = count(labels), count(guesses)
    kept, given = count(labels, coded), count(guesses, coded)
    hits, coded_hits = count(labels, right), count(labels, right & coded)
    f1, coded_f1 = 2 * hits / (support + guessed), 2 * coded_hits / (kept + given)
    support, guessed, kept, given, hits, coded_hits = (
        each.groupby(level=0, sort=False).sum()
        for each in (support, guessed, kept, given, hits, coded_hits)
    )
    table = pd.DataFrame(
        {
            "name": support.index,
            "reports": support,
            "baseline_precision": hits / guessed,
            "baseline_recall": hits / support,
            "coded_as": given,
            "precision": coded_hits / given,
            "recall": coded_hits / support,
            "abstention": 1 - kept / support,
        }
    )[support + guessed > 0].sort_values("reports", ascending=False, kind="stable")
    first_with_name = np.array([names.index(name) for name in names])
    cells = pd.DataFrame(
        {"label": first_with_name[labels], "guess": guesses, "coded": coded, "abstained": ~coded}
    )
    confusion = cells.groupby(["label", "guess"], as_index=False).sum().to_numpy().tolist()
    return TaskMetrics(
        **vars(metrics_with_curve(decided.of_task(task), promise)),
        baseline_macro_f1=float(f1.mean()),
        macro_f1=to_plain(coded_f1.mean()),
        reasons={r.text: int((reasons == r).sum()) for r in Reason if r and (reasons == r).any()},
        classes=[ClassMetrics(**row) for row in to_plain(table.to_dict("records"))],
        confusion=[ConfusionCell(names[a], names[b], *counts) for a, b, *counts in confusion],
        alpha=alpha,
    )


def screening_metrics(
    decided: LabelledDecisions, screen: Screen, promise: float
) -> ScreeningMetrics:
    labels, kept = decided.labels[:, screen.task], ~decided.dismissed
    every, others = np.ones(len(decided), bool), labels == screen.negative
    answers = Answers(kept, every, kept, every, decided.patients, decided.new, decided.copied)
    row = metrics(answers[(labels >= 0) & ~others], promise)
    dismissed = _share(decided.dismissed[others])
    figures = row.labelled, row.accuracy, row.accuracy_interval, int(others.sum()), dismissed
    return ScreeningMetrics(*figures, promise, row.verdict)


def _verdict(answers: Answers, promise: float) -> Verdict:
    audited, order = answers.coded & answers.new, np.random.default_rng(0).permutation(len(answers))
    once = bound.once_each(audited, answers.patients, order)
    # The promise must hold for a patient's report, and for reports as they come.
    right = round(min(_share(answers.right[rows]) or 0 for rows in (once, audited)) * len(once))
    if bound.upper_bound(right, len(once)) < promise:
        return "not met"
    if answers.copied[audited].any():
        return "labels not independent"
    return "met" if bound.lower_bound(right, len(once)) >= promise else "too few cases to tell"


def _share(flags: np.ndarray) -> float | None:
    return float(flags.mean()) if len(flags) else None


def _interval(flags: np.ndarray, patients: np.ndarray) -> list[float]:
    """Around the share of true flags, as wide as if each patient had one report."""
    total = len(np.unique(patients))
    hits = round((_share(flags) or 0) * total)
    return [
        float(end(hits, total, bound.RISK / 2)) for end in (bound.lower_bound, bound.upper_bound)
    ]
