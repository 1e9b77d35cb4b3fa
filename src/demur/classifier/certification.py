"""A model's certificate: for its reports, for its dismissals and for its cases."""

from dataclasses import replace

import numpy as np

from demur.abstention import joint
from demur.abstention.cases import LEAST_SEVERAL, CaseCertificate, held_out_cases
from demur.abstention.certificate import Certificate
from demur.abstention.decisions import Decisions
from demur.abstention.held_out import HeldOut
from demur.abstention.policy import Policy
from demur.abstention.screen import Screen
from demur.abstention.search import TuningResult
from demur.abstention.settings import TuningSettings
from demur.abstention.structure import find_prerequisites
from demur.abstention.tuning import tune
from demur.base.errors import InputError
from demur.classifier.fitting import joint_targets
from demur.classifier.model import Model
from demur.oncology.code_column import dismissal_class


def issue_certificate(
    model: Model, held_out: HeldOut | None, settings: TuningSettings
) -> Certificate:
    promises, screen = settings.promises(list(model.class_names)), None
    required = settings.required_among(list(promises))
    if dismissal := dismissal_class(model.class_names):
        screen = Screen(*dismissal, needs_hold=model.holds.screener is not None)
    if model.settings.mode != "held_out":
        results, policy = (
            _joint_results(model, promises),
            Policy(screen=screen, required_tasks=required),
        )
        return Certificate.issue(model.weights_id, promises, results, policy, held_out)
    if held_out is None:
        raise InputError("A saved model keeps no held-out predictions to tune on: fit it again.")
    screen = screen and screen.fit(held_out, settings.sensitivity)
    policy, results = _tune(model, held_out, promises, required, screen)
    decisions = policy.decide(held_out)
    screening = (
        screen.result(held_out, decisions.dismissed, settings.sensitivity) if screen else None
    )
    reports = screen.screened(held_out, model.class_counts) if screen else held_out
    for_cases = _certify_cases(
        model, reports, decisions, promises, policy.required_tasks or required
    )
    return Certificate.issue(
        model.weights_id, promises, results, policy, held_out, screening, for_cases
    )


def _tune(
    model: Model,
    held_out: HeldOut,
    promises: dict[str, float],
    required: list[int],
    screen: Screen | None = None,
) -> tuple[Policy, dict[str, TuningResult]]:
    policy, results = tune(
        held_out,
        model.class_counts,
        list(promises.values()),
        model.dependencies,
        model.settings.seed,
        find_prerequisites(list(promises)),
        screen,
        required,
    )
    return policy, dict(zip([*promises, "auto"], results, strict=True))


def _certify_cases(
    model: Model,
    held_out: HeldOut,
    decisions: Decisions,
    promises: dict[str, float],
    required: list[int],
) -> CaseCertificate | None:
    if np.count_nonzero(np.bincount(held_out.cases[~decisions.dismissed]) > 1) < LEAST_SEVERAL:
        return None
    cases = model.holds.apply(held_out_cases(held_out, decisions))
    policy, results = _tune(model, cases, promises, required)
    results = {name: replace(each, trials=[]) for name, each in results.items()}
    return CaseCertificate(results, policy, len(cases))


def _joint_results(model: Model, promises: dict[str, float]) -> dict[str, TuningResult]:
    """There are none in the mode `none`."""
    targets = zip(promises.items(), joint_targets(model.settings, promises), strict=False)
    last = model.curves["final"][-1]
    return {task: joint.result(target, promise, last, task) for (task, promise), target in targets}
