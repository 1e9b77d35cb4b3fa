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


@dataclass
class ReadLog:
    path: Path
    lenient: bool = False
    read: int = 0
    refused: list[Refusal] = field(default_factory=list)
    notes: Counter[str] = field(default_factory=Counter)
    unmatched_reports: int = 0  # their key is not in the labels file
    unmatched_labels: int = 0  # rows of the labels file whose key no report has
    ambiguous: int = 0  # reports whose key has rows that disagree in the labels file

    def refuse(self, place: str, reason: str) -> None:
        """Record a row that can't be read; unless lenient, stop there."""
        if not self.lenient:
            raise InputError(f"In {self.path}, {place} {reason}.")
        if len(self.refused) == limits.REFUSED_ROWS:
            first = " ".join(self.refused[0])
            raise InputError(
                f"{self.path} has over {limits.REFUSED_ROWS:,} unreadable rows: {first}."
            )
        self.refused.append(Refusal(place, reason))
