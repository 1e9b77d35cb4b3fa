"""HL7 v2 pathology messages (ORU^R01). Each OBR segment, with the OBX rows after it, is a report.

Narrative is taken as the whole raw field: laboratories leave the delimiters in `H&E` and `10^3`
unescaped, and splitting on them would cut the report short.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

from demur.base.errors import InputError
from demur.corpus import limits
from demur.corpus.formats.streams import lines, utf8_blocks
from demur.corpus.read_log import ReadLog
from demur.corpus.table import Record, Source, Table, from_records

COLUMNS = ("id", "patient_id", "text", "date", "laboratory")

_HEADER = re.compile(r"(?:MSH|FHS|BHS)([^\w\s]{4,5})")
_FRAMING = "\x0b\x1c\x1a\ufeff"  # left by MLLP, DOS and joined files
_NARRATIVE_FIELD = {"OBX": 5, "NTE": 3}
_AFTER_NARRATIVE = re.compile(r"MSH|[FB][HT]S|PID|ORC|OB[RX]|NTE|SPM|PRT|ADD|DSC|FT1|CTI|Z..")
_NARRATIVE, _CODED, _EMBEDDED = {"", "TX", "FT", "ST"}, {"CE", "CWE", "CNE", "CF"}, {"ED", "RP"}


def is_hl7(head: str) -> bool:
    """Whether one of the first lines opens a message, a batch or a file of them."""
    return any(_HEADER.match(line.lstrip(_FRAMING + " ")) for line in head.splitlines()[:10])


def open_hl7(source: Source) -> Table:
    return from_records(source.path, COLUMNS, partial(reports, source))


def reports(source: Source, log: ReadLog, within: str = "") -> Iterator[Record]:
    """Stream a file's reports. `within` comes before the line in the place of a refusal."""
    message: Record = {}
    report: Record | None = None
    parts: list[str] = []
    size, awaited = 0, None  # `awaited` is the line of a result message that has no OBR yet
    for segment in _segments(source, log, within):
        if segment.name in ("MSH", "PID", "OBR") and report is not None:
            yield report | {"text": "\n".join(parts).strip()}
            report, parts, size = None, [], 0
        if segment.name == "MSH":
            _refuse_unfinished(awaited, log, within)
            message = {"id": segment.part(10), "laboratory": segment.part(4) or segment.part(4, 2)}
            awaited = segment.line if segment.part(9) in ("ORU", "") else None
            if awaited is None:
                log.notes["HL7 messages of a type other than ORU"] += 1
        elif segment.name == "PID":
            message["patient_id"] = _patient(segment)
        elif segment.name == "OBR":
            accession = segment.part(3) or segment.part(2) or message.get("id")
            report, awaited = message | {"id": accession, "date": segment.part(7)}, None
        elif segment.name == "OBX" and report is None:
            if awaited is None or segment.part(2) in _NARRATIVE:
                log.refuse(f"{within}line {segment.line}", "is an OBX with no OBR before it")
        elif segment.name == "OBX" and segment.part(2).upper() in _EMBEDDED:
            log.notes["embedded files (OBX of type ED or RP) skipped"] += 1
        elif segment.name in _NARRATIVE_FIELD and report is not None:
            parts.append(_observation(segment) if segment.name == "OBX" else segment.text(3))
            size += len(parts[-1]) + 1
            _check_size(size, segment.line)
    if report is not None:
        yield report | {"text": "\n".join(parts).strip()}
    _refuse_unfinished(awaited, log, within)


@dataclass(frozen=True)
class _Delimiters:
    field: str = "|"
    component: str = "^"
    repeat: str = "~"
    escape: str = "\\"
    subcomponent: str = "&"

    @cached_property
    def _sequence(self) -> re.Pattern[str]:
        mark = re.escape(self.escape)
        hexadecimal = "X(?:[0-9A-Fa-f]{2})+"
        layout = r"\.(?:br|sp|sk|in|ti|fi|nf|ce) ?[-+]?\d*"
        return re.compile(
            f"{mark}([FSTREHN]|{layout}|{hexadecimal}(?:{mark}{mark}{hexadecimal})*){mark}"
        )

    def unescape(self, raw: str) -> str:
        return self._sequence.sub(self._meaning, raw).replace("\r\n", "\n").replace("\r", "\n")

    def _meaning(self, match: re.Match[str]) -> str:
        code = match[1]
        if code[0] == "X":
            data = bytes.fromhex(code.replace("X", "").replace(self.escape, ""))
            return data.decode("cp1252" if len(data) == 1 else "utf-8", errors="replace")
        if code[0] == ".":
            return "\n" if code[1:3] in ("br", "sp", "ce") else " "
        marks = (self.field, self.component, self.repeat, self.escape, self.subcomponent)
        return dict(zip("FSRET", marks, strict=True)).get(code, "")  # H and N mark emphasis


