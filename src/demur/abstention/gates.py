"""The checks that do not depend on alpha, and the head's estimate of each guess."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from demur.abstention.decisions import Reason
from demur.abstention.head import Head
from demur.abstention.held_out import HeldOut
from demur.abstention.novelty import NoveltyGate
from demur.abstention.settings import PolicySettings
from demur.abstention.structure import Dependency, Exemption, find_exemptions
from demur.abstention.summary import ScoreSummary
from demur.base.rows import Rows

LEAST_CONFIDENCE = 2 / 3  # or a task's easy reports would pay for codes that are likely wrong
LEAST_WEAK_CONFIDENCE = 0.95  # with a weak top logit, since the head saw no out-of-scope text


@dataclass(frozen=True)
class GateResult(Rows):
    """Each array is (reports, tasks)."""

    reasons: np.ndarray
    expected_loss: np.ndarray
    confidence: np.ndarray
    familiarity: np.ndarray


@dataclass(frozen=True)
class Gates:
    heads: list[Head]  # one a task
    novelty: list[NoveltyGate]  # likewise
    dependencies: list[Dependency]
    exemptions: list[Exemption]

    @classmethod
    def fit(
        cls,
        held_out: HeldOut,
        class_counts: list[int],
        dependencies: list[Dependency],
        settings: Sequence[PolicySettings],
    ) -> "Gates":
        heads, novelty, labelled = [], [], held_out.labels >= 0
        for task, known in enumerate(labelled.T):
            own = known, task
            guesses = held_out.guesses[own]
            right = guesses == held_out.labels[own]
            heads.append(Head.of_task(held_out, task, settings[task].ridge))
            features = held_out.novelty_features[own]
            novelty.append(NoveltyGate.fit(features, guesses, right, class_counts[task]))
        passed = ~held_out.held.any(1)
        exemptions = find_exemptions(held_out.guesses[passed], labelled[passed])
        return cls(heads, novelty, dependencies, exemptions)

    def apply(self, summary: ScoreSummary) -> GateResult:
        guesses = summary.guesses
        estimates = [head.predict(summary.head_inputs[:, i]) for i, head in enumerate(self.heads)]
        expected_loss, confidence = np.stack(estimates, axis=2)
        weak = [gate.weak(summary.novelty_features[:, i]) for i, gate in enumerate(self.novelty)]
        least = np.where(np.stack(weak, axis=1), LEAST_WEAK_CONFIDENCE, LEAST_CONFIDENCE)
        reasons = (Reason.LOW_CONFIDENCE * (confidence < least)).astype(np.int8)
        familiarity = np.ones(guesses.shape)
        for dependency in self.dependencies:
            reasons[dependency.contradicted(guesses), dependency.fine] = Reason.CONTRADICTION
        for task, gate in enumerate(self.novelty):
            familiarity[:, task] = gate.ratios(summary.novelty_features[:, task], guesses[:, task])
            reasons[familiarity[:, task] < gate.min_ratio, task] = Reason.UNFAMILIAR
        for exemption in self.exemptions:
            reasons[exemption.applies(guesses), exemption.task] = Reason.NOT_APPLICABLE
        reasons = np.maximum(reasons, summary.held)
        reasons[summary.empty] = Reason.EMPTY_TEXT
        return GateResult(reasons, expected_loss, confidence, familiarity)
