"""What one message says of one report, and the order in which such versions apply."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

# Types of identifier, from HL7 table 0203. The others are social security, visit, account, licence,
# passport, insurance and accession numbers, which must not stand for the patient.
RECORD_NUMBERS = ("MR", "MRN")
OTHER_NUMBERS = ("SS", "SSN", "VN", "AN", "DL", "PPN", "MA", "MC", "SN", "ACSN")

_TIME = re.compile(r"(\d{4}(?:\d\d){0,5})(\.\d+)?(Z|[-+]\d{4})?")
_ISO_MARKS = re.compile(r"(?<=^\d{4})-|(?<=^\d{4}-\d\d)-|[T:]")


class Status(StrEnum):
    """Of an order or of one of its rows."""

    PENDING = "pending"
    PRELIMINARY = "preliminary"
    FINAL = "final"
    CONFIRMED = "confirmed"  # what was sent before is now final
    CORRECTED = "corrected"
    APPENDED = "appended"
    DELETED = "deleted"
    WRONG = "wrong"  # sent in error, as for another patient
    CANCELLED = "cancelled"


_LAST = (Status.CORRECTED, Status.APPENDED, Status.DELETED, Status.WRONG, Status.CANCELLED)
_FIRST = (Status.PENDING, Status.PRELIMINARY)


class Row(NamedTuple):
    """An OBX or a note; in FHIR, an Observation or another piece of the text."""

    message: int  # its number among all that were read
    service: str  # the order's code
    code: str  # of the section or question
    part: str  # tells apart the rows of one code, usually by specimen
    number: str  # its place in the order
    status: Status
    heading: str  # of a standard section
    question: str
    text: str
    is_addendum: bool


class Order(NamedTuple):
    """An OBR or a DiagnosticReport. One accession may have several, for different tests."""

    service: str
    status: Status
    rows: list[Row]
    is_whole: bool = False  # it is known to repeat whatever still holds

    def has(self, *statuses: Status) -> bool:
        """Whether it or one of its rows has one of these."""
        return self.status in statuses or any(row.status in statuses for row in self.rows)


class Patient(NamedTuple):
    id: str = ""
    authority: str = ""  # that assigned the id
    names: tuple[str, ...] = ()  # the legal name first


class Version(NamedTuple):
    message: int
    message_id: str
    accession: str  # blank if the message has none
    laboratory: str
    patient: Patient
    date: str  # of the specimen
    issued: str  # when the result last changed
    sent: str
    orders: list[Order]


def in_order(versions: Sequence[Version]) -> list[Version]:
    """By when they were issued, then when they were sent, then status, then position."""
    issued = _comparable([version.issued for version in versions])
    sent = _comparable([version.sent for version in versions])
    keys = zip(issued, sent, map(_stage, versions), range(len(versions)), strict=True)
    return [versions[key[-1]] for key in sorted(keys)]


def _stage(version: Version) -> int:
    if any(order.has(*_LAST) for order in version.orders):
        return 2
    return int(any(order.status not in _FIRST for order in version.orders))


def _comparable(times: Sequence[str]) -> list[str]:
    """HL7 or ISO times, cut to the precision that all have. Zones count only if all have one."""
    found = [match for time in times if (match := _TIME.fullmatch(_ISO_MARKS.sub("", time)))]
    if len(found) < len(times):
        return [""] * len(times)
    digits = [match[1] for match in found]
    precision = min(map(len, digits))
    if precision > len("YYYYMMDD") and all(match[3] for match in found):
        try:
            digits = [_in_utc(match[1], match[3]) for match in found]
        except (ValueError, OverflowError):
            return [""] * len(times)
    fractions = all(match[2] for match in found)
    return [
        own[:precision] + (m[2] if fractions else "") for own, m in zip(digits, found, strict=True)
    ]


def _in_utc(digits: str, zone: str) -> str:
    time = datetime.strptime(digits.ljust(14, "0") + zone, "%Y%m%d%H%M%S%z")
    return f"{time - (time.utcoffset() or timedelta()):%Y%m%d%H%M%S}"
