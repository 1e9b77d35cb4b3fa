"""The headings of a report's sections and specimens."""

from typing import NamedTuple

import numpy as np

from demur.base.kernels import subroutine
from demur.oncology import cues
from demur.oncology.context import DENIES
from demur.oncology.cues import CueTables

HEADING_WORDS = 10  # that are no cue
_PROSE = cues.TERM | DENIES | cues.FEATURE | cues.EXTENSION


class Specimen(NamedTuple):
    match: int  # the first of its heading
    organ: int  # 0 if the clause is no heading, or names none
    named: int  # all the organs in its heading
    side: int
    formal: bool  # the heading has a procedure or a side, unlike a checklist's "Skin:"


@subroutine
def heads_section(matches: np.ndarray, at: int) -> bool:
    match = matches[at]
    alone = match.last and (match.label or match.first)
    set_off = match.capital and (match.first or match.end - match.start > 1)
    return match.role & cues.HEADING > 0 and (alone or set_off)


@subroutine
def read_specimen(matches: np.ndarray, first: int, tables: CueTables) -> Specimen:
    """The clause that starts at a match, as a specimen's heading: "Left lung, biopsy:"."""
    organ = named = side = words = 0
    procedure = listed = joined = closes = False
    for at in range(first, len(matches)):
        match, organs = matches[at], tables.phrases[matches[at].phrase].organs
        words += match.gap * (at > first)
        if match.clause != matches[first].clause or words > HEADING_WORDS:
            break
        if match.role & _PROSE:
            return Specimen(first, organ * procedure, named, side, False)
        joined = joined or (organ > 0 and match.role & cues.CONJUNCTION > 0)
        if organs and not organ:
            listed = words == 0 and at - first < 2 and matches[min(at + 1, len(matches) - 1)].comma
        # "Lung, hilar node" is a node, but "Breast and nodes" and "Skin, mastectomy" are a breast.
        outweighs = match.role & (cues.PROCEDURE | cues.INCIDENTAL * (not procedure)) and not joined
        if organs and (not organ or outweighs):
            organ = organs & -organs
        named, side = named | organs, side | match.role & (cues.LEFT | cues.RIGHT)
        procedure = procedure or match.role & cues.PROCEDURE > 0
        closes = match.role & cues.PROCEDURE > 0 and match.last and organ > 0  # a line of its own
    formal = closes or (matches[first].label and (procedure or (side > 0 and organ > 0)))
    return Specimen(
        first, organ * (matches[first].label or procedure or listed), named, side, formal
    )
