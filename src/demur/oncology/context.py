"""The scope of a cue, as in the ConText algorithm (Harkema and others, 2009).

The kernels read one report's matches, which `text/phrases.py` describes. -1 means no match.
"""

import numpy as np

from demur.base.kernels import subroutine
from demur.oncology import cues

REACH, REACH_BACK = 16, 4  # of a cue before a term and after it, in words that are no cue
DENIES = cues.NEGATES | cues.QUESTIONS | cues.DATES
_DENIES_BACK = cues.NEGATES_BACK | cues.QUESTIONS_BACK | cues.DATES_BACK


@subroutine
def cue_before(matches: np.ndarray, at: int, wanted: int, reach: int) -> int:
    """The nearest match of a `wanted` role whose scope holds this one."""
    words = 0
    for other in range(at - 1, -1, -1):
        match, words = matches[other], words + matches[other + 1].gap
        apart = matches[at].clause - match.clause
        introduces = apart == 1 and match.label and match.last  # "Negative for: carcinoma"
        if words > reach or (apart and not introduces):
            break
        if match.role & wanted and not (apart and match.role & (cues.ANSWERS_NO | cues.ORGAN)):
            return other
        if apart and match.first and match.role & cues.NEGATES_BACK and wanted & cues.NEGATES:
            return other  # "Not seen: carcinoma"
        if match.role & cues.ENDS or apart:
            break
    return -1


@subroutine
def cue_after(matches: np.ndarray, at: int, wanted: int, reach: int) -> int:
    """The same for a cue that follows.

    Past a comma or a colon, only a qualifier or a list may intervene: "carcinoma, classic type is
    absent" and "carcinoma, dysplasia and atypia are absent", but not "carcinoma, necrosis absent".
    """
    words, divided, listing = 0, False, False
    for other in range(at + 1, len(matches)):
        match = matches[other]
        divided = divided or match.comma or match.first
        qualifies = reach > 1 and match.role & cues.DESCRIBES and match.gap < 3 and not match.first
        words += match.gap * (not qualifies)
        if match.sentence != matches[at].sentence or words > (0 if divided else reach):
            break
        if match.role & wanted:
            apart = match.comma and other > at + 1 and wanted & _DENIES_BACK
            return -1 if listing or apart else other
        if match.role & (cues.ENDS | cues.FEATURE | cues.EXTENSION | cues.INCIDENTAL | DENIES):
            break
        if divided and match.role & (cues.ORGAN | cues.METASTATIC):
            break
        if match.role & (cues.TERM | cues.BENIGN | cues.CONJUNCTION):
            listing = match.comma and not match.role & cues.CONJUNCTION
    return -1


@subroutine
def cue_beside(matches: np.ndarray, at: int, wanted: int, before: int, after: int) -> int:
    """A modifier on either side, within so many words."""
    cue = cue_before(matches, at, wanted, before)
    return cue if cue >= 0 else cue_after(matches, at, wanted, after)


@subroutine
def sentence_roles(matches: np.ndarray, at: int, following: int) -> int:
    """The roles in a match's sentence, up to it and in so many `following` matches."""
    roles = 0
    for other in matches[max(at - REACH, 0) : at + 1 + following]:
        roles |= other.role * (other.sentence == matches[at].sentence)
    return roles


@subroutine
def denial(matches: np.ndarray, at: int) -> int:
    """The cue that negates a match, questions it or makes it history."""
    modifier = at > 0 and matches[at].gap == 0 and matches[at - 1].clause == matches[at].clause
    queried = matches[at].queried or (
        modifier and matches[at - 1].queried
    )  # "?recurrent carcinoma"
    cue = at if queried else cue_before(matches, at, DENIES, REACH)
    if cue < 0:
        cue = cue_after(matches, at, _DENIES_BACK, REACH_BACK)
    if cue < 0:
        answer = cue_after(matches, at, cues.ANSWERS_NO, 0)
        cue = answer if answer >= 0 and matches[answer].last and not matches[answer].comma else -1
    return cue
