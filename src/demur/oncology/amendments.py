"""Whether a report withdraws or changes its own diagnosis."""

import numpy as np

from demur.base.kernels import Record, subroutine
from demur.oncology import cues
from demur.oncology.context import REACH_BACK, cue_before, cue_beside
from demur.oncology.cues import CueTables
from demur.oncology.mentions import Report, deciding_section, show

_CHANGES = cues.STATES_CHANGE | cues.CHANGE_VERB | cues.RESTATES


@subroutine
def changes_diagnosis(report: Report, tables: CueTables) -> bool:
    """Whether it says so, or an addendum gives another diagnosis."""
    for at, match in enumerate(report.matches):
        if match.role & _CHANGES and report.sections[at] != cues.HISTORY:
            subject = _what_changes(report.matches, at)
            if subject >= 0 and cue_before(report.matches, at, cues.NEGATES, 2) < 0:
                report.evidence[at] = report.evidence[subject] = True
                return True
    for mention in report.mentions:
        if mention.affirmed and mention.section == cues.ADDENDUM:
            if not _contradicts(report, mention, tables):
                return False
            show(report, mention)
            return True
    return False


@subroutine
def _what_changes(matches: np.ndarray, at: int) -> int:
    if matches[at].role & cues.STATES_CHANGE:
        return at
    subject = cue_beside(matches, at, cues.CHANGE_SUBJECT, 5, 1)
    if subject >= 0 and matches[subject].clause == matches[at].clause:
        return subject
    for other in range(at + 1, min(at + 1 + REACH_BACK, len(matches))):
        finding = matches[other].role & (cues.CANCER | cues.BENIGN | cues.LEFT | cues.RIGHT)
        follows = (
            matches[at].role & cues.RESTATES and matches[other].sentence == matches[at].sentence
        )
        if finding and follows:
            return other
    return -1


@subroutine
def _contradicts(report: Report, added: Record, tables: CueTables) -> bool:
    """Whether a diagnosis was made, and none of its cancers is the added one."""
    new = tables.families[added.family]
    diagnosed = deciding_section(report, added.match) == cues.DIAGNOSIS
    for mention in report.mentions:
        if mention.affirmed and mention.section != cues.ADDENDUM:
            old, diagnosed = tables.families[mention.family], True
            refines = old.lineages & new.lineages and (old.general or new.general)
            if refines or mention.family == added.family:
                return False
    return diagnosed and added.described and not added.metastatic
