"""A whole file's decisions, which are final only once its drift check has seen all of it."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from demur.abstention.decisions import Decisions
from demur.abstention.drift import DriftCheck
from demur.abstention.summary import ScoreSummary
from demur.base.names import find_name
from demur.classifier.model import Model
from demur.corpus.column_names import LABORATORY

_IN_MEMORY = 1 << 24  # bytes; the rest waits in a nameless file


@dataclass(frozen=True)
class Drift:
    laboratory: str | None  # None: in the whole file
    task: str
    name: str  # of the class
    reports: int  # guessed as the class
    codes: int  # which are withheld

    def __str__(self) -> str:
        where = f" from {self.laboratory}" if self.laboratory else ""
        return (
            f"Drift: the {self.reports:,} reports{where} guessed as {self.task} {self.name} are "
            f"unlike those that were certified, so {self.codes:,} codes are withheld."
        )


class Answered(NamedTuple):
    reports: pd.DataFrame  # without their texts
    summary: ScoreSummary
    decisions: Decisions

    @classmethod
    def join(cls, batches: Sequence["Answered"]) -> "Answered":
        tables, summaries, decisions = zip(*batches, strict=True)
        table = pd.concat(tables, ignore_index=True)
        return cls(table, ScoreSummary.join(summaries), Decisions.join(decisions))


class Feed:
    """Gives its batches back with drifted classes withheld. `drift` is known from the first on."""

    def __init__(self, model: Model, batches: Iterable[Answered], drift_check: bool = True) -> None:
        self.model, self._batches = model, batches
        self.check = DriftCheck(model.require_certificate().policy) if drift_check else None

    @property
    def drift(self) -> list[Drift]:
        return named_drift(self.model, self.check) if self.check else []

    def __iter__(self) -> Iterator[Answered]:
        if not (check := self.check):
            yield from self._batches
            return
        with tempfile.SpooledTemporaryFile(_IN_MEMORY) as spool:
            count = 0
            for batch in self._batches:
                check.add(batch.summary.guesses, batch.decisions, laboratories_of(batch.reports))
                pickle.dump(batch, spool)
                count += 1
            spool.seek(0)
            for reports, summary, decisions in (pickle.load(spool) for _ in range(count)):
                decisions = check.withhold(summary.guesses, decisions, laboratories_of(reports))
                yield Answered(reports, summary, decisions)


def without_drift(model: Model, answered: Answered) -> tuple[Answered, DriftCheck]:
    """The same for reports that are all in memory."""
    check, (reports, summary, decisions) = DriftCheck(model.require_certificate().policy), answered
    check.add(summary.guesses, decisions, laboratories := laboratories_of(reports))
    return Answered(
        reports, summary, check.withhold(summary.guesses, decisions, laboratories)
    ), check


def named_drift(model: Model, check: DriftCheck) -> list[Drift]:
    tasks, names = list(model.class_names), list(model.class_names.values())
    return [
        Drift(
            each.laboratory,
            tasks[each.task],
            names[each.task][each.number],
            each.reports,
            each.codes,
        )
        for each in check.drifted
    ]


def laboratories_of(reports: pd.DataFrame) -> np.ndarray | None:
    """Each report's, whatever its letter case; None where it has none."""
    if (column := find_name(LABORATORY, reports.columns)) is None:
        return None
    names = reports[column].astype("string").str.strip().str.upper()
    return names.mask(names == "").to_numpy(object, na_value=None)
