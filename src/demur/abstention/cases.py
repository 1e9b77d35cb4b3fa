"""A case's decisions, from those of its reports.

For each task, the surest report gives the guess. The head also learns how far the other reports
support or oppose it, and the alphas are certified on whole cases.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from demur.abstention.decisions import Decisions, Reason
from demur.abstention.held_out import HeldOut
from demur.abstention.policy import Policy
from demur.abstention.search import TuningResult
from demur.abstention.summary import ScoreSummary

LEAST_SEVERAL = 30  # held-out cases with several reports, from which to learn how they combine
_WHOLE_CASE = (Reason.MULTIPLE_PRIMARIES, Reason.CHANGED_DIAGNOSIS)  # one such report holds it


@dataclass(frozen=True)
class CaseCertificate:
    results: dict[str, TuningResult]  # by task, and under "auto" for the whole case
    policy: Policy
    cases: int  # held out


class Combined(NamedTuple):
    """A row a case."""

    summary: ScoreSummary  # of the deciding reports
    agreement: np.ndarray  # (cases, tasks, 3) more inputs for the head
    deciding: np.ndarray  # (cases, tasks) a report's row
    counted: np.ndarray  # (cases, tasks) how many reports have a say

    def with_agreement(self) -> ScoreSummary:
        inputs = np.concatenate([self.summary.head_inputs, self.agreement], axis=2)
        return replace(self.summary, head_inputs=inputs)


def combine(summary: ScoreSummary, reasons: np.ndarray, cases: np.ndarray) -> Combined:
    """`cases` numbers them from 0. A held report has no say, and some hold their whole case."""
    count, tasks = cases.max(initial=-1) + 1, np.arange(reasons.shape[1])
    doubted = (reasons == Reason.MAY_NOT_BE_REPORTABLE) | (reasons > Reason.METASTASIS)
    reasons = np.where(doubted.any(1)[:, None], reasons.max(1)[:, None], reasons)
    has_say = reasons <= Reason.NOT_APPLICABLE
    strength = -np.log(1.0001 - summary.probability).clip(max=0) * has_say
    rank = np.where(has_say, strength, -reasons)  # with no say at all, the mildest hold decides
    ends = np.bincount(cases, minlength=count).cumsum() - 1
    deciding = np.stack([np.lexsort((rank[:, task], cases))[ends] for task in tasks], axis=1)
    chosen = deciding, tasks

    def by_case(operation: np.ufunc, values: np.ndarray) -> np.ndarray:
        totals = np.zeros((count, len(tasks)), values.dtype)
        operation.at(totals, cases, values)
        return totals

    agrees = summary.guesses == summary.guesses[chosen][cases]
    support = (by_case(np.add, strength * agrees) - strength[chosen]).clip(min=0)
    rival, counted = by_case(np.maximum, strength * ~agrees), by_case(np.add, has_say.astype(int))
    held = np.where(has_say[chosen], 0, reasons[chosen])
    held = np.maximum(held, by_case(np.maximum, reasons * np.isin(reasons, _WHOLE_CASE)))
    contradicted = by_case(np.maximum, ~agrees & (reasons == Reason.CODED))
    combined = ScoreSummary(
        summary.choices[chosen],
        summary.probability[chosen],
        summary.head_inputs[chosen],
        summary.novelty_features[chosen],
        summary.declined[chosen],
        summary.empty[deciding].all(1),
        np.maximum(held, Reason.CONTRADICTION * contradicted).astype(np.int8),
    )
    agreement = np.dstack([np.log1p(support), rival, counted > 1]).astype(np.float32)
    return Combined(combined, agreement, deciding, counted)


def held_out_cases(held_out: HeldOut, decisions: Decisions) -> HeldOut:
    """The held-out predictions, a row a case. Dismissed reports are in none."""
    held_out, reasons = held_out[~decisions.dismissed], decisions.reasons[~decisions.dismissed]
    _, first, cases = np.unique(held_out.cases, return_index=True, return_inverse=True)
    combined = combine(held_out, reasons, cases)
    chosen = combined.deciding, np.arange(reasons.shape[1])
    return HeldOut(
        **vars(combined.with_agreement()),
        labels=held_out.labels[chosen],
        losses=held_out.losses[chosen],
        patients=held_out.patients[first],
        deployed=held_out.deployed[first],
        cases=np.arange(len(first)),
    )


def decide_cases(
    combined: Combined, certificate: CaseCertificate | None, for_reports: Policy
) -> Decisions:
    """Without a certificate for cases, only what rests on a single report is proved."""
    if certificate:
        return certificate.policy.decide(combined.with_agreement())
    unproved = Reason.ACCURACY_NOT_PROVED * (combined.counted > 1) * bool(for_reports.gates)
    held = np.maximum(combined.summary.held, unproved).astype(np.int8)
    return replace(for_reports, screen=None).decide(replace(combined.summary, held=held))
