"""Choose, from a sequence of ever bolder rules, the one that codes most and is proved safe."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from demur.abstention import bound

MARGIN = 0.005  # tuning aims this far above the promise
TRIALS = 6


@dataclass(frozen=True)
class ThresholdCurve:
    """What each rule of a sequence does on the held-out reports."""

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

    def figures(self, rule: int) -> dict[str, float]:
        return {
            "threshold": float(self.thresholds[rule]),
            "coverage": float(self.kept[rule] / max(self.reports, 1)),
            "accuracy": float(self.right[rule] / max(self.kept[rule], 1)),
            "lower_bound": float(bound.lower_bound(self.patients_right[rule], self.patients[rule])),
        }


@dataclass(frozen=True)
class TuningResult:
    """How tuning ended, for one task or for the whole report."""

    promise: float
    status: str  # "met", "not met", "too little evidence", or for the whole report "blocked"
    threshold: float | None = None  # a task's alpha, or the whole report's doubt
    coverage: float = 0.0
    accuracy: float | None = None
    lower_bound: float | None = None
    more_reports: int | None = None  # about how many more labelled reports would prove the promise
    trials: list[dict[str, float]] = field(default_factory=list)

    def __str__(self) -> str:
        if self.status == "too little evidence":
            more = f"about {self.more_reports:,} more labelled reports are needed"
            return f"codes nothing, for too little evidence of {self.promise:.1%} accuracy: {more}"
        if self.status == "blocked":
            return "codes nothing, since no report has all its tasks coded"
        if self.threshold is None:
            return f"codes nothing: even its surest answers are not {self.promise:.1%} right"
        figures = (
            f"codes {self.coverage:.1%} of held-out reports, {self.accuracy:.1%} of them rightly"
        )
        if self.lower_bound is None:
            return f"{figures}, with no bound; target {self.status}"
        return f"{figures} (95% lower bound {self.lower_bound:.1%})"


def choose(curve: ThresholdCurve, promise: float, seed: int) -> TuningResult | None:
    """The certified rule with the most coverage at the aim or, failing that, the most accurate."""
    shares = bound.starting_shares(curve.patients_expected, curve.patients, promise)
    certified = bound.certify(curve.patients_right, curve.patients, shares, promise)
    accuracy = curve.right / curve.kept.clip(min=1)
    certified &= accuracy >= promise  # or patients with many reports could hide many errors
    if not certified.any():
        return None
    aim = min(promise + MARGIN, accuracy[certified].max())
    tried = _search(curve, certified & (accuracy >= aim), seed)
    feasible = [trial for trial in tried if trial["feasible"]]
    best = max(feasible, key=lambda trial: (trial["coverage"], -trial["threshold"]))
    figures: dict[str, Any] = {name: value for name, value in best.items() if name != "feasible"}
    return TuningResult(promise, "met", trials=tried, **figures)


def explain_failure(curve: ThresholdCurve, promise: float) -> TuningResult:
    """Tell a corpus that is too small from a model that is too weak, by the most hopeful rule."""
    # A lucky handful would promise too much.
    enough = curve.patients >= min(bound.FIRST_START, curve.patients.max())
    right, total = curve.patients_right[enough], curve.patients[enough]
    rule = int(bound.lower_bound(right, total).argmax())
    by_report = bound.upper_bound(curve.right, curve.kept)[enough][rule]
    weak = min(by_report, bound.upper_bound(right[rule], total[rule])) < promise
    if weak and total.max() >= 2 * bound.FIRST_START:
        return TuningResult(promise, "not met")
    # Where the few cases fall short by chance, suppose that more would reach the aim.
    accuracy = right[rule] / total[rule] if total[rule] else 1.0
    needed = bound.cases_needed(max(accuracy, promise + min(MARGIN, (1 - promise) / 2)), promise)
    more = max(curve.reports, 1) * max(needed / max(total[rule], 1) - 1, 0.25)
    return TuningResult(promise, "too little evidence", more_reports=int(float(f"{more:.2g}")) or 1)


def _search(curve: ThresholdCurve, feasible: np.ndarray, seed: int) -> list[dict[str, float]]:
    """Optuna's trials over the sequence. Any certified rule may be chosen, however it is found."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    tried = []

    def objective(trial: optuna.Trial) -> float:
        rule = trial.suggest_int("rule", 0, len(feasible) - 1)
        trial.set_constraint("unsafe", float(not feasible[rule]))
        tried.append(curve.figures(rule) | {"feasible": bool(feasible[rule])})
        return tried[-1]["coverage"]

    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=3)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    # Coverage mostly rises along the sequence, so begin at the edge of what is feasible. The class
    # gate can close a class as alpha grows, and then a smaller alpha codes more.
    for rule in {np.flatnonzero(feasible)[-1], (curve.kept * feasible).argmax()}:
        study.enqueue_trial({"rule": int(rule)})
    study.optimize(objective, n_trials=TRIALS)
    return tried
