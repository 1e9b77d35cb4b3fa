"""The decision to code or abstain, for each task and for the whole report."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

import numpy as np

from demur.abstention.head import Head
from demur.abstention.novelty import NoveltyGate
from demur.abstention.structure import Dependency, Exemption
from demur.abstention.summary import Rows, ScoreSummary


class Reason(IntEnum):
    """Why a task was not coded. Of several, the last here is given."""

    CODED = 0
    UNRELIABLE_CLASS = 1
    LOW_CONFIDENCE = 2
    ACCURACY_NOT_PROVED = 3
    CONTRADICTION = 4
    UNFAMILIAR = 5
    NOT_APPLICABLE = 6
    EMPTY_TEXT = 7

    @property
    def text(self) -> str:
        return self.name.lower().replace("_", " ")


@dataclass(frozen=True)
class Decisions(Rows):
    reasons: np.ndarray  # (reports, tasks)
    confidence: np.ndarray  # (reports, tasks) the chance that the guess is right
    auto: np.ndarray  # (reports,)


@dataclass(frozen=True)
class GateResult(Rows):
    """What is settled before any alpha is chosen. Each is (reports, tasks)."""

    reasons: np.ndarray
    expected_loss: np.ndarray
    confidence: np.ndarray


@dataclass(frozen=True)
class Gates:
    heads: list[Head]
    familiarity: list[NoveltyGate]
    dependencies: list[Dependency]
    exemptions: list[Exemption]

    def __call__(self, evidence: ScoreSummary) -> GateResult:
        guesses = evidence.guesses
        reasons = np.zeros(guesses.shape, np.int8)
        for dependency in self.dependencies:
            reasons[dependency.contradicted(guesses), dependency.fine] = Reason.CONTRADICTION
        for task, gate in enumerate(self.familiarity):
            familiar = gate.accepts(evidence.signs[:, task], guesses[:, task])
            reasons[~familiar, task] = Reason.UNFAMILIAR
        for exemption in self.exemptions:
            reasons[exemption.applies(guesses), exemption.task] = Reason.NOT_APPLICABLE
        reasons[evidence.empty] = Reason.EMPTY_TEXT
        judged = [head.judge(evidence.cues[:, task]) for task, head in enumerate(self.heads)]
        return GateResult(reasons, *np.stack(judged, axis=2))


@dataclass(frozen=True)
class TaskThreshold:
    """One task's certified choice. Without an alpha, it codes nothing."""

    alpha: float | None = None
    open_classes: list[int] = field(default_factory=list)

    def objections(self, guesses: np.ndarray, expected_loss: np.ndarray) -> np.ndarray:
        if self.alpha is None:
            return np.full(len(guesses), Reason.ACCURACY_NOT_PROVED)
        closed = Reason.UNRELIABLE_CLASS * ~np.isin(guesses, self.open_classes)
        # An expected loss above 2 alpha is an abstention probability above a half.
        return np.where(expected_loss > 2 * self.alpha, Reason.LOW_CONFIDENCE, closed)


@dataclass(frozen=True)
class Policy:
    """Without a screen, as in joint mode and the baseline, the network's own outputs decide."""

    screen: Gates | None = None
    rules: list[TaskThreshold] = field(default_factory=list)
    auto_doubt: float | None = None  # the most doubt that a whole report may pass with

    def decide(self, evidence: ScoreSummary) -> Decisions:
        if self.screen is None:
            reasons = np.where(evidence.declined, Reason.LOW_CONFIDENCE, Reason.CODED)
            reasons[evidence.empty] = Reason.EMPTY_TEXT
            return Decisions(reasons, evidence.probability, np.count_nonzero(reasons, axis=1) == 0)
        found = self.screen(evidence)
        reasons = apply_rules(self.rules, evidence.guesses, found)
        limit = -1.0 if self.auto_doubt is None else self.auto_doubt
        return Decisions(reasons, found.confidence, doubt(reasons, found.confidence) <= limit)

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Policy":
        """The inverse of `dataclasses.asdict`."""
        kinds = {
            "heads": Head,
            "familiarity": NoveltyGate,
            "dependencies": Dependency,
            "exemptions": Exemption,
        }
        screen = saved["screen"] and Gates(
            **{
                name: [kind(**item) for item in saved["screen"][name]]
                for name, kind in kinds.items()
            }
        )
        return cls(screen, [TaskThreshold(**rule) for rule in saved["rules"]], saved["auto_doubt"])


def apply_rules(rules: list[TaskThreshold], guesses: np.ndarray, found: GateResult) -> np.ndarray:
    objections = [
        rule.objections(guesses[:, i], found.expected_loss[:, i]) for i, rule in enumerate(rules)
    ]
    return np.maximum(found.reasons, np.stack(objections, axis=1))


def doubt(reasons: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    """A report's expected number of wrong codes; infinite unless all that applies is coded."""
    coded = reasons == Reason.CODED
    complete = (coded | (reasons == Reason.NOT_APPLICABLE)).all(1) & coded.any(1)
    return np.where(complete, ((1 - confidence) * coded).sum(1), np.inf)


def wholly_right(reasons: np.ndarray, guesses: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Whether every label present was coded, and rightly."""
    return ((labels < 0) | ((reasons == Reason.CODED) & (guesses == labels))).all(1)