class _Segment:
    def __init__(self, line: int, raw: str, delimiters: _Delimiters) -> None:
        self.line, self.name, self.delimiters = line, raw[:3], delimiters
        self.fields = raw.split(delimiters.field)
        if self.name == "MSH":
            self.fields.insert(1, delimiters.field)  # the separator itself counts as MSH-1

    def raw(self, field: int) -> str:
        return self.fields[field] if field < len(self.fields) else ""

    def text(self, field: int) -> str:
        return self.delimiters.unescape(self.raw(field).replace(self.delimiters.repeat, "\n"))

    def repeats(self, field: int) -> list[list[str]]:
        """Each repeat's components, padded so that the first nine can be indexed."""
        marks = self.delimiters
        return [
            [marks.unescape(part).strip() for part in repeat.split(marks.component)] + [""] * 8
            for repeat in self.raw(field).split(marks.repeat)
        ]

    def part(self, field: int, component: int = 1) -> str:
        return self.repeats(field)[0][component - 1]


def _segments(source: Source, log: ReadLog, within: str) -> Iterator[_Segment]:
    """Segments, with narrative that spills over several lines put together again."""
    marks = _Delimiters()
    held: list[str] = []
    start = size = separators = 0
    for number, line in enumerate(lines(utf8_blocks(source), source.path), start=1):
        # The standard's examples, from which people copy, spell out the line end.
        line = line.rstrip("\r\n" + _FRAMING).lstrip(_FRAMING).removesuffix("<CR>")
        bare = line.lstrip()
        header = _HEADER.match(bare)
        name = bare[:3] if header or bare[3:4] == marks.field else ""
        spilling = bool(held) and separators == _NARRATIVE_FIELD.get(held[0][:3])
        if held and name == "ADD":
            line = bare[4:]
        elif spilling and not _AFTER_NARRATIVE.fullmatch(name):
            line = "\n" + line
        elif name.isalnum() and name.isupper():
            if held:
                yield _Segment(start, "".join(held), marks)
            if header:
                marks = _Delimiters(*header[1][0], *header[1][1:].partition(header[1][0])[0])
            held, start, size, separators, line = [], number, 0, 0, bare
        else:
            if bare:
                log.refuse(f"{within}line {number}", "is not an HL7 segment")
            continue
        held.append(line)
        size, separators = size + len(line), separators + line.count(marks.field)
        _check_size(size, number)
    if held:
        yield _Segment(start, "".join(held), marks)


def _observation(obx: _Segment) -> str:
    """Narrative as it stands; a synoptic row as "question: answer"."""
    kind = obx.part(2).upper()
    if kind in _NARRATIVE:
        return obx.text(5)
    if kind in _CODED:
        answer = ", ".join(parts[1] or parts[8] or parts[0] for parts in obx.repeats(5))
    elif kind == "SN":
        answer = ", ".join("".join(parts) for parts in obx.repeats(5))
    else:
        answer = obx.text(5)
    question = obx.part(3, 2) or obx.part(3, 5) or obx.part(3)
    return f"{question}: {answer} {obx.part(6)}".rstrip()


def _patient(pid: _Segment) -> str | None:
    """The record number, or else any identifier but the social security number."""
    known = [parts for field in (3, 2, 4) for parts in pid.repeats(field) if parts[0]]
    usable = [p for p in known if p[4] == "MR"] or [p for p in known if p[4] not in ("SS", "SSN")]
    return usable[0][0] if usable else None


def _refuse_unfinished(line: int | None, log: ReadLog, within: str) -> None:
    if line is not None:
        log.refuse(f"{within}line {line}", "begins a message that has no report (OBR)")


def _check_size(size: int, line: int) -> None:
    if size > limits.RECORD_BYTES:
        raise InputError(f"The HL7 report at line {line} is far over the limit on a report's size.")
