"""Choose the certified threshold that codes most."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from demur.abstention import bound, sequence
from demur.abstention.settings import MARGIN, PolicySettings

if TYPE_CHECKING:
    import optuna

TRIALS = 16


@dataclass(frozen=True)
class Trial:
    """One threshold that Optuna tried, with its figures on the held-out reports."""

    threshold: float
    coverage: float
    accuracy: float
    lower_bound: float
    feasible: bool
    settings: PolicySettings | None = None  # if they were searched too, on patients set apart


@dataclass(frozen=True)
class ThresholdCurve:
    """What each threshold of a sequence does on the held-out reports."""

    thresholds: np.ndarray
    reports: int
    kept: np.ndarray
    right: np.ndarray
    patients: np.ndarray  # the kept, counting a patient once
    patients_right: np.ndarray
    patients_expected: np.ndarray  # right, by the model's own confidence

    @classmethod
    def trace(
        cls,
        thresholds: np.ndarray,
        kept: Iterable[np.ndarray],
        right: np.ndarray,
        confidence: np.ndarray,
        patients: np.ndarray,
    ) -> "ThresholdCurve":
        order = np.random.default_rng(0).permutation(len(right))
        counts = []
        for mask in kept:
            once = bound.once_each(mask, patients, order)
            counts.append(
                (
                    mask.sum(),
                    right[mask].sum(),
                    len(once),
                    right[once].sum(),
                    confidence[once].sum(),
                )
            )
        return cls(thresholds, len(right), *np.array(counts).T)

    def trial(self, index: int, feasible: bool) -> Trial:
        return Trial(
            float(self.thresholds[index]),
            coverage=float(self.kept[index] / max(self.reports, 1)),
            accuracy=float(self.right[index] / max(self.kept[index], 1)),
            lower_bound=float(bound.lower_bound(self.patients_right[index], self.patients[index])),
            feasible=feasible,
        )


@dataclass(frozen=True)
class TuningResult:
    """How tuning ended, for one task or for the whole report."""

    promise: float
    status: str  # "met", "not met", "too little evidence", or for the whole report "blocked"
    threshold: float | None = None  # a task's alpha, or the whole report's expected errors
    coverage: float = 0.0
    accuracy: float | None = None
    lower_bound: float | None = None
    more_reports: int | None = None  # about how many more labelled reports would prove the promise
    trials: list[Trial] = field(default_factory=list)

    def __str__(self) -> str:
        if self.status == "too little evidence":
            more = f"about {self.more_reports:,} more labelled reports are needed"
            return f"codes nothing: to prove {self.promise:.1%} accuracy, {more}"
        if self.status == "blocked":
            return "codes nothing, since no report has all its tasks coded"
        if self.threshold is None:
            return f"codes nothing: even its surest guesses are under {self.promise:.1%} accurate"
        figures = f"codes {self.coverage:.1%} of held-out reports at {self.accuracy:.1%} accuracy"
        if self.lower_bound is None:
            return f"{figures}, with no bound; target {self.status}"
        return f"{figures} (95% lower bound {self.lower_bound:.1%})"


def choose(
    curve: ThresholdCurve, promise: float, seed: int, allowed: np.ndarray | bool = True
) -> TuningResult | None:
    """Of the certified thresholds, the most coverage at the aim or, failing that, most accuracy."""
    plan = sequence.best_plan(curve.patients_expected, curve.patients, promise)
    certified = sequence.certified(curve.patients_right, curve.patients, plan, promise)
    accuracy = curve.right / curve.kept.clip(min=1)
    certified &= accuracy >= promise  # or patients with many reports could hide many errors
    certified &= allowed
    if not certified.any():
        return None
    aim = min(promise + MARGIN, accuracy[certified].max())
    tried = _search(curve, certified & (accuracy >= aim), seed)
    # Of equals the boldest, or a task's codes would depend on the report passing as a whole.
    best = max(tried, key=lambda trial: (trial.feasible, trial.coverage, trial.threshold))
    figures = best.threshold, best.coverage, best.accuracy, best.lower_bound
    return TuningResult(promise, "met", *figures, trials=tried)


def explain_failure(curve: ThresholdCurve, promise: float) -> TuningResult:
    """Tell a corpus that is too small from a model that is too weak, by the highest bound."""
    # A lucky handful would promise too much.
    enough = curve.patients >= min(sequence.FIRST_START, curve.patients.max())
    right, total = curve.patients_right[enough], curve.patients[enough]
    index = int(bound.lower_bound(right, total).argmax())
    by_report = bound.upper_bound(curve.right, curve.kept)[enough][index]
    weak = min(by_report, bound.upper_bound(right[index], total[index])) < promise
    if weak and total.max() >= 2 * sequence.FIRST_START:
        return TuningResult(promise, "not met")
    # Where the few cases fall short by chance, suppose that more would reach the aim.
    accuracy = right[index] / total[index] if total[index] else 1.0
    needed = bound.cases_needed(max(accuracy, promise + min(MARGIN, (1 - promise) / 2)), promise)
    more = max(curve.reports, 1) * max(needed / max(total[index], 1) - 1, 0.25)
    return TuningResult(promise, "too little evidence", more_reports=int(float(f"{more:.2g}")) or 1)


def new_study(seed: int) -> "optuna.Study":
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=6)
    return optuna.create_study(direction="maximize", sampler=sampler)


def _search(curve: ThresholdCurve, feasible: np.ndarray, seed: int) -> list[Trial]:
    """Optuna's trials over the sequence. Any certified one may be chosen, however it is found."""
    study, tried = new_study(seed), dict[int, Trial]()

    def objective(trial: "optuna.Trial") -> float:
        index = trial.suggest_int("index", 0, len(feasible) - 1)
        trial.set_constraint("unsafe", float(not feasible[index]))
        return tried.setdefault(index, curve.trial(index, bool(feasible[index]))).coverage

    study.enqueue_trial({"index": int(feasible.argmax())})  # the most cautious
    study.optimize(objective, n_trials=TRIALS)
    # Then bisect what is left of the certified thresholds beyond the boldest that it found.
    left = np.flatnonzero(feasible)
    while len(left := left[left > max(index for index in tried if feasible[index])]):
        study.enqueue_trial({"index": int(left[len(left) // 2])})
        study.optimize(objective, n_trials=1)
    return list(tried.values())
