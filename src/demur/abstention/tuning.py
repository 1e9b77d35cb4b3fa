"""From held-out predictions to a policy whose accuracy is proved."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from demur.abstention.head import Head
from demur.abstention.novelty import NoveltyGate
from demur.abstention.policy import (
    GateResult,
    Gates,
    Policy,
    TaskThreshold,
    apply_rules,
    doubt,
    wholly_right,
)
from demur.abstention.search import ThresholdCurve, TuningResult, choose, explain_failure
from demur.abstention.structure import Dependency, find_exemptions
from demur.abstention.summary import ScoreSummary, Truth
from demur.base.settings import by_task
from demur.corpus.splits import deal

PROMISE = 0.97
CLASS_PRECISION = 0.9  # smoothed by Laplace's rule, which takes eight right answers at least
CLASS_AIM = 0.95  # unsmoothed: a class let in at just 90% falls below that half the time
CANDIDATES = 200
SPLIT_FROM = 50_000  # held-out reports; enough to fit, certify and check `auto` on separate ones
FOLDS = 10


@dataclass(frozen=True)
class _Cases(GateResult):
    """Screened held-out reports, with what is known of them."""

    guesses: np.ndarray
    labels: np.ndarray
    patients: np.ndarray

    @classmethod
    def of(cls, screen: Gates, evidence: ScoreSummary, truth: Truth) -> "_Cases":
        return cls(
            **vars(screen(evidence)),
            guesses=evidence.guesses,
            labels=truth.labels,
            patients=truth.patients,
        )


# Cases that a screen was fitted on and that set the class gate, and other cases to judge them by.
_Splits = list[tuple[_Cases, _Cases]]


def tune(
    evidence: ScoreSummary,
    truth: Truth,
    classes: list[int],
    promises: Sequence[float],
    dependencies: Sequence[Dependency] = (),
    seed: int = 0,
) -> tuple[Policy, list[TuningResult]]:
    """The policy, and the outcome for each task and then for the whole report."""
    fold = deal(truth.patients, FOLDS, seed)

    def fit(rows: np.ndarray) -> Gates:
        return _fit_screen(evidence[rows], truth[rows], classes, list(dependencies))

    def cases(screen: Gates, rows: np.ndarray) -> _Cases:
        return _Cases.of(screen, evidence[rows], truth[rows])

    if len(truth) >= SPLIT_FROM:  # three separate sets of patients, which makes the bounds exact
        final = fit(fold < 3)
        taught = cases(final, fold < 3)
        for_tasks = [(taught, cases(final, (fold >= 3) & (fold < 7)))]
        for_auto = [(taught, cases(final, fold >= 7))]
    else:
        final = fit(fold >= 0)
        taught = cases(final, fold >= 0)
        screens = {k: fit(fold != k) for k in np.unique(fold)}
        for_tasks = for_auto = [
            (cases(screen, fold != k), cases(screen, fold == k)) for k, screen in screens.items()
        ]
    outcomes = [_tune_task(task, for_tasks, promise, seed) for task, promise in enumerate(promises)]
    whole = _tune_auto(for_auto, outcomes, seed)
    return Policy(final, _rules(outcomes, taught), whole.threshold), [*outcomes, whole]


def promises_for(accuracy: float | Mapping[str, float], tasks: Sequence[str]) -> list[float]:
    return [share or PROMISE for share in by_task("accuracy", accuracy, tasks)]


def _fit_screen(
    evidence: ScoreSummary, truth: Truth, classes: list[int], dependencies: list[Dependency]
) -> Gates:
    heads, gates, labelled = [], [], truth.labels >= 0
    for task, known in enumerate(labelled.T):
        guesses = evidence.guesses[known, task]
        right = guesses == truth.labels[known, task]
        heads.append(Head.fit(evidence.cues[known, task], truth.losses[known, task], ~right))
        gates.append(NoveltyGate.fit(evidence.signs[known, task], guesses, right, classes[task]))
    return Gates(heads, gates, dependencies, find_exemptions(evidence.guesses, labelled))


def _rules(outcomes: Sequence[TuningResult], cases: _Cases) -> list[TaskThreshold]:
    return [_rule(task, each.threshold, each.promise, cases) for task, each in enumerate(outcomes)]


def _rule(task: int, alpha: float | None, promise: float, cases: _Cases) -> TaskThreshold:
    """Open the classes whose precision at this alpha is high enough, counting a patient once."""
    if alpha is None:
        return TaskThreshold()
    labels, loss = cases.labels[:, task], cases.expected_loss[:, task]
    kept = (labels >= 0) & (cases.reasons[:, task] == 0) & (loss <= 2 * alpha)
    given, patients = cases.guesses[kept, task], cases.patients[kept]
    weights = 1 / np.bincount(patients)[patients]
    total = np.bincount(given, weights)
    right = np.bincount(given, weights * (given == labels[kept]))
    slack = max(0, PROMISE - promise)  # a lower promise lowers the gate with it
    precise = (right + 1) / (total + 2) >= CLASS_PRECISION - slack
    return TaskThreshold(
        alpha, np.flatnonzero(precise & (right >= (CLASS_AIM - slack) * total)).tolist()
    )


def _tune_task(task: int, splits: _Splits, promise: float, seed: int) -> TuningResult:
    splits = [(taught, judged[judged.labels[:, task] >= 0]) for taught, judged in splits]
    cases = _Cases.join([judged for _, judged in splits])
    eligible, loss = cases.reasons[:, task] == 0, cases.expected_loss[:, task]
    alphas = _candidates(loss[eligible]) / 2

    def kept_at(alpha: float) -> np.ndarray:
        objections = [
            _rule(task, alpha, promise, taught).objections(
                judged.guesses[:, task], judged.expected_loss[:, task]
            )
            for taught, judged in splits
        ]
        return eligible & (np.concatenate(objections) == 0)

    def trace(kept: Iterable[np.ndarray]) -> ThresholdCurve:
        right = cases.guesses[:, task] == cases.labels[:, task]
        return ThresholdCurve.trace(alphas, kept, right, cases.confidence[:, task], cases.patients)

    if outcome := choose(trace(map(kept_at, alphas)), promise, seed):
        return outcome
    # A failure is explained without the class gate, which more reports would open.
    return explain_failure(trace(eligible & (loss <= 2 * alpha) for alpha in alphas), promise)


def _tune_auto(splits: _Splits, outcomes: Sequence[TuningResult], seed: int) -> TuningResult:
    decided = [
        replace(judged, reasons=apply_rules(_rules(outcomes, taught), judged.guesses, judged))
        for taught, judged in splits
    ]
    cases, promise = _Cases.join(decided), min(outcome.promise for outcome in outcomes)
    cases = cases[cases.labels.max(1) >= 0]
    doubts = doubt(cases.reasons, cases.confidence)
    if np.isinf(doubts).all():
        return TuningResult(promise, "blocked")
    limits = _candidates(doubts[np.isfinite(doubts)])
    right = wholly_right(cases.reasons, cases.guesses, cases.labels)
    kept = (doubts <= limit for limit in limits)
    curve = ThresholdCurve.trace(limits, kept, right, np.exp(-doubts), cases.patients)
    return choose(curve, promise, seed) or explain_failure(curve, promise)


def _candidates(scores: np.ndarray) -> np.ndarray:
    """Thresholds that retain evenly more, chosen without a look at the labels."""
    if not len(scores):
        return np.zeros(1)
    cuts = np.unique(
        np.quantile(scores, np.arange(1, CANDIDATES + 1) / CANDIDATES, method="higher")
    )
    # Between scores, not on them, or a refitted head could tip a mass of tied ones over the cut.
    distinct = np.append(np.unique(scores), 1.2 * scores.max())
    return (cuts + distinct[np.searchsorted(distinct[:-1], cuts) + 1]) / 2
