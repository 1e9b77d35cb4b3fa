"""Reports' decisions as a table of cases."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from demur.abstention.cases import combine, decide_cases
from demur.abstention.decisions import Decisions, Reason
from demur.abstention.drift import DriftCheck
from demur.abstention.summary import ScoreSummary
from demur.base.names import find_name
from demur.classifier.feed import Answered, laboratories_of
from demur.classifier.model import Model
from demur.classifier.proposals import Clues, propose_cases
from demur.corpus.cases import number_cases, singletons_for_missing
from demur.corpus.column_names import CASE, DATE, ROLES
from demur.corpus.splits import number_groups, read_dates
from demur.oncology.fields import ORGAN_FIELD, SIDE_FIELD, task_for

DECIDED_BY, REPORTS = "_decided_by", "reports"


@dataclass(frozen=True)
class CodedCases:
    reports: pd.DataFrame  # those that are not dismissed
    members: np.ndarray  # (reports,) each one's case
    named: np.ndarray  # (cases,) by a column, and not proposed
    summary: ScoreSummary
    decisions: Decisions
    deciding: np.ndarray  # (cases, tasks) a row of `reports`

    @classmethod
    def of(
        cls, model: Model, answered: Answered, window: int, drift: DriftCheck | None = None
    ) -> "CodedCases":
        """The reports' decisions are final, and `drift` is the check that they went through."""
        kept = ~answered.decisions.dismissed
        reports, summary = answered.reports[kept].reset_index(drop=True), answered.summary[kept]
        reasons, certificate = answered.decisions.reasons[kept], model.require_certificate()
        members, named, doubtful = _assign(model, reports, summary.guesses, reasons, window)
        first = np.unique(members, return_index=True)[1]
        combined = combine(summary, reasons, members)
        held = np.maximum(combined.summary.held, Reason.DOUBTFUL_CASE * doubtful[first, None])
        whole = model.holds.apply(replace(combined.summary, held=held.astype(np.int8)))
        combined = combined._replace(summary=whole)
        decisions = decide_cases(combined, certificate.for_cases, certificate.policy)
        if drift and drift.drifted:  # a class that drifted in any of a case's laboratories
            each = drift.withhold(
                whole.guesses[members], decisions[members], laboratories_of(reports)
            )
            np.maximum.at(decisions.reasons, members, each.reasons)
            np.minimum.at(decisions.auto, members, each.auto)
        return cls(reports, members, named[first], whole, decisions, combined.deciding)

    def table(self, model: Model) -> pd.DataFrame:
        """`predict`'s columns, with the ids of the reports. A proposal has its first one's id."""
        ids = pa.array(self.reports["id"].astype("string"), pa.large_string())
        order = np.argsort(self.members, kind="stable")
        offsets = np.append(0, np.bincount(self.members, minlength=len(self.named)).cumsum())
        first = self.reports.iloc[order[offsets[:-1]]].reset_index(drop=True)
        names = first["id"].astype("string").mask(self.named, first.get(CASE))
        table = model.formatter.table(pa.array(names), self.summary, self.decisions, model.id)
        table.insert(1, ROLES["group"], first["group"].astype("string"))
        if date := find_name(DATE, first.columns):
            table.insert(2, DATE, first[date].astype("string"))
        for index, task in enumerate(model.class_names):
            decided_by = ids.take(self.deciding[:, index]).to_pandas()
            table.insert(list(table).index(f"{task}_reason") + 1, task + DECIDED_BY, decided_by)
        return table.assign(
            **{REPORTS: pa.LargeListArray.from_arrays(offsets, ids.take(order)).to_pylist()}
        )


def _assign(
    model: Model, reports: pd.DataFrame, guesses: np.ndarray, reasons: np.ndarray, window: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each report: its case, whether a column names that, and whether it is doubtful."""
    cases, doubtful = np.full(len(reports), -1), np.zeros(len(reports), bool)
    if CASE in reports and CASE not in model.class_names:
        cases = number_cases(reports[CASE], reports["group"])
    named, patients = cases >= 0, singletons_for_missing(number_groups(reports["group"]))
    if len(rows := np.flatnonzero(~named)):
        clues = _clues(model, reports.iloc[rows], patients[rows], guesses[rows], reasons[rows])
        proposed, doubtful[rows] = propose_cases(clues, window)
        cases[rows] = len(reports) + proposed
        # It may belong to a case of its patient's that is named.
        doubtful[rows] |= np.isin(patients[rows], patients[named])
    return singletons_for_missing(cases), named, doubtful


def _clues(
    model: Model,
    reports: pd.DataFrame,
    patients: np.ndarray,
    guesses: np.ndarray,
    reasons: np.ndarray,
) -> list[Clues]:
    tasks, count = list(model.class_names), len(reports)
    days, organs, sides = np.full(count, np.nan), np.zeros(count, int), np.full(count, -1)
    held = np.where(reasons > Reason.NOT_APPLICABLE, reasons, 0).max(1)
    if date := find_name(DATE, reports.columns):
        days = ((read_dates(reports[date]) - pd.Timestamp(0)) / pd.Timedelta(days=1)).to_numpy()
    if task := task_for(ORGAN_FIELD, tasks):
        organs, held = guesses[:, tasks.index(task)], reasons[:, tasks.index(task)]
    if task := task_for(SIDE_FIELD, tasks):
        sides = np.where(reasons == Reason.CODED, guesses, -1)[:, tasks.index(task)]
    columns = (each.tolist() for each in (patients, days, organs, held, sides))
    return list(map(Clues, range(count), *columns))
