"""Whether a report's cancers arose in its specimen, and whether they are one tumour."""

from demur.base.kernels import Record, subroutine
from demur.oncology import cues
from demur.oncology.context import REACH, cue_after, cue_before, cue_beside, denial, sentence_roles
from demur.oncology.cues import UNKNOWN_ORGAN, CueTables
from demur.oncology.mentions import Report, region_of, show

MOST_COMPARED = 50  # mentions


@subroutine
def mark_metastases(report: Report, tables: CueTables) -> int:
    """After a metastasis, a mention is of it unless it names another place. Counts primaries."""
    part = organ = primaries = 0
    for mention in report.mentions:
        if mention.affirmed and mention.metastatic and not primaries:
            part, organ = mention.part, mention.organ
        elif mention.affirmed and organ and not primaries:
            named = mention.stated or mention.part != part or organ & tables.incidental
            elsewhere = named and not mention.organ & (organ | UNKNOWN_ORGAN)
            mention.metastatic = not (elsewhere or (mention.formal and mention.part != part))
        primaries += _is_primary(mention)
    return primaries


@subroutine
def is_metastasis(report: Report, primaries: int, tables: CueTables) -> bool:
    """Whether it has no primary, concludes so, or gives an origin that it did not sample."""
    matches, telling = report.matches, cues.ORIGIN | cues.CONCLUDES_METASTASIS | cues.METASTATIC
    here = region_of(report.sampled, tables) | tables.incidental | tables.restricted
    for match in matches:
        if tables.phrases[match.phrase].organs & tables.incidental & tables.restricted:
            telling &= ~cues.METASTATIC  # the bare word may be about the nodes
    for at, match in enumerate(matches):
        role, other = match.role & telling, at
        if not role or report.sections[at] == cues.HISTORY:
            continue
        asks = (match.label and match.last) or report.sections[at] == cues.REMARKS
        if role == cues.METASTATIC and (
            asks or denial(matches, at) >= 0 or _heads_specimen(report, at)
        ):
            continue
        if role == cues.ORIGIN:
            other = cue_beside(matches, at, cues.ORGAN, 1, 2)
            if (
                other < 0
                or not report.sampled
                or tables.phrases[matches[other].phrase].organs & here
            ):
                continue
        doubts = cues.NEGATES | cues.QUESTIONS * (role != cues.ORIGIN)
        later = cue_after(matches, max(at, other), cues.NEGATES_BACK, 2)
        if later < 0 and cue_before(matches, at, doubts, REACH) < 0:
            report.evidence[at] = report.evidence[other] = True
            return True
    for mention in report.mentions:
        if mention.affirmed and not primaries:
            show(report, mention)
    return not primaries


@subroutine
def _heads_specimen(report: Report, cue: int) -> bool:
    """Whether the cue is of a specimen's first cancer, which may lie beside a primary."""
    for mention in report.mentions:
        if mention.cue == cue:
            return mention.leading
    return False


@subroutine
def has_several_primaries(report: Report, tables: CueTables) -> bool:
    for at, match in enumerate(report.matches):
        stated = match.role & cues.STATES_MULTIPLE and report.sections[at] != cues.HISTORY
        if stated and denial(report.matches, at) < 0:
            report.evidence[at] = True
            return True
    for number, second in enumerate(report.mentions[:MOST_COMPARED]):
        for first in report.mentions[: number * _is_primary(second)]:
            if _is_primary(first) and _are_two(report, first, second, tables):
                for mention in (first, second):
                    place = mention.part if mention.leading and mention.part >= 0 else mention.match
                    report.evidence[mention.match] = report.evidence[place] = True
                return True
    return False


@subroutine
def _is_primary(mention: Record) -> bool:
    return mention.affirmed and mention.collected and not mention.metastatic


@subroutine
def _are_two(report: Report, first: Record, second: Record, tables: CueTables) -> bool:
    one, other = tables.families[first.family], tables.families[second.family]
    placed = not (first.organ | second.organ) & (UNKNOWN_ORGAN | tables.incidental)
    two_specimens = first.formal and second.formal and first.leading and second.leading
    if not one.lineages & other.lineages:
        named = second.described and (second.leading or second.stated or other.implied > 0)
        two_organs = placed and named and first.organ != second.organ
        separate = sentence_roles(report.matches, second.match, 0) & cues.SEPARATE > 0
        return one.distinct or other.distinct or two_specimens or two_organs or separate
    # Tumours of one lineage are two only where one can hardly have spread from the other.
    if not placed or second.extension or one.distinct or other.distinct:
        return False
    if first.organ == second.organ:
        opposite = first.side * second.side == cues.LEFT * cues.RIGHT
        return first.organ & tables.paired > 0 and opposite and second.described and second.leading
    same_type = first.family == second.family and not one.general
    near = tables.restricted & (first.organ | second.organ) or first.organ & region_of(
        second.organ, tables
    )
    specific = not other.lineages & other.lineages - 1  # unlike a checklist's "Skin: carcinoma"
    headed = first.headed and second.headed and first.leading and second.leading and specific
    return (two_specimens or headed) and not (same_type or near)
