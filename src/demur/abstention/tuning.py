"""From held-out predictions to a policy whose accuracy is proved."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from demur.abstention.evidence import Evidence, Truth
from demur.abstention.head import Head
from demur.abstention.novelty import Familiarity
from demur.abstention.policy import (
    Policy,
    Rule,
    Screen,
    Screening,
    apply_rules,
    doubt,
    wholly_right,
)
from demur.abstention.search import Curve, Outcome, choose, explain_failure
from demur.abstention.structure import Dependency, find_dependencies, find_exemptions
from demur.corpus.splits import deal
from demur.errors import InputError

PROMISE = 0.97
CLASS_PRECISION = 0.9  # smoothed by Laplace's rule, which takes eight right answers at least
CLASS_AIM = 0.95  # unsmoothed: a class let in at just 90% falls below that half the time
CANDIDATES = 200
SPLIT_FROM = 50_000  # held-out reports; enough to fit, certify and check `auto` on separate ones
FOLDS = 10


@dataclass(frozen=True)
class _Part:
    """Reports scored by a screen and a class gate that were fitted on other reports."""

    rows: np.ndarray
    found: Screening
    others: np.ndarray
    others_found: Screening


def tune(
    evidence: Evidence,
    truth: Truth,
    classes: list[int],
    promises: Sequence[float],
    dependencies: list[Dependency] | None = None,
    seed: int = 0,
) -> tuple[Policy, list[Outcome]]:
    """The policy, and the outcome for each task and then for the whole report."""
    if dependencies is None:
        dependencies = find_dependencies(truth.labels, classes)
    fold, everything = deal(truth.patients, FOLDS, seed), np.arange(len(truth))
    if len(truth) >= SPLIT_FROM:  # three separate sets of patients, which makes the bounds exact
        fitted, splits = everything[fold < 3], [(fold < 3, fold >= 3)]
        for_tasks, for_auto = fold < 7, fold >= 7
    else:
        fitted, splits = everything, [(fold != k, fold == k) for k in np.unique(fold)]
        for_tasks = for_auto = np.ones(len(truth), bool)

    def screen_from(rows: np.ndarray) -> Screen:
        return _fit_screen(
            evidence[rows], truth.labels[rows], truth.losses[rows], classes, dependencies
        )

    final, parts = screen_from(fitted), []
    for others, rows in splits:
        screen = final if len(splits) == 1 and len(truth) >= SPLIT_FROM else screen_from(others)
        parts.append(
            _Part(
                everything[rows],
                screen(evidence[rows]),
                everything[others],
                screen(evidence[others]),
            )
        )

    guesses, labels = evidence.guesses, truth.labels
    outcomes = [
        _tune_task(task, parts, guesses, truth, for_tasks, promise, seed)
        for task, promise in enumerate(promises)
    ]

    def rules_from(rows: np.ndarray, found: Screening) -> list[Rule]:
        return [
            _rule(i, o.threshold, o.promise, guesses[rows], truth[rows], found)
            for i, o in enumerate(outcomes)
        ]

    rows = np.concatenate([part.rows for part in parts])
    reasons = np.concatenate(
        [apply_rules(rules_from(p.others, p.others_found), guesses[p.rows], p.found) for p in parts]
    )
    doubts = doubt(reasons, np.concatenate([part.found.confidence for part in parts]))
    scored = for_auto[rows] & (labels[rows] >= 0).any(1)
    right = wholly_right(reasons, guesses[rows], labels[rows])
    whole = _tune_auto(
        doubts[scored], right[scored], truth.patients[rows][scored], min(promises), seed
    )
    policy = Policy(final, rules_from(fitted, final(evidence[fitted])), whole.threshold)
    return policy, [*outcomes, whole]


def promises_for(accuracy: float | Mapping[str, float], tasks: Sequence[str]) -> list[float]:
    return [share or PROMISE for share in by_task("accuracy", accuracy, tasks)]


def by_task(
    name: str, value: float | Mapping[str, float] | None, tasks: Sequence[str]
) -> list[float | None]:
    if not isinstance(value, Mapping):
        return [value] * len(tasks)
    if unknown := [task for task in value if task not in tasks]:
        raise InputError(f"{name} names '{unknown[0]}', but the tasks are {', '.join(tasks)}.")
    return [value.get(task) for task in tasks]


def _fit_screen(
    evidence: Evidence,
    labels: np.ndarray,
    losses: np.ndarray,
    classes: list[int],
    dependencies: list[Dependency],
) -> Screen:
    heads, gates = [], []
    for task, known in enumerate(labels.T >= 0):
        guesses = evidence.guesses[known, task]
        right = guesses == labels[known, task]
        heads.append(Head.fit(evidence.cues[known, task], losses[known, task], ~right))
        gates.append(Familiarity.fit(evidence.signs[known, task], guesses, right, classes[task]))
    return Screen(heads, gates, dependencies, find_exemptions(evidence.guesses, labels >= 0))


def _rule(
    task: int,
    alpha: float | None,
    promise: float,
    guesses: np.ndarray,
    truth: Truth,
    found: Screening,
) -> Rule:
    """Open the classes whose precision at this alpha is high enough, counting a patient once."""
    if alpha is None:
        return Rule()
    labels, loss = truth.labels[:, task], found.expected_loss[:, task]
    kept = (labels >= 0) & (found.reasons[:, task] == 0) & (loss <= 2 * alpha)
    given, patients = guesses[kept, task], truth.patients[kept]
    weights = 1 / np.bincount(patients)[patients]
    right, total = (
        np.bincount(given, weights * (given == labels[kept])),
        np.bincount(given, weights),
    )
    slack = max(0, PROMISE - promise)  # a lower promise lowers the gate with it
    precise = (right + 1) / (total + 2) >= CLASS_PRECISION - slack
    return Rule(alpha, np.flatnonzero(precise & (right >= (CLASS_AIM - slack) * total)).tolist())


def _tune_task(
    task: int,
    parts: list[_Part],
    guesses: np.ndarray,
    truth: Truth,
    usable: np.ndarray,
    promise: float,
    seed: int,
) -> Outcome:
    rows = np.concatenate([part.rows for part in parts])
    found = Screening.join([part.found for part in parts])
    scored = usable[rows] & (truth.labels[rows, task] >= 0)
    eligible, loss = found.reasons[scored, task] == 0, found.expected_loss[scored, task]
    alphas = _candidates(loss[eligible]) / 2
    evidence_for_gates = [(guesses[p.others], truth[p.others], p.others_found) for p in parts]

    def kept_at(alpha: float) -> np.ndarray:
        objections = [
            _rule(task, alpha, promise, *others).objections(
                guesses[p.rows, task], p.found.expected_loss[:, task]
            )
            for p, others in zip(parts, evidence_for_gates, strict=True)
        ]
        return eligible & (np.concatenate(objections)[scored] == 0)

    rows = rows[scored]
    facts = (
        guesses[rows, task] == truth.labels[rows, task],
        found.confidence[scored, task],
        truth.patients[rows],
    )
    # A failure is explained without the class gate, which more reports would open.
    return choose(
        Curve.trace(alphas, list(map(kept_at, alphas)), *facts), promise, seed
    ) or explain_failure(
        Curve.trace(alphas, [eligible & (loss <= 2 * alpha) for alpha in alphas], *facts), promise
    )


def _tune_auto(
    doubts: np.ndarray, right: np.ndarray, patients: np.ndarray, promise: float, seed: int
) -> Outcome:
    limits = _candidates(doubts[np.isfinite(doubts)])
    curve = Curve.trace(
        limits, [doubts <= limit for limit in limits], right, np.exp(-doubts), patients
    )
    if not curve.kept.any():
        return Outcome(promise, "blocked")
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
