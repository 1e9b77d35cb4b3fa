"""Accuracy, coverage and the audit of the promise, from decisions and labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from demur.abstention import bound
from demur.abstention.policy import Reason, wholly_right
from demur.abstention.summary import Rows

CURVE_POINTS = 50


@dataclass(frozen=True)
class Answers(Rows):
    """One task's answers, or the whole report's, on the reports that have a label."""

    guess_right: np.ndarray  # the baseline, which never abstains
    coded: np.ndarray
    right: np.ndarray  # meaningful where coded
    confidence: np.ndarray
    patients: np.ndarray
    fresh: np.ndarray  # not among the training reports, so fit for an audit


@dataclass(frozen=True)
class Results(Rows):
    guesses: np.ndarray  # (reports, tasks)
    reasons: np.ndarray
    confidence: np.ndarray
    labels: np.ndarray  # -1 is missing; a class that the model lacks has a number past its last
    auto: np.ndarray  # (reports,)
    patients: np.ndarray
    fresh: np.ndarray

    def of_task(self, task: int) -> Answers:
        right, coded = self.guesses[:, task] == self.labels[:, task], self.reasons[:, task] == 0
        answers = Answers(right, coded, right, self.confidence[:, task], self.patients, self.fresh)
        return answers[self.labels[:, task] >= 0]

    def overall(self) -> Answers:
        missing = self.labels < 0
        answers = Answers(
            (missing | (self.guesses == self.labels)).all(1),
            self.auto,
            wholly_right(self.reasons, self.guesses, self.labels),
            np.where(missing, 1, self.confidence).prod(1),
            self.patients,
            self.fresh,
        )
        return answers[np.flatnonzero(~missing.all(1))]


def headline(answers: Answers, promise: float) -> dict[str, Any]:
    """A row of the paper's Table 1, with 95% intervals that count a patient once, and the audit."""
    audited = answers.coded & answers.fresh
    once = bound.once_each(
        audited, answers.patients, np.random.default_rng(0).permutation(len(answers))
    )
    right, total = answers.right[once].sum(), len(once)
    # The promise must hold for a patient's report, and for reports as they come.
    share = min(right / max(total, 1), _mean(answers.right[audited]) or 0)
    verdict = "too few cases to tell"
    if bound.lower_bound(round(share * total), total) >= promise:
        verdict = "met"
    elif bound.upper_bound(round(share * total), total) < promise:
        verdict = "not met"
    return {
        "labelled": len(answers),
        "coded": int(answers.coded.sum()),
        "baseline_accuracy": _mean(answers.guess_right),
        "accuracy": _mean(answers.right[answers.coded]),
        "accuracy_interval": _interval(
            answers.right[answers.coded], answers.patients[answers.coded]
        ),
        "coverage": _mean(answers.coded),
        "coverage_interval": _interval(answers.coded, answers.patients),
        "abstention": _mean(~answers.coded),
        "promise": promise,
        "verdict": verdict,
    }


def risk_coverage(answers: Answers) -> list[dict[str, float]]:
    """The accuracy of the most confident guesses, as more of them are taken."""
    right = answers.guess_right[np.argsort(-answers.confidence, kind="stable")].cumsum()
    counts = np.unique(np.linspace(0, len(right), CURVE_POINTS + 1).astype(int))[1:]
    return [{"coverage": n / len(right), "accuracy": right[n - 1] / n} for n in counts]


def class_details(results: Results, task: int, names: list[str]) -> dict[str, Any]:
    """The paper's Table 2, macro F1, the confusion matrices and the reasons for abstaining."""
    known = results[results.labels[:, task] >= 0]
    labels, guesses, reasons = known.labels[:, task], known.guesses[:, task], known.reasons[:, task]
    coded, right = reasons == 0, labels == guesses

    def count(classes: np.ndarray, among: np.ndarray | None = None) -> pd.Series:
        return pd.Series(np.bincount(classes, among, len(names)).astype(int), names)

    support = count(labels)
    guessed = count(guesses)
    kept = count(labels, coded)
    given = count(guesses, coded)
    hits, coded_hits = count(labels, right), count(labels, right & coded)
    table = pd.DataFrame(
        {
            "reports": support,
            "baseline_precision": hits / guessed,
            "baseline_recall": hits / support,
            "coded_as": given,
            "precision": coded_hits / given,
            "recall": coded_hits / support,  # of all the class's reports, as in the paper's table
            "abstention": 1 - kept / support,
        }
    )[support + guessed > 0].sort_values("reports", ascending=False, kind="stable")
    cells = pd.DataFrame({"label": labels, "guess": guesses, "coded": coded, "abstained": ~coded})
    confusion = cells.groupby(["label", "guess"], as_index=False).sum()
    for column in ("label", "guess"):
        confusion[column] = np.array(names, object)[confusion[column]]
    return {
        "baseline_macro_f1": (2 * hits / (support + guessed)).mean(),
        "macro_f1": (2 * coded_hits / (kept + given)).mean(),
        "reasons": {
            r.text: int((reasons == r).sum()) for r in Reason if r and (reasons == r).any()
        },
        "classes": table.rename_axis("class").reset_index().to_dict("records"),
        "confusion": confusion.to_dict("records"),
    }


def _mean(flags: np.ndarray) -> float | None:
    return float(flags.mean()) if len(flags) else None


def _interval(flags: np.ndarray, patients: np.ndarray) -> list[float]:
    """Around the share of true flags, as wide as if each patient had one report."""
    total = len(np.unique(patients))
    hits = round((_mean(flags) or 0) * total)
    return [
        float(end(hits, total, bound.RISK / 2)) for end in (bound.lower_bound, bound.upper_bound)
    ]
