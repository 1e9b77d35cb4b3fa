"""Two models on the same labelled reports, by a paired permutation test over patients."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from demur.abstention.bound import RISK
from demur.audit.evaluation import DecidedBatch, labelled_decisions
from demur.audit.metrics import Answers
from demur.base.errors import InputError
from demur.base.names import find_name
from demur.classifier.model import Model
from demur.classifier.out_of_sample import ScoredBatch, recognise
from demur.corpus.synthetic import is_synthetic
from demur.text.tokeniser import as_texts

PERMUTATIONS = 10_000
Better = Literal["first", "second", "can't tell"]


@dataclass(frozen=True)
class Difference:
    first: float | None  # None: a share of no reports
    second: float | None
    p_value: float  # two-sided
    better: Better


@dataclass(frozen=True)
class TaskComparison:
    labelled: int
    accuracy: Difference
    coverage: Difference
    better: Better | Literal["each in one respect"]


@dataclass(frozen=True)
class Comparison:
    first: str  # a model's id
    second: str
    synthetic: bool
    reports: int
    left_out: int  # that either model trained on
    tasks: dict[str, TaskComparison]  # those that both models have, and the reports have labels for
    copied_labels: bool  # they may be one model's own codes, which would favour it

    def where_second_is_worse(self) -> list[str]:
        return [
            f"{task}'s {name} is {each.second:.1%} against {each.first:.1%}"
            for task, own in self.tasks.items()
            for name, each in (("accuracy", own.accuracy), ("coverage", own.coverage))
            if each.better == "first"
        ]


def compare_models(
    first: Model, second: Model, frames: Iterable[pd.DataFrame], machine_labels: bool = False
) -> Comparison | None:
    """None if one or the other trained on every report."""
    shared = {task: find_name(task, second.class_names) for task in first.class_names}
    if not any(shared.values()):
        raise InputError("The two models have no task in common.")
    read, batches = 0, list[tuple[DecidedBatch, ...]]()
    for frame in frames:
        read += len(frame)
        batches += _unseen_by_both(first, second, frame)
    if not batches:
        return None
    ours, theirs = (
        labelled_decisions(model, own, machine_labels)
        for model, own in zip((first, second), zip(*batches, strict=True), strict=True)
    )
    pairs = {
        task: (ours.decided.of_task(index), theirs.decided.of_task(second.task_index(name)))
        for index, (task, name) in enumerate(shared.items())
        if name and (ours.decided.labels[:, index] >= 0).any()
    }
    if not pairs:
        raise InputError("No report has a label for a task that both models have.")
    level = RISK / (2 * len(pairs))  # Bonferroni's, over both measures of every task
    return Comparison(
        first.id,
        second.id,
        first.synthetic or second.synthetic or is_synthetic(ours.table),
        len(ours.table),
        read - len(ours.table),
        {task: compare_answers(*pair, level) for task, pair in pairs.items()},
        bool(ours.decided.copied.any() or theirs.decided.copied.any()),
    )


def compare_answers(first: Answers, second: Answers, level: float) -> TaskComparison:
    def by_patient(*flags: np.ndarray) -> np.ndarray:
        return np.stack([np.bincount(first.patients, each) for each in flags], axis=1).astype(int)

    right = [by_patient(each.coded & each.right, each.coded) for each in (first, second)]
    coded = [by_patient(each.coded, np.ones(len(each))) for each in (first, second)]
    accuracy, coverage = (_difference(ours, theirs, level) for ours, theirs in (right, coded))
    winners = {accuracy.better, coverage.better} - {"can't tell"}
    if len(winners) > 1:
        return TaskComparison(len(first), accuracy, coverage, "each in one respect")
    return TaskComparison(len(first), accuracy, coverage, max(winners, default=accuracy.better))


def _unseen_by_both(
    first: Model, second: Model, frame: pd.DataFrame
) -> list[tuple[DecidedBatch, ...]]:
    texts = as_texts(frame["text"])
    inferences, seen = zip(*(recognise(model, texts) for model in (first, second)), strict=True)
    rows = np.flatnonzero(~np.any(seen, axis=0))
    decided = (DecidedBatch.of(ScoredBatch(frame.iloc[rows], x.take(rows))) for x in inferences)
    return [tuple(decided)] if len(rows) else []


def _difference(first: np.ndarray, second: np.ndarray, level: float) -> Difference:
    """Each is (patients, 2): a share's numerator and denominator."""
    ours, theirs = first.sum(0), second.sum(0)
    shares = [float(hits / total) if total else None for hits, total in (ours, theirs)]
    if shares[0] is None or shares[1] is None:
        return Difference(shares[0], shares[1], 1.0, "can't tell")
    # Patients with the same change are alike, so only the number of them swapped is drawn.
    changes, patients = np.unique(second - first, axis=0, return_counts=True)
    swapped = np.random.default_rng(0).binomial(patients, 0.5, (PERMUTATIONS, len(patients)))
    one, other = (ours + swapped @ changes).T, (theirs - swapped @ changes).T
    gaps = np.abs(one[0] / one[1].clip(min=1) - other[0] / other[1].clip(min=1))
    as_large = np.count_nonzero(gaps >= abs(shares[0] - shares[1]) - 1e-12)
    p_value = (as_large + 1) / (PERMUTATIONS + 1)
    winner: Better = "first" if shares[0] > shares[1] else "second"
    return Difference(shares[0], shares[1], p_value, winner if p_value < level else "can't tell")
