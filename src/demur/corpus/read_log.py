"""What became of every row of a file."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from demur.base.errors import InputError
from demur.corpus import limits


class Refusal(NamedTuple):
    place: str  # "line 12"
    reason: str  # "has 5 cells where the header has 4"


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
    refused: list[Refusal] = field(default_factory=list)
    notes: Counter[str] = field(default_factory=Counter)
    unmatched_reports: int = 0  # their key is not in the labels file
    unmatched_labels: int = 0  # rows of the labels file whose key no report has
    ambiguous: int = 0  # reports whose key has rows that disagree in the labels file
    parts: dict[object, PartTally] = field(default_factory=dict)  # by column

    def refuse(self, where: str, reason: str) -> None:
        """Record a row that can't be read; unless lenient, stop there."""
        if not self.lenient:
            raise InputError(f"In {self.path}, {where} {reason}.")
        if len(self.refused) == limits.REFUSED_ROWS:
            first = " ".join(self.refused[0])
            raise InputError(
                f"{self.path} has over {limits.REFUSED_ROWS:,} unreadable rows: {first}."
            )
        named = f"{self.path}, {where}" if self.several_files else where
        self.refused.append(Refusal(named, reason))
