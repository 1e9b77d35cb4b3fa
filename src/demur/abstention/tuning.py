"""From held-out predictions to a policy whose accuracy is proved."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from demur.abstention.baseline import Baseline
from demur.abstention.class_gate import class_thresholds
from demur.abstention.decisions import Reason
from demur.abstention.gated import Gated, Split, candidates, poolable
from demur.abstention.gates import Gates
from demur.abstention.held_out import HeldOut
from demur.abstention.policy import Policy, TaskThreshold
from demur.abstention.policy_search import search_policy
from demur.abstention.screen import Screen
from demur.abstention.search import ThresholdCurve, Trial, TuningResult, choose, explain_failure
from demur.abstention.settings import PolicySettings
from demur.abstention.structure import Dependency, Prerequisite
from demur.abstention.whole_report import tune_auto
from demur.corpus.splits import assign_folds

FOLDS = 10
SEARCH_FROM = 8000  # held-out patients; the bound can then spare a fifth of them for the search
SPLIT_FROM = 50_000  # held-out reports; enough to fit, certify and check `auto` on separate ones


def tune(
    held_out: HeldOut,
    class_counts: list[int],
    promises: Sequence[float],
    dependencies: Sequence[Dependency] = (),
    seed: int = 0,
    prerequisites: Sequence[Prerequisite] = (),
    screen: Screen | None = None,
    required: Sequence[int] | None = None,
) -> tuple[Policy, list[TuningResult]]:
    """The policy, and the result for each task and then for the whole report."""
    if screen:
        held_out = screen.screened(held_out, class_counts)
    needed = set(required or range(len(promises)))
    needed |= {each.needs for each in prerequisites if each.task in needed}
    needed |= {screen.task} if screen else set()
    outline = Policy(
        prerequisites=list(prerequisites),
        screen=screen,
        required_tasks=sorted(needed),
        # Under a lower promise for the whole, the codes that it adds could break a task's.
        whole_codes=len(needed) > 1 and len({promises[task] for task in needed}) == 1,
    )
    settings = [PolicySettings()] * len(promises)
    return _Tuning(
        held_out, class_counts, promises, list(dependencies), seed, outline, settings
    ).run()


@dataclass
class _Tuning:
    held_out: HeldOut
    class_counts: list[int]
    promises: Sequence[float]
    dependencies: list[Dependency]
    seed: int
    outline: Policy  # without gates or thresholds
    settings: list[PolicySettings]

    def run(self) -> tuple[Policy, list[TuningResult]]:
        """`auto` is tuned first, since the codes that it adds count in their tasks' promises.

        It is certified again at the end, when the tasks have closed some classes.
        """
        tasks, required = range(len(self.promises)), self.outline.required_tasks or []
        promise = min(self.promises[task] for task in required)
        deployed, for_tasks, for_auto, searched = self._prepare()
        for_auto, limit = poolable(for_auto, required), np.inf
        if self.outline.whole_codes:
            ungated = [self._policy(each, {}) for each in for_auto]
            limit = tune_auto(for_auto, ungated, promise, self.seed).threshold or 0.0
        needs, tuned = (
            {each.task: each.needs for each in self.outline.prerequisites},
            dict[int, TuningResult](),
        )
        for task in sorted(tasks, key=needs.__contains__):
            needed = {needs[task]: tuned[needs[task]]} if task in needs else {}
            result = self._tune_task(task, poolable(for_tasks, [task]), needed, limit)
            tuned[task] = replace(result, trials=searched.get(task, []) + result.trials)
        if not limit:  # then no code is added, and each field's own cut may yet make whole reports
            self.outline, limit = replace(self.outline, whole_codes=False), np.inf
        policies = [self._policy(each, tuned) for each in for_auto]
        whole, policy = (
            tune_auto(for_auto, policies, promise, self.seed, limit),
            self._policy(deployed, tuned),
        )
        policy = replace(policy, auto_threshold=whole.threshold)
        policy = replace(policy, baselines=_baselines(policy, deployed))
        return policy, [*(tuned[task] for task in tasks), whole]

    def _prepare(self) -> tuple[Split, list[Split], list[Split], dict[int, list[Trial]]]:
        """The gates to deploy, the splits for the tasks and for `auto`, and the search's trials."""
        fold, searched = assign_folds(self.held_out.patients, FOLDS, self.seed), {}
        if len(self.held_out) >= SPLIT_FROM:  # separate sets of patients make the bounds exact
            searched = self._search(fold < 2, fold == 2)
            for_tasks = self._split(fold < 3, (fold >= 3) & (fold < 7))
            for_auto = for_tasks._replace(test=Gated.of(for_tasks.gates, self.held_out[fold >= 7]))
            return for_tasks, [for_tasks], [for_auto], searched
        if len(np.unique(self.held_out.patients)) >= SEARCH_FROM:
            searched = self._search(fold >= 2, fold < 2)
        splits = [self._split(fold != k, fold == k) for k in np.unique(fold)[2 * bool(searched) :]]
        return self._split(fold >= 0, fold < 0), splits, splits, searched

    def _split(self, fit: np.ndarray, test: np.ndarray) -> Split:
        gates = Gates.fit(self.held_out[fit], self.class_counts, self.dependencies, self.settings)
        return Split(gates, *(Gated.of(gates, self.held_out[rows]) for rows in (fit, test)))

    def _search(self, fit: np.ndarray, search: np.ndarray) -> dict[int, list[Trial]]:
        gates, parts = self._split(fit, search).gates, (self.held_out[fit], self.held_out[search])
        found = [
            search_policy(gates, *parts, task, promise, self.seed)
            for task, promise in enumerate(self.promises)
        ]
        self.settings = [settings for settings, _ in found]
        return {task: trials for task, (_, trials) in enumerate(found)}

    def _thresholds(self, split: Split, task: int, alphas: np.ndarray) -> list[TaskThreshold]:
        promise, prior_cases = self.promises[task], self.settings[task].prior_cases
        return class_thresholds(split.fit, task, alphas, promise, prior_cases)

    def _threshold(self, split: Split, task: int, result: TuningResult) -> TaskThreshold:
        if result.threshold is None:
            return TaskThreshold()
        return self._thresholds(split, task, np.array([result.threshold]))[0]

    def _policy(self, split: Split, tuned: dict[int, TuningResult]) -> Policy:
        thresholds = [self._threshold(split, task, tuned[task]) for task in sorted(tuned)]
        return replace(self.outline, gates=split.gates, thresholds=thresholds)

    def _tune_task(
        self, task: int, splits: list[Split], needed: dict[int, TuningResult], limit: float
    ) -> TuningResult:
        """`needed` is the result of the task that it rests on, and `limit` is that of `auto`."""
        splits = [each._replace(test=each.test[each.test.labels[:, task] >= 0]) for each in splits]
        tested, promise = Gated.join([each.test for each in splits]), self.promises[task]
        loss, right = tested.expected_loss[:, task], (tested.guesses == tested.labels)[:, task]

        def trace(alphas: np.ndarray, kept: Iterable[np.ndarray]) -> ThresholdCurve:
            confidence = tested.confidence[:, task]
            return ThresholdCurve.trace(alphas, kept, right, confidence, tested.patients)

        alphas = candidates(loss[tested.reasons[:, task] == 0]) / 2
        kept = np.hstack([self._kept(each, task, alphas, needed, limit) for each in splits])
        # The other folds' networks must not make up for the errors of the deployed one.
        own = kept[:, tested.deployed]
        allowed = (own & right[tested.deployed]).sum(1) >= promise * own.sum(1)
        if result := choose(trace(alphas, kept), promise, self.seed, allowed):
            return result
        # A failure is explained without the class gate, which more reports would open, and with the
        # unsure guesses, which may be all that a weak model has.
        eligible = tested.reasons[:, task] <= Reason.LOW_CONFIDENCE
        alphas = candidates(loss[eligible]) / 2
        return explain_failure(trace(alphas, (eligible & (loss <= 2 * x) for x in alphas)), promise)

    def _kept(
        self,
        split: Split,
        task: int,
        alphas: np.ndarray,
        needed: dict[int, TuningResult],
        limit: float,
    ) -> np.ndarray:
        """(alphas, reports): which of a split's test reports are coded."""
        test, policy = split.test, self._policy(split, {})
        errors = policy.expected_errors(policy.whole_reasons(test.guesses, test), test.confidence)
        whole = (errors <= limit) & policy.whole_codes

        def codes(threshold: TaskThreshold, task: int) -> np.ndarray:
            own = test.guesses[:, task], test.expected_loss[:, task]
            passes = whole & (task in (policy.required_tasks or ()))
            return threshold.codes(*own, passes) & (test.reasons[:, task] == 0)

        kept = np.array([codes(each, task) for each in self._thresholds(split, task, alphas)])
        for other, result in needed.items():
            kept &= codes(self._threshold(split, other, result), other)
        return kept


def _baselines(policy: Policy, split: Split) -> list[Baseline]:
    fitted, baselines = split.fit, []
    reasons = policy.decide_gated(fitted.guesses, fitted).reasons
    for task, gate in enumerate(split.gates.novelty):
        own = fitted.reasons[:, task] < Reason.NOT_APPLICABLE, task
        coded, deployed = reasons[own] == Reason.CODED, fitted.deployed[own[0]]
        baselines.append(
            Baseline.fit(gate, fitted.guesses[own], fitted.familiarity[own], coded, deployed)
        )
    return baselines
