"""Each mention of cancer in a report: whether it is affirmed, and which specimen it is about.

The kernels read one report's matches (see `text/phrases.py`), in order.
"""

from typing import NamedTuple

import numpy as np

from demur.base.kernels import Record, subroutine
from demur.oncology import cues
from demur.oncology.context import REACH, cue_after, cue_before, cue_beside, denial, sentence_roles
from demur.oncology.cues import UNKNOWN_ORGAN, CueTables
from demur.oncology.specimens import Specimen, heads_section, read_specimen

MENTION = np.dtype(
    [
        ("match", "i4"),  # the term's
        ("cue", "i4"),  # the match that best shows how it was read
        ("family", "i4"),
        ("section", "i4"),
        ("part", "i4"),  # the first match of its specimen's heading, or -1
        ("side", "i8"),
        ("organ", "i8"),  # in which it is
        ("formal", "?"),  # it follows a formal heading closely
        ("headed", "?"),  # or any heading with an organ
        ("described", "?"),  # it reads as a finding, and not as a remark in passing
        ("leading", "?"),  # it is the first cancer under its heading
        ("stated", "?"),  # its own sentence names the organ
        ("affirmed", "?"),
        ("collected", "?"),  # by registries
        ("metastatic", "?"),
        ("extension", "?"),
    ],
    align=True,
)
HISTORY_LENGTH = 60  # tokens; scans lose the heading that would end it
NEAR = 2  # sentences under a formal heading that are surely about its specimen


class Report(NamedTuple):
    matches: np.ndarray
    sections: np.ndarray  # of each match
    mentions: np.ndarray
    evidence: np.ndarray  # whether each match is a cause of the hold
    sampled: int  # the organs of its specimens


@subroutine
def show(report: Report, mention: Record) -> None:
    report.evidence[mention.match] = True
    report.evidence[mention.cue if mention.cue >= 0 else mention.match] = True


@subroutine
def deciding_section(report: Report, end: int) -> int:
    """The weightiest that names a finding before the match `end`. An addendum only adds to it."""
    section = cues.REMARKS
    for at, match in enumerate(report.matches[:end]):
        if match.role & (cues.TERM | cues.BENIGN) and report.sections[at] != cues.ADDENDUM:
            section = max(section, report.sections[at])
    return section


@subroutine
def region_of(organs: int, tables: CueTables) -> int:
    """These organs and their neighbours."""
    for region in tables.regions:
        organs |= region * (region & organs > 0)
    return organs


@subroutine
def _organ_in_sentence(matches: np.ndarray, at: int) -> int:
    """The match that says where a cancer is: "gastric carcinoma", "two nodes contain carcinoma"."""
    after = cue_after(matches, at, cues.ORGAN, 0)
    if after >= 0 and not matches[after].comma and not matches[after].first:
        return after
    for other in range(at - 1, -1, -1):
        if matches[other].clause != matches[at].clause or matches[other].role & cues.TERM:
            break
        if matches[other].role & cues.ORGAN:
            return other
    return -1


@subroutine
def _nodes_follow(matches: np.ndarray, at: int) -> int:
    for other in range(at + 1, len(matches)):
        if matches[other].clause != matches[at].clause:
            break
        if matches[other].role & cues.INCIDENTAL:
            return other
    return -1


@subroutine
def _locate(matches: np.ndarray, mention: Record, named: int, main: int, tables: CueTables) -> None:
    """Settle a mention's organ, and whether it arose there. `named` are its specimen's organs."""
    at, family = mention.match, tables.families[mention.family]
    known, secondary = named & ~tables.incidental, tables.incidental | tables.restricted
    cue, place = cue_before(matches, at, cues.METASTATIC, 5), _organ_in_sentence(matches, at)
    later, nodes = cue_after(matches, at, cues.METASTATIC, 1), _nodes_follow(matches, at)
    if cue >= 0 and nodes >= 0:
        place = nodes
    elif cue < 0 and nodes < later:  # unlike "carcinoma, metastatic to two nodes"
        cue = later
    organs = tables.phrases[matches[place].phrase].organs if place >= 0 else 0
    adjacent = abs(place - at) == 1 and matches[max(place, at)].gap < 2
    foreign = mention.formal and known and organs and not organs & region_of(known, tables)
    if organs & secondary:
        mention.organ = organs & -organs
    elif cue < 0 and adjacent and foreign:  # "Liver, biopsy: colonic adenocarcinoma"
        cue = place
    elif cue < 0 and organs & family.arises_in:
        mention.organ, mention.stated = organs & -organs, True
    elif cue < 0 and family.implied and not mention.organ & (family.implied | secondary):
        shared = family.implied & known if mention.formal else family.implied
        mention.organ = shared & -shared if shared else mention.organ
    hosts = family.arises_in | tables.incidental & ~tables.restricted
    if cue < 0 and not mention.organ & hosts and not family.implied & main & ~UNKNOWN_ORGAN:
        cue = max(place, mention.part, 0)
    mention.metastatic, mention.cue = cue >= 0, cue
    in_situ = cue_beside(matches, at, cues.IN_SITU, 1, 0) >= 0
    exempt = family.uncollected | family.uncollected_in_situ * in_situ
    mention.collected = mention.metastatic or not mention.organ & exempt


