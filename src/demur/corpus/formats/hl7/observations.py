"""An order's OBX and NTE segments as rows of text."""

import re
from collections.abc import Sequence
from functools import lru_cache

from demur.corpus.feed import sections
from demur.corpus.feed.versions import Row, Status
from demur.corpus.formats.attachments import attachment_text, is_readable
from demur.corpus.formats.hl7.segments import Delimiters, Segment
from demur.corpus.read_log import ReadLog

NARRATIVE = ("", "TX", "FT", "ST")
_CODED, _EMBEDDED = ("CE", "CWE", "CNE", "CF"), ("ED", "RP")
_STATUSES = {  # OBX-11, HL7 table 0085
    **dict.fromkeys("INO", Status.PENDING),
    **dict.fromkeys("PRS", Status.PRELIMINARY),
    **dict.fromkeys("FV", Status.FINAL),
    **dict.fromkeys("AC", Status.CORRECTED),
    **dict.fromkeys("DX", Status.DELETED),
    "B": Status.APPENDED,
    "U": Status.CONFIRMED,
    "W": Status.WRONG,
}
_DROPPED = {
    Status.PENDING: "results not yet available (OBX-11 I, N or O) dropped",
    Status.DELETED: "deleted results (OBX-11 D or X) dropped",
    Status.WRONG: "results posted in error (OBX-11 W) dropped",
}
_COMMENT_TYPE = re.compile(r"(?:\w{0,3}(?:\^.*)?)?")


def read_rows(
    obr: Segment, segments: Sequence[Segment], message: int, default: Status, log: ReadLog
) -> list[Row]:
    """`default` is the status of a row that has none."""
    service, name, heading = _identifier(obr.raw(4), obr.delimiters)
    in_addendum = heading == sections.ADDENDUM or "addend" in name.lower()
    last = Row(message, service, "", "", "", default, "", "", "", in_addendum)
    rows, embedded = [], []
    for segment in segments:
        if segment.name == "NTE":  # it shares the fate of the row before it
            row = last._replace(number="", text=_note(segment))
        else:
            row = last = _observation(segment, last, default, in_addendum)
            if row.status in _DROPPED:
                log.notes[_DROPPED[row.status]] += 1
            elif not row.text and segment.part(2).upper() in _EMBEDDED:
                embedded.append((row, segment))
        if row.status is not Status.PENDING:
            rows.append(row)
    has_text = any(row.text for row in rows)
    for row, segment in embedded:  # beside text, a file is a second copy of it
        if text := "" if has_text else _embedded_text(segment):
            rows[rows.index(row)] = row._replace(text=text, question="")
        else:
            log.notes["embedded files (OBX of type ED or RP) skipped"] += 1
    return rows


def _observation(obx: Segment, last: Row, default: Status, in_addendum: bool) -> Row:
    code, name, heading = _identifier(obx.raw(3), obx.delimiters)
    kind, question, shift = obx.part(2).upper(), "", 0
    if kind in NARRATIVE:
        shift = _bare_separators(obx)
        text = obx.text(5, 5 + shift)
        question = name if code != last.service and sections.is_question(code, name) else ""
    elif kind in _EMBEDDED:
        text = ""
    else:
        text, question = _answer(obx, kind), name or code
    if text and (units := obx.part(6 + shift)):
        text = f"{text} {units}"
    status = _STATUSES.get(obx.part(11 + shift).upper(), default)
    code = code or name
    is_addendum = (
        in_addendum
        or heading == sections.ADDENDUM
        or status is Status.APPENDED
        or (last.is_addendum and last.code == code)
        or sections.starts_addendum(text)
    )
    question = question.rstrip(": ")
    return Row(
        last.message,
        last.service,
        code,
        obx.part(4),
        obx.part(1),
        status,
        heading,
        question,
        text,
        is_addendum,
    )


@lru_cache(maxsize=4096)
def _identifier(raw: str, delimiters: Delimiters) -> tuple[str, str, str]:
    """The code, name and heading in OBX-3 or OBR-4, which may have a second coding."""
    code, name, _, other_code, other_name = delimiters.components(raw)[:5]
    heading = sections.heading_for(code, name) or sections.heading_for(other_code, other_name)
    return code, name or other_name, heading


def _bare_separators(obx: Segment) -> int:
    """How many a text has, as shown by how far they have pushed the status along."""
    fields = obx.fields
    for shift in range(len(fields) - 11):
        if fields[11 + shift].strip() in _STATUSES and not fields[9 + shift]:
            return shift
    shift = 0
    while obx.raw(6 + shift) and not (shift == 0 and obx.raw(6) in _STATUSES):
        shift += 1
    return shift


def _answer(obx: Segment, kind: str) -> str:
    if kind in _CODED:
        return ", ".join(parts[1] or parts[8] or parts[0] for parts in obx.repeats(5))
    if kind == "SN":
        return ", ".join("".join(parts) for parts in obx.repeats(5))
    return obx.text(5, 5)


def _note(nte: Segment) -> str:
    return nte.text(3, 3 if _COMMENT_TYPE.fullmatch(nte.raw(4)) else len(nte.fields))


def _embedded_text(obx: Segment) -> str:
    media_type = obx.part(5, 3) or obx.part(5, 2)
    if not is_readable(media_type):
        return ""
    if obx.part(5, 4).upper() == "A":
        return obx.part(5, 5)
    try:
        return attachment_text(media_type, obx.part(5, 5))
    except (ValueError, LookupError):
        return ""
