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
    retraction, diagnosed = -1, False
    for number, mention in enumerate(report.mentions):
        if mention.section != cues.ADDENDUM:
            diagnosed |= mention.affirmed
        elif mention.affirmed:
            retraction = number if _contradicts(report, mention, tables) else -1
            break
        elif diagnosed and retraction < 0 and _retracts(report, mention):
            retraction = number
    if retraction >= 0:
        show(report, report.mentions[retraction])
    return retraction >= 0


@subroutine
def _retracts(report: Report, denied: Record) -> bool:
    """Whether an addendum negates a cancer, and is not about the nodes or margins."""
    roles = 0
    for at, match in enumerate(report.matches):
        roles |= match.role * (report.sections[at] == cues.ADDENDUM)
    negated = denied.cue >= 0 and report.matches[denied.cue].role & (
        cues.NEGATES | cues.NEGATES_BACK
    )
    return negated and not roles & (
        cues.INCIDENTAL | cues.METASTATIC | cues.PROCEDURE | cues.FEATURE
    )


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
    diagnosed = deciding_section(report, added.match) > cues.REMARKS
    for mention in report.mentions:
        if mention.affirmed and mention.section != cues.ADDENDUM:
            old, diagnosed = tables.families[mention.family], True
            refines = old.lineages & new.lineages and (old.general or new.general)
            if refines or mention.family == added.family:
                return False
    return diagnosed and added.described and not added.metastatic
