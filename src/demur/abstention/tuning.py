"""From held-out predictions to a policy whose accuracy is proved."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from demur.abstention.baseline import Baseline
from demur.abstention.decisions import Reason, expected_errors, wholly_right
from demur.abstention.gates import GateResult, Gates
from demur.abstention.held_out import HeldOut
from demur.abstention.policy import Policy, TaskThreshold, apply_thresholds
from demur.abstention.screen import Screen
from demur.abstention.search import ThresholdCurve, TuningResult, choose, explain_failure
from demur.abstention.settings import PROMISE
from demur.abstention.structure import Dependency, Prerequisite
from demur.corpus.splits import assign_folds

CLASS_PRECISION = 0.9  # smoothed by Laplace's rule, which takes eight right answers at least
CLASS_AIM = 0.95  # unsmoothed: a class let in at just 90% falls below that half the time
CANDIDATES = 200
SPLIT_FROM = 50_000  # held-out reports; enough to fit, certify and check `auto` on separate ones
FOLDS = 10
UNLIKE, UNLIKE_LEVEL = 0.1, 0.001  # Kolmogorov-Smirnov distance and p, between expected losses


@dataclass(frozen=True)
class _Gated(GateResult):
    """Held-out reports that have been through the gates."""

    guesses: np.ndarray
    labels: np.ndarray
    patients: np.ndarray
    deployed: np.ndarray

    @classmethod
    def of(cls, gates: Gates, held_out: HeldOut) -> "_Gated":
        return cls(
            **vars(gates.apply(held_out)),
            guesses=held_out.guesses,
            labels=held_out.labels,
            patients=held_out.patients,
            deployed=held_out.deployed,
        )


class _Split(NamedTuple):
    fit: _Gated  # the gates were fitted on these, and they choose the open classes
    test: _Gated  # other patients


def tune(
    held_out: HeldOut,
    class_counts: list[int],
    promises: Sequence[float],
    dependencies: Sequence[Dependency] = (),
    seed: int = 0,
    prerequisites: Sequence[Prerequisite] = (),
    screen: Screen | None = None,
) -> tuple[Policy, list[TuningResult]]:
    """The policy, and the result for each task and then for the whole report."""
    if screen:
        held_out = screened(held_out, screen, class_counts)
    fold = assign_folds(held_out.patients, FOLDS, seed)

    def fit(rows: np.ndarray) -> tuple[Gates, _Gated]:
        gates = Gates.fit(held_out[rows], class_counts, list(dependencies))
        return gates, _Gated.of(gates, held_out[rows])

    def split(gates: Gates, fitted: _Gated, rows: np.ndarray) -> _Split:
        return _Split(fitted, _Gated.of(gates, held_out[rows]))

    if len(held_out) >= SPLIT_FROM:  # three separate sets of patients, which makes the bounds exact
        gates, fitted = fit(fold < 3)
        for_tasks = [split(gates, fitted, (fold >= 3) & (fold < 7))]
        for_auto = [split(gates, fitted, fold >= 7)]
    else:
        gates, fitted = fit(fold >= 0)
        for_tasks = for_auto = [split(*fit(fold != k), fold == k) for k in np.unique(fold)]
    needs, tuned = {each.task: each.needs for each in prerequisites}, dict[int, TuningResult]()
    for task in sorted(range(len(promises)), key=needs.__contains__):
        splits = for_tasks
        if task in needs:
            splits = [_where_coded(each, needs[task], tuned[needs[task]]) for each in splits]
        tuned[task] = _tune_task(task, splits, promises[task], seed)
    results = [tuned[task] for task in range(len(promises))]
    whole, thresholds = _tune_auto(for_auto, results, seed, screen), _thresholds(results, fitted)
    baselines = _baselines(gates, thresholds, fitted)
    policy = Policy(gates, thresholds, whole.threshold, list(prerequisites), baselines, screen)
    return policy, [*results, whole]


def screened(held_out: HeldOut, screen: Screen, class_counts: list[int]) -> HeldOut:
    """With the screen's holds, and a label that no guess matches where it lets a negative pass."""
    held_out = screen.apply(held_out)
    labels = screen.relabel(held_out.labels, held_out.held == 0, class_counts)
    losses = np.where(labels >= class_counts, np.inf, held_out.losses)
    return replace(held_out, labels=labels, losses=losses)


def _where_coded(split: _Split, task: int, result: TuningResult) -> _Split:
    """The split with every task declined on the test reports where this one is."""
    threshold, test = _threshold(task, result.threshold, result.promise, split.fit), split.test
    declined = threshold.reasons(test.guesses[:, task], test.expected_loss[:, task])
    declined = np.maximum(declined, test.reasons[:, task])[:, None]
    return _Split(split.fit, replace(test, reasons=np.maximum(test.reasons, declined)))


def _baselines(gates: Gates, thresholds: list[TaskThreshold], fitted: _Gated) -> list[Baseline]:
    reasons, baselines = apply_thresholds(thresholds, fitted.guesses, fitted), []
    for task, gate in enumerate(gates.novelty):
        own = reasons[:, task] < Reason.NOT_APPLICABLE, task
        coded, deployed = reasons[own] == Reason.CODED, fitted.deployed[own[0]]
        baselines.append(
            Baseline.fit(gate, fitted.guesses[own], fitted.familiarity[own], coded, deployed)
        )
    return baselines


