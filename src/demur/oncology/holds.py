"""Which reports must go to a person, whatever a model makes of them."""

from enum import IntEnum

import numba
import numpy as np

from demur.base.kernels import kernel, subroutine
from demur.oncology import cues
from demur.oncology.amendments import changes_diagnosis
from demur.oncology.context import REACH, denial, sentence_roles
from demur.oncology.cues import CueTables
from demur.oncology.mentions import MENTION, Report, deciding_section, find_mentions, show
from demur.oncology.primaries import has_several_primaries, is_metastasis, mark_metastases

_ASIDES = cues.INCIDENTAL | cues.METASTATIC


class Hold(IntEnum):
    NONE = 0
    METASTASIS = 1
    NO_CANCER = 2
    NOT_COLLECTED = 3
    MULTIPLE_PRIMARIES = 4
    CHANGED_DIAGNOSIS = 5


@kernel(parallel=True)
def find_holds(
    matches: np.ndarray, starts: np.ndarray, ends: np.ndarray, shares: np.ndarray, tables: CueTables
) -> tuple[np.ndarray, np.ndarray]:
    """Each report's `Hold`, and which matches caused it. `shares` divides them among threads."""
    holds, evidence = np.zeros(len(starts), np.int8), np.empty(len(matches), np.bool_)
    most = (ends - starts).max() if len(starts) else 0
    for share in numba.prange(len(shares) - 1):
        sections, mentions = np.empty(most, np.int8), np.empty(most, MENTION)
        for number in range(shares[share], shares[share + 1]):
            own = slice(starts[number], ends[number])
            holds[number] = hold_of(matches[own], tables, sections, mentions, evidence[own])
    return holds, evidence


@subroutine
def hold_of(
    matches: np.ndarray,
    tables: CueTables,
    sections: np.ndarray,
    mentions: np.ndarray,
    evidence: np.ndarray,
) -> int:
    """For one report. The last three arrays are filled in."""
    for at in range(len(matches)):
        evidence[at] = False
    count, sampled = find_mentions(matches, tables, sections, mentions)
    report = Report(matches, sections, mentions[:count], evidence, sampled)
    if changes_diagnosis(report, tables):
        return Hold.CHANGED_DIAGNOSIS.value
    staged = _is_staged(report)
    if _is_bare_checklist(report, staged):
        return Hold.NONE.value
    affirmed, collected = _keep_diagnosed(report, staged)
    if not collected:
        for mention in report.mentions:
            if mention.affirmed or not affirmed:
                show(report, mention)
        return Hold.NOT_COLLECTED.value if affirmed else Hold.NO_CANCER.value
    primaries = mark_metastases(report, tables)
    if has_several_primaries(report, tables):
        return Hold.MULTIPLE_PRIMARIES.value
    held = not staged and is_metastasis(report, primaries, tables)
    return Hold.METASTASIS.value if held else Hold.NONE.value


@subroutine
def _keep_diagnosed(report: Report, staged: bool) -> tuple[int, int]:
    """Leave affirmed only the cancers that are diagnosed. Counts them, and those collected."""
    section = deciding_section(report, len(report.matches))
    found = described = denied = 0
    for mention in report.mentions:
        found += mention.affirmed and mention.section >= section
    if not found and (staged or _has_diagnosis_line(report)):  # a scan may have lost the heading
        section = cues.REMARKS
    for mention in report.mentions:
        described += mention.affirmed and mention.section >= section and mention.described
        denied += not mention.affirmed and mention.section != cues.HISTORY
    in_passing = not (staged or described) and (denied > 0 or _has_role(report, cues.BENIGN))
    affirmed = collected = 0
    for mention in report.mentions:
        mention.affirmed = mention.affirmed and mention.section >= section and not in_passing
        affirmed += mention.affirmed
        collected += mention.affirmed and mention.collected
    return affirmed, collected


@subroutine
def _is_staged(report: Report) -> bool:
    for at, match in enumerate(report.matches):
        present = match.role & cues.STAGED and report.sections[at] != cues.HISTORY
        if present and denial(report.matches, at) < 0:
            return True
    return False


@subroutine
def _is_bare_checklist(report: Report, staged: bool) -> bool:
    """Whether it stages a tumour, and speaks of cancer only in the nodes and margins."""
    if not len(report.mentions) and not _has_role(report, cues.BENIGN):
        return staged or _has_role(report, cues.FORM)
    for mention in report.mentions:
        aside = sentence_roles(report.matches, mention.match, REACH) & _ASIDES
        if mention.affirmed or not aside:
            return False
    return staged


@subroutine
def _has_role(report: Report, wanted: int) -> bool:
    roles = 0
    for at, match in enumerate(report.matches):
        roles |= match.role * (report.sections[at] != cues.HISTORY)
    return roles & wanted > 0


@subroutine
def _has_diagnosis_line(report: Report) -> bool:
    """Whether a cancer is set out as a diagnosis is: "Adenocarcinoma, poorly differentiated"."""
    matches = report.matches
    for mention in report.mentions:
        at = mention.match
        listed = matches[at].first and at + 1 < len(matches) and matches[at + 1].comma
        under_heading = mention.leading and mention.part >= 0
        described = mention.formal or sentence_roles(matches, at, REACH) & cues.DESCRIBES
        if mention.affirmed and described and (listed or under_heading):
            return True
    return False
