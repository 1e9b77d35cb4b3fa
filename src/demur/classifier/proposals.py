"""Cases proposed by patient, date and organ, for reports that no column assigns to one."""

from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

import numpy as np

from demur.abstention.decisions import Reason

# A report that shows no tumour can't be placed with one, and is listed alone.
_NO_TUMOUR = {
    Reason.MAY_NOT_BE_REPORTABLE,
    Reason.NO_CANCER,
    Reason.NOT_COLLECTED,
    Reason.EMPTY_TEXT,
}
_ANY_ORGAN = {Reason.MULTIPLE_PRIMARIES, Reason.CHANGED_DIAGNOSIS}


class Clues(NamedTuple):
    """Of one report."""

    row: int
    patient: int
    day: float  # NaN if it has no date
    organ: int  # guessed
    reason: int  # for which the organ is not coded, or 0
    side: int  # coded, or -1


@dataclass
class _Proposal:
    first: Clues
    side: int
    doubtful: bool
    rows: list[int] = field(default_factory=list)


def propose_cases(reports: list[Clues], window: int) -> tuple[np.ndarray, np.ndarray]:
    """Each report's case, and whether that case is doubtful. A `window` of 0 ignores the dates."""
    cases, doubtful = np.zeros(len(reports), int), np.zeros(len(reports), bool)
    # Reports whose organ is coded come first, so that the others can be placed with them.
    ordered = sorted(reports, key=lambda x: (x.patient, x.reason > 0, np.nan_to_num(x.day)))
    for _, own in groupby(ordered, key=lambda report: report.patient):
        proposals: list[_Proposal] = []
        for report in own:
            _place(report, proposals, window)
        for each in proposals:
            cases[each.rows], doubtful[each.rows] = each.first.row, each.doubtful
    return cases, doubtful


def _place(report: Clues, proposals: list[_Proposal], window: int) -> None:
    tumours = [each for each in proposals if each.first.reason not in _NO_TUMOUR]
    if report.reason in _NO_TUMOUR:
        tumours = []
    alike = [
        each
        for each in tumours
        if report.reason in _ANY_ORGAN
        or (each.first.organ == report.organ and not 0 <= each.side != report.side >= 0)
        # A metastasis may be of a cancer that no other report shows.
        if Reason.METASTASIS not in (report.reason, each.first.reason)
    ]
    fitting = [each for each in alike if not 0 < window < abs(report.day - each.first.day)]
    if not fitting:
        # It may be a recurrence of an earlier tumour, or have its organ wrong.
        doubtful = bool(alike) or (report.reason > 0 and bool(tumours))
        proposals.append(_Proposal(report, report.side, doubtful, [report.row]))
        return
    chosen = fitting[0]
    chosen.rows.append(report.row)
    chosen.side = max(chosen.side, report.side)
    undated = window > 0 and np.isnan(report.day - chosen.first.day)
    for each in fitting:
        each.doubtful |= undated or len(fitting) > 1
