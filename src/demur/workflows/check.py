"""`demur check`."""

from dataclasses import dataclass
from pathlib import Path

from demur.base.writing import write_table
from demur.corpus.check import DataCheck, check_reports
from demur.corpus.column_names import ColumnNames
from demur.workflows.data import DataReader


@dataclass(frozen=True)
class CheckResult:
    found: DataCheck
    notes: list[str]

    def __str__(self) -> str:
        return "\n".join([self.found.summary(), *self.notes])


def check(data: Path, columns: ColumnNames, out: Path | None = None) -> CheckResult:
    reader = DataReader(data, columns, lenient=True)
    found = check_reports(reader)
    if out:
        write_table(found.table(), out, inputs=reader.files)
    return CheckResult(found, reader.unused_column_notes())
