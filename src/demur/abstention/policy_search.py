"""Optuna's search of a task's alpha together with the settings of its head and class gate.

It runs on patients that then take no part in the bound, so the bound need not allow for it.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from demur.abstention.class_gate import class_thresholds
from demur.abstention.gated import Gated
from demur.abstention.gates import Gates
from demur.abstention.head import FITTED_ALPHA, Head
from demur.abstention.held_out import HeldOut
from demur.abstention.search import ThresholdCurve, Trial, new_study
from demur.abstention.settings import MARGIN, PolicySettings

if TYPE_CHECKING:
    import optuna

TRIALS = 24


def search_policy(
    gates: Gates, fit: HeldOut, search: HeldOut, task: int, promise: float, seed: int
) -> tuple[PolicySettings, list[Trial]]:
    """The settings that code most of `search` at the aim. The `gates` were fitted on `fit`."""
    fit, search = (each[each.labels[:, task] >= 0] for each in (fit, search))
    right, tried = search.guesses[:, task] == search.labels[:, task], list[Trial]()

    def objective(trial: "optuna.Trial") -> float:
        settings = PolicySettings(
            trial.suggest_float("ridge", 2, 200, log=True), trial.suggest_float("prior_cases", 3, 8)
        )
        alpha = np.array([trial.suggest_float("alpha", FITTED_ALPHA, 1, log=True)])
        heads = list(gates.heads)
        heads[task] = Head.of_task(fit, task, settings.ridge)
        fitted, test = (Gated.of(replace(gates, heads=heads), each) for each in (fit, search))
        [threshold] = class_thresholds(fitted, task, alpha, promise, settings.prior_cases)
        kept = threshold.codes(test.guesses[:, task], test.expected_loss[:, task])
        kept &= test.reasons[:, task] == 0
        curve = ThresholdCurve.trace(alpha, [kept], right, test.confidence[:, task], test.patients)
        shortfall = promise + MARGIN - curve.trial(0, False).accuracy
        trial.set_constraint("shortfall", shortfall)
        tried.append(replace(curve.trial(0, shortfall <= 0), settings=settings))
        return tried[-1].coverage

    if len(fit) and len(search):
        study = new_study(seed)
        study.enqueue_trial(vars(PolicySettings()))
        study.optimize(objective, n_trials=TRIALS)
    best = max((each for each in tried if each.feasible), key=lambda x: x.coverage, default=None)
    return (best and best.settings) or PolicySettings(), tried
