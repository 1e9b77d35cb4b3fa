"""Which columns of a file hold what."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from demur.base.errors import InputError

ROLES = {"id": "id", "text": "text", "group": "patient_id"}  # and the default column of each
LABORATORY = "laboratory"  # if a file has this column, each of its values is tested for drift
DATE = "date"
TEACH_ONLY = "teach_only"  # yes in this column marks a report that is no random sample
CASE = "case"  # a role without a default column
_LONGEST_WINDOW = 36_500


@dataclass(frozen=True)
class ColumnNames:
    """Names match whatever their case and spacing."""

    text: str | None = None  # None: `text`
    id: str | None = None  # None: `id` if present, else the report's number from 1
    group: str | None = None  # None: `patient_id` if present
    tasks: tuple[str, ...] | None = None  # None: the registry fields present
    keep: tuple[str, ...] = ()  # further columns, passed through
    labels: Path | None = None  # a second file, whose labels come before those of the first
    key: str | None = None  # the column that joins them, or `first=second`; None: the id column
    encoding: str | None = None  # of both files; None: UTF-8, UTF-16 or Windows-1252
    usual: Mapping[str, str] = field(default_factory=dict)  # a text, id, group or case to try first
    case: str | None = None  # names the tumour that a report belongs to, in either file
    window: int = 365  # days after a diagnosis in which a report is of that tumour; 0: any date

    def __post_init__(self) -> None:
        if type(self.window) is not int or not 0 <= self.window <= _LONGEST_WINDOW:
            raise InputError(
                f"--window must be a whole number of days from 0 to {_LONGEST_WINDOW:,}, "
                f"not {self.window!r}."
            )
        try:
            "".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise InputError(
                f"--encoding must be a name such as utf-8, cp1250 or gbk, not {self.encoding!r}."
            ) from None

    def named(self) -> dict[str, str]:
        """Those of the text, id, group and case whose columns are named."""
        return {role: name for role in (*ROLES, CASE) if (name := getattr(self, role))}

    def names_for(self, role: str) -> list[str]:
        """The columns that may hold the `text`, `id`, `group` or `case`, best first."""
        if named := getattr(self, role):
            return [named]
        return list(filter(None, [self.usual.get(role), ROLES.get(role)]))
