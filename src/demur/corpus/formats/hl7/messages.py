"""From a file's bytes to whole messages: batches, character sets and line ends."""

import codecs
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from demur.base.errors import InputError
from demur.corpus import limits
from demur.corpus.formats.hl7 import charsets
from demur.corpus.formats.hl7.segments import Delimiters, Segment, delimiters_of
from demur.corpus.formats.streams import line_blocks, raw_blocks, utf8_blocks
from demur.corpus.table import Source

Refuse = Callable[[int, str], None]  # takes the line and the reason

_FRAMING = "\x0b\x1c\x1a\ufeff"  # left by MLLP, DOS and joined files
_LEADING = b"\x0b\x1c\x1a\xef\xbb\xbf \t"
_HEADER = re.compile(rb"(?:MSH|FHS|BHS)([^\w\s]{4,5})")
_TRAILER = re.compile(rb"[BF]TS(?:[^\w\s](\d*)|\s*$)")
_STARTS = (b"MSH", b"BHS", b"FHS", b"BTS", b"FTS")
_RUN_ON = re.compile(rb"MSH\|\^~\\&\|(?<=[\w|.]MSH.{6})")  # files joined without a line end
_LINE_END = re.compile(r"\r\n|\r|\n")
_NARRATIVE_FIELD = {"OBX": 5, "NTE": 3}
_AFTER_NARRATIVE = re.compile(r"PID|PV1|ORC|OB[RX]|NTE|SPM|PRT|ADD|DSC|FT1|CTI|Z..")
_KNOWN = re.compile(rf"{_AFTER_NARRATIVE.pattern}|PD1|PV2|NK1|SFT|TQ[12]|CTD|IN1|DG1|EVN|TXA|MSA")


@dataclass
class Message:
    line: int
    refuse: Refuse
    segments: list[Segment] = field(default_factory=list)  # none if it was refused whole


def is_hl7(head: bytes) -> bool:
    """Whether one of the first lines opens a message, a batch or a file of them."""
    lines = head[:4096].replace(b"\0", b"").lstrip(b"\xff\xfe").splitlines()  # UTF-16 too
    return any(_HEADER.match(line.lstrip(_LEADING)) for line in [*filter(None, lines)][:10])


def read_messages(source: Source, refuse: Refuse) -> Iterator[Message]:
    is_wide = b"\0" in next(raw_blocks(source), b"")[:16]
    blocks = utf8_blocks(source) if is_wide else raw_blocks(source)
    given = "utf-8" if is_wide else source.encoding
    batch, held, start, size, number = _Batch(refuse), list[bytes](), 0, 0, 0
    for block in line_blocks(blocks, source.path):
        for line in _RUN_ON.sub(rb"\r\g<0>", block).splitlines(keepends=True):
            number += 1
            bare = line.lstrip(_LEADING)
            if bare.startswith(_STARTS) and (_HEADER.match(bare) or _TRAILER.match(bare)):
                if held:
                    yield _parse(held, start, given, refuse)
                batch.add(bare, number)
                held, start, size = [bare] * bare.startswith(b"MSH"), number, 0
            elif held:
                held.append(line)
                size += len(line)
                if size > limits.RECORD_BYTES:
                    raise InputError(
                        f"In {source.path}, the HL7 report at line {start} is far over the limit "
                        "on a report's size."
                    )
            elif bare.strip().removesuffix(b"<CR>"):
                refuse(number, "is outside any HL7 message")
    if batch.is_open:
        refuse(start, "is the last of a batch that has no trailer (BTS), so the file is cut short")
        yield from [Message(start, refuse)] * bool(held)
    elif held:
        message = _parse(held, start, given, refuse)
        if held[-1].rstrip(b"\r\n\x1c") == held[-1] and _stops_in_text(message.segments):
            refuse(number, "stops in the middle of a result, so the file is cut short")
            message.segments = []
        yield message


