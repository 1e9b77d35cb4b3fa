"""What became of every row of a file."""

from collections import Counter
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from demur.base.errors import InputError
from demur.corpus import limits


class Refusal(NamedTuple):
    place: str  # "line 12"
    reason: str  # "has 5 cells where the header has 4"


class Fate(IntEnum):
    """Of a message. One that names several accessions has the highest of their fates."""

    REFUSED = 0
    SKIPPED = 1  # it is no result
    WITHDRAWN = 2  # it withdraws a report, or its report was withdrawn
    SUPERSEDED = 3  # by a later version, or it is a resend
    MERGED = 4  # into a report that another message began
    READ = 5


def place(unit: str, first: int, last: int) -> str:
    return f"{unit} {first}" if first == last else f"{unit} {first} (to {last})"


@dataclass
class PartTally:
    """What a column of longer codes held of one field."""

    values: int = 0
    codes: int = 0  # among them
    parts: set[str] = field(default_factory=set)


@dataclass
class ReadLog:
    path: Path  # of the file being read
    lenient: bool = False
    several_files: bool = False
    read: int = 0
    read_before: int = 0  # from the files before this one
    refused: list[Refusal] = field(default_factory=list)
    notes: Counter[str] = field(default_factory=Counter)
    messages: Counter[Fate] = field(default_factory=Counter)  # of HL7 and FHIR
    unmatched_reports: int = 0  # their key is not in the labels file
    unmatched_labels: int = 0  # rows of the labels file whose key no report has
    ambiguous: int = 0  # reports whose key has rows that disagree in the labels file
    outside_window: int = 0  # reports whose date fits none of their patient's tumours
    unverified: int = 0  # dated reports of a patient whose tumours have no dates
    parts: dict[object, PartTally] = field(default_factory=dict)  # by column

    def account(self) -> str:
        """What became of the messages, as in "3 (2 read, 0 merged, ...)"."""
        fates = (f"{self.messages[fate]:,} {fate.name.lower()}" for fate in reversed(Fate))
        return f"{self.messages.total():,} ({', '.join(fates)})"

    def refuse(self, where: str, reason: str, path: Path | None = None) -> None:
        """Record a row that can't be read; unless lenient, stop there."""
        path = path or self.path
        if not self.lenient:
            raise InputError(f"In {path}, {where} {reason}.")
        if len(self.refused) == limits.REFUSED_ROWS:
            first = " ".join(self.refused[0])
            raise InputError(f"{path} has over {limits.REFUSED_ROWS:,} unreadable rows: {first}.")
        named = f"{path}, {where}" if self.several_files else where
        self.refused.append(Refusal(named, reason))