def _thresholds(results: Sequence[TuningResult], fitted: _Gated) -> list[TaskThreshold]:
    return [_threshold(i, each.threshold, each.promise, fitted) for i, each in enumerate(results)]


def _threshold(task: int, alpha: float | None, promise: float, fitted: _Gated) -> TaskThreshold:
    """Open the classes whose precision at this alpha is high enough, counting a patient once."""
    if alpha is None:
        return TaskThreshold()
    labels, loss = fitted.labels[:, task], fitted.expected_loss[:, task]
    kept = (labels >= 0) & (fitted.reasons[:, task] == 0) & (loss <= 2 * alpha)
    given, patients = fitted.guesses[kept, task], fitted.patients[kept]
    weights = 1 / np.bincount(patients)[patients]
    total = np.bincount(given, weights)
    right = np.bincount(given, weights * (given == labels[kept]))
    slack = max(0, PROMISE - promise)  # a lower promise lowers the gate with it
    precise = (right + 1) / (total + 2) >= CLASS_PRECISION - slack
    precise &= right >= (CLASS_AIM - slack) * total
    return TaskThreshold(alpha, np.flatnonzero(precise).tolist())


def _poolable(splits: list[_Split], tasks: Iterable[int]) -> list[_Split]:
    """Only the deployed network's reports, if the other folds' networks score a task unlike it."""
    from scipy.stats import ks_2samp  # here, since it is slow to import

    tested = _Gated.join([test for _, test in splits])
    for task in tasks:
        known = tested[tested.labels[:, task] >= 0]
        own, others = (
            known.expected_loss[rows, task] for rows in (known.deployed, ~known.deployed)
        )
        if len(own) and len(others):
            found = ks_2samp(own, others, method="asymp")
            if found.statistic > UNLIKE and found.pvalue < UNLIKE_LEVEL:
                return [_Split(fit, test[test.deployed]) for fit, test in splits]
    return splits


def _tune_task(task: int, splits: list[_Split], promise: float, seed: int) -> TuningResult:
    splits = [
        _Split(fit, test[test.labels[:, task] >= 0]) for fit, test in _poolable(splits, [task])
    ]
    tested = _Gated.join([test for _, test in splits])
    eligible, loss = tested.reasons[:, task] == 0, tested.expected_loss[:, task]
    alphas = _candidates(loss[eligible]) / 2

    def kept_at(alpha: float) -> np.ndarray:
        reasons = [
            _threshold(task, alpha, promise, fit).reasons(
                test.guesses[:, task], test.expected_loss[:, task]
            )
            for fit, test in splits
        ]
        return eligible & (np.concatenate(reasons) == 0)

    right = tested.guesses[:, task] == tested.labels[:, task]

    def trace(kept: Iterable[np.ndarray]) -> ThresholdCurve:
        confidence = tested.confidence[:, task]
        return ThresholdCurve.trace(alphas, kept, right, confidence, tested.patients)

    kept = list(map(kept_at, alphas))
    # The other folds' networks must not make up for the errors of the deployed one.
    own = [right[each & tested.deployed] for each in kept]
    allowed = np.array([each.sum() >= promise * len(each) for each in own])
    if result := choose(trace(kept), promise, seed, allowed):
        return result
    # A failure is explained without the class gate, which more reports would open, and with the
    # unsure guesses, which may be all that a weak model has.
    eligible = tested.reasons[:, task] <= Reason.LOW_CONFIDENCE
    alphas = _candidates(loss[eligible]) / 2
    return explain_failure(trace(eligible & (loss <= 2 * alpha) for alpha in alphas), promise)


def _tune_auto(
    splits: list[_Split], results: Sequence[TuningResult], seed: int, screen: Screen | None
) -> TuningResult:
    decided = [
        replace(test, reasons=apply_thresholds(_thresholds(results, fit), test.guesses, test))
        for fit, test in _poolable(splits, range(len(results)))
    ]
    tested, promise = _Gated.join(decided), min(result.promise for result in results)
    tested = tested[tested.labels.max(1) >= 0]
    if screen:  # dismissals have their own promise, and would flatter this one
        tested = tested[~screen.dismissed(tested.reasons, tested.guesses)]
    errors = expected_errors(tested.reasons, tested.confidence)
    if np.isinf(errors).all():
        return TuningResult(promise, "blocked")
    limits = _candidates(errors[np.isfinite(errors)])
    right = wholly_right(tested.reasons, tested.guesses, tested.labels)
    kept = (errors <= limit for limit in limits)
    curve = ThresholdCurve.trace(limits, kept, right, np.exp(-errors), tested.patients)
    return choose(curve, promise, seed) or explain_failure(curve, promise)


def _candidates(scores: np.ndarray) -> np.ndarray:
    """Thresholds at evenly spaced quantiles, chosen without the labels."""
    if not len(scores):
        return np.zeros(1)
    cuts = np.unique(
        np.quantile(scores, np.arange(1, CANDIDATES + 1) / CANDIDATES, method="higher")
    )
    # Between scores, not on them, or a refitted head could tip a mass of tied ones over the cut.
    distinct = np.append(np.unique(scores), 1.2 * scores.max())
    return (cuts + distinct[np.searchsorted(distinct[:-1], cuts) + 1]) / 2