class _Batch:
    """Checks the counts in the trailers of batches and of the file."""

    def __init__(self, refuse: Refuse) -> None:
        self._refuse, self._messages, self._batches = refuse, 0, 0
        self._opener = b""

    @property
    def is_open(self) -> bool:
        return bool(self._opener)

    def add(self, line: bytes, number: int) -> None:
        name = line[:3]
        if name == b"MSH":
            self._messages += 1
            return
        if name != b"BTS" and self._opener == b"BHS" and self._messages:
            self._refuse(number, "follows a batch that has no trailer (BTS), which is cut short")
        if trailer := _TRAILER.match(line):
            is_batch = name == b"BTS"
            self._batches += is_batch
            found, what = (self._messages, "messages") if is_batch else (self._batches, "batches")
            stated = (trailer[1] or b"")[:12]
            if stated and int(stated) != found and (is_batch or found):
                self._refuse(number, f"counts {int(stated):,} {what} where there are {found:,}")
        self._opener, self._messages = b"" if trailer else name, 0
        if name in (b"FHS", b"FTS"):
            self._batches = 0


def _stops_in_text(segments: list[Segment]) -> bool:
    """The last OBX has nothing after its value, where those before it have a status."""
    rows = [segment for segment in segments if segment.name == "OBX"]
    if len(rows) < 2 or rows[-1] is not segments[-1]:
        return False
    return len(rows[-1].fields) <= 6 and all(row.raw(11) for row in rows[:-1])


def _parse(lines: list[bytes], start: int, given: str | None, refuse: Refuse) -> Message:
    header = lines[0].decode("latin-1").rstrip()
    marks = header[3:8]
    fields = header.removesuffix("<CR>").split(marks[0])
    sets = fields[17].split(marks[2]) if len(fields) > 17 else ()
    declared = next(filter(None, map(charsets.codec_for, reversed(sets))), None)
    try:
        data = b"".join(lines).replace(codecs.BOM_UTF8, b"")
        text = charsets.decode(data, declared, given)
    except UnicodeError:
        cause = "its character set (MSH-18)" if declared else "UTF-8 or Windows-1252"
        refuse(start, f"begins a message that is not in {cause}: name one with --encoding")
        return Message(start, refuse)
    delimiters = delimiters_of(marks, declared or given or "utf-8")
    return Message(start, refuse, _segments(text, start, delimiters, refuse))


def _segments(text: str, start: int, marks: Delimiters, refuse: Refuse) -> list[Segment]:
    """Segments, with fields that spill over several lines put together again."""
    is_mixed = "\r" in text and "\n" in text.rstrip().replace("\r\n", "")
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    ends = _LINE_END.findall(text) if is_mixed else []
    found: list[tuple[int, list[str]]] = []
    held: list[str] = []
    separators = 0
    for at, line in enumerate(lines):
        # The standard's examples, from which people copy, spell out the line end.
        line = line.strip(_FRAMING).removesuffix("<CR>")
        bare = line.lstrip()
        name = bare[:3] if bare[3:4] == marks.field else ""
        in_text = bool(held) and separators == _NARRATIVE_FIELD.get(held[0][:3])
        # Where segments end in CR, a line feed is part of a field.
        in_field = is_mixed and at > 0 and ends[at - 1] == "\n" != ends[0] and bool(bare)
        if len(found) > 1 and (name == "ADD" or bare == "ADD"):  # after MSH it is a continuation's
            line = bare[4:]
        elif (in_text and not _AFTER_NARRATIVE.fullmatch(name)) or (
            in_field and not _KNOWN.fullmatch(name)
        ):
            line = "\n" + line
        elif name.isalnum() and name.isupper():
            held, separators, line = [], 0, bare
            found.append((start + at, held))
        elif held and held[0].startswith("OBR") and marks.field in line:
            line = "\n" + line
        else:
            if bare:
                refuse(start + at, "is not an HL7 segment")
            continue
        held.append(line)
        separators += line.count(marks.field)
    return [Segment(number, "".join(pieces).rstrip("\n"), marks) for number, pieces in found]
