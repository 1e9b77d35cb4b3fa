"""What result messages (ORU^R01) say: a version of each accession that they name."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from demur.corpus.feed.accessions import Accessions
from demur.corpus.feed.versions import (
    OTHER_NUMBERS,
    RECORD_NUMBERS,
    Order,
    Patient,
    Status,
    Version,
)
from demur.corpus.formats.hl7.continuations import Continuations
from demur.corpus.formats.hl7.messages import Message, read_messages
from demur.corpus.formats.hl7.observations import NARRATIVE, read_rows
from demur.corpus.formats.hl7.segments import Segment
from demur.corpus.read_log import Fate, ReadLog
from demur.corpus.table import Source

_RESULTS = ("ORU", "OUL", "ORF", "")
_STATUSES = {  # OBR-25, HL7 table 0123. Senders also borrow D and W from OBX-11.
    **dict.fromkeys("OISNYZ", Status.PENDING),
    **dict.fromkeys("PRM", Status.PRELIMINARY),
    "F": Status.FINAL,
    "C": Status.CORRECTED,
    "X": Status.CANCELLED,
    "D": Status.CANCELLED,
    "W": Status.WRONG,
}
_CANCELLATIONS = ("CA", "CR", "OC")  # ORC-1
_SSN = re.compile(r"\d{3}-\d\d-\d{4}")
_SSA = re.compile(r"(?:US)?SS[AN]?\b|.*2\.16\.840\.1\.113883\.4\.1\b", re.IGNORECASE)


class _OrderGroup(NamedTuple):
    patient: Patient
    obr: Segment
    cancelled: bool  # by the ORC before it
    rows: list[Segment]


class Hl7Reader:
    """Reads the files of one call into `accessions`, and counts every message there."""

    def __init__(self, accessions: Accessions, log: ReadLog) -> None:
        self._accessions, self._log = accessions, log
        self._continuations = Continuations()

    def read(self, source: Source, within: str) -> None:
        """`within` comes before the line in the place of a refusal."""

        def refuse(line: int, reason: str) -> None:
            self._log.refuse(f"{within}line {line}", reason, path)

        path = self._log.path
        for message in read_messages(source, refuse):
            if not message.segments:
                self._accessions.count(Fate.REFUSED)
            elif whole := self._continuations.add(message):
                self._add(whole[0])
                for _ in range(1, whole[1]):
                    self._accessions.count(Fate.MERGED)

    def finish(self) -> None:
        for _ in range(self._continuations.refuse_rest()):
            self._accessions.count(Fate.REFUSED)

    def _add(self, message: Message) -> None:
        header = message.segments[0]
        if header.part(9).upper()[:3] not in _RESULTS:
            self._accessions.skip("HL7 messages that are not results (ORU)")
        elif header.part(11).upper() in ("T", "D"):
            self._accessions.skip("HL7 training and debugging messages (MSH-11)")
        elif not (groups := self._order_groups(message)):
            self._accessions.count(Fate.REFUSED)
        else:
            for version in self._versions(header, groups, self._accessions.count()):
                self._accessions.add(version)

    def _order_groups(self, message: Message) -> list[_OrderGroup]:
        groups: list[_OrderGroup] = []
        patient, cancelled = Patient(), False
        rows: list[Segment] | None = None
        for segment in message.segments:
            if segment.name in ("OBX", "NTE") and rows is not None:
                rows.append(segment)
            elif segment.name == "PID":
                patient, rows = _patient(segment), None
            elif segment.name == "ORC":
                cancelled = segment.part(1).upper() in _CANCELLATIONS
            elif segment.name == "OBR":
                groups.append(_OrderGroup(patient, segment, cancelled, rows := []))
                cancelled = False
            elif segment.name == "OBX" and segment.part(2).upper() in NARRATIVE:
                message.refuse(segment.line, "is an OBX with no OBR before it")
            elif segment.name == "OBX":
                self._log.notes["observations outside any order (OBR) skipped"] += 1
        if not groups:
            message.refuse(message.line, "begins a message that has no report (OBR)")
        return groups

    def _versions(
        self, header: Segment, groups: Sequence[_OrderGroup], number: int
    ) -> list[Version]:
        laboratory = header.part(4) or header.part(4, 2)
        versions: dict[tuple[str, str], Version] = {}
        for group in groups:
            order, obr = self._order(group, number), group.obr
            if order.status is Status.PENDING:
                self._log.notes["orders that have no results yet (OBR-25) skipped"] += 1
                continue
            accession, date, issued = _accession(obr, order), obr.part(7), obr.part(22)
            key, orders = (accession, group.patient.id), [order]
            if earlier := versions.get(key):
                date, issued = earlier.date or date, max(earlier.issued, issued)
                orders = [*earlier.orders, order]
            versions[key] = Version(
                number,
                header.part(10),
                accession,
                laboratory,
                group.patient,
                date,
                issued,
                header.part(7),
                orders,
            )
        return list(versions.values())

    def _order(self, group: _OrderGroup, number: int) -> Order:
        code = group.obr.part(25).upper()
        stated = Status.CANCELLED if group.cancelled else _STATUSES.get(code)
        default = stated or (Status.PRELIMINARY if code == "A" else Status.FINAL)
        rows = read_rows(group.obr, group.rows, number, default, self._log)
        if stated is Status.PENDING and any(row.text for row in rows):
            stated = Status.PRELIMINARY
        elif stated is None:  # blank, or A: some results are available, each with its own status
            statuses = {row.status for row in rows}
            decisive = (s for s in (Status.CORRECTED, Status.PRELIMINARY) if s in statuses)
            stated = next(decisive, Status.PENDING if group.rows and not rows else Status.FINAL)
        return Order(group.obr.part(4), stated, rows)


def _accession(obr: Segment, order: Order) -> str:
    """A child order belongs to its parent's report, unless its number is unrelated."""
    own = obr.part(3)
    parent = obr.part(29, 2).partition(obr.delimiters.subcomponent)[0]
    if parent and (not own or own.startswith(parent) or all(r.is_addendum for r in order.rows)):
        return parent
    return own or obr.part(2)


def _patient(pid: Segment) -> Patient:
    """By the record number, or else by any identifier that is the patient's and not a secret."""
    subcomponent = pid.delimiters.subcomponent
    names = tuple(
        name
        for field in (5, 9, 6)  # legal, alias, mother's maiden
        for parts in pid.repeats(field)
        if (name := " ".join(parts[:3]).replace(subcomponent, " ").strip())
    )
    known = [parts for field in (3, 2, 4) for parts in pid.repeats(field) if parts[0]]
    usable = [parts for parts in known if parts[4].upper() in RECORD_NUMBERS] or [
        parts
        for parts in known
        if parts[4].upper() not in OTHER_NUMBERS
        and not (_SSN.fullmatch(parts[0]) or _SSA.match(parts[3]))
        and parts[0] != pid.part(19).replace("-", "")
    ]
    if not usable:
        return Patient(names=names)
    number, _, _, authority, _, facility = usable[0][:6]
    return Patient(
        number, next(filter(None, (authority or facility).split(subcomponent)), ""), names
    )