@subroutine
def _read_mention(
    matches: np.ndarray, mention: Record, specimen: Specimen, main: int, tables: CueTables
) -> None:
    """Fill in a mention that has its match and section. `main` is the report's organ so far."""
    at, match = mention.match, matches[mention.match]
    secondary = specimen.organ & (tables.incidental | tables.restricted)
    distance = match.sentence - matches[specimen.match].sentence
    near = specimen.match >= 0 and distance <= (NEAR if specimen.formal else not secondary)
    mention.family, mention.part = tables.phrases[match.phrase].family, specimen.match
    mention.organ = specimen.organ if specimen.organ and (near or main == UNKNOWN_ORGAN) else main
    mention.formal = specimen.formal and near
    mention.headed = near and specimen.organ > 0 and matches[specimen.match].label
    mention.side = specimen.side * near or sentence_roles(matches, at, 0) & (cues.LEFT | cues.RIGHT)
    opens = match.early or mention.formal
    around = sentence_roles(matches, at, REACH)
    mention.described = opens or around & (cues.DESCRIBES | cues.UNCOLLECTED) > 0
    mention.extension = cue_before(matches, at, cues.EXTENSION, REACH) >= 0
    mention.cue = denial(matches, at)
    mention.affirmed = mention.cue < 0 and mention.section != cues.HISTORY
    mention.metastatic = mention.stated = mention.collected = False
    if mention.affirmed:
        _locate(matches, mention, specimen.named, main, tables)


@subroutine
def find_mentions(
    matches: np.ndarray, tables: CueTables, sections: np.ndarray, mentions: np.ndarray
) -> tuple[int, int]:
    """Fill in each match's section, and the mentions. Gives their count and the organs sampled."""
    section, section_start, diagnosing = cues.DESCRIPTION, 0, False
    specimen, has_cancer = Specimen(-1, 0, 0, 0, False), False
    main, sampled, count, secondary = UNKNOWN_ORGAN, 0, 0, tables.incidental | tables.restricted
    for at, match in enumerate(matches):
        phrase = tables.phrases[match.phrase]
        if heads_section(matches, at):
            if phrase.section == cues.SPECIMEN:
                section = max(section, cues.REMARKS)
            elif section != cues.ADDENDUM or phrase.section != cues.REMARKS:
                section, section_start = phrase.section, match.end
        elif not at or match.clause != matches[at - 1].clause or heads_section(matches, at - 1):
            read = read_specimen(matches, at, tables)
            if section == cues.HISTORY and match.start > section_start + HISTORY_LENGTH:
                section = cues.DESCRIPTION
            resumes = section != cues.ADDENDUM and (section != cues.REMARKS or diagnosing)
            if read.formal and match.label and resumes:  # after a note on the specimen before, say
                section = cues.DIAGNOSIS if diagnosing else cues.DESCRIPTION
            # A time, as in "Left breast, 2:00, core:", divides a heading.
            same = specimen.match >= 0 and matches[specimen.match].sentence == match.sentence
            if (read.organ or (read.formal and not same)) and section != cues.HISTORY:
                specimen, has_cancer = read, False
                sampled |= read.named * (match.label or not sampled)
                if read.organ & ~secondary and (read.formal or main & (secondary | UNKNOWN_ORGAN)):
                    main = read.organ
        if main == UNKNOWN_ORGAN and phrase.organs & ~tables.incidental and section != cues.HISTORY:
            main = phrase.organs & -phrase.organs
        sections[at], diagnosing = section, diagnosing or section == cues.DIAGNOSIS
        if match.role & cues.TERM:
            mention, count = mentions[count], count + 1
            mention.match, mention.section, mention.leading = at, section, not has_cancer
            _read_mention(matches, mention, specimen, main, tables)
            if has_cancer and tables.families[mention.family].lineages == -1:  # "It is malignant."
                mention.collected &= mentions[count - 2].collected
            has_cancer |= mention.affirmed
    return count, sampled | main & ~UNKNOWN_ORGAN
