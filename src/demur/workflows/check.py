"""`demur check`."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from demur.base.writing import write_table
from demur.corpus.check import DataCheck, TaskCheck, check_reports
from demur.corpus.column_names import ColumnNames
from demur.corpus.reader import Data
from demur.oncology.code_column import bare_code, malformed
from demur.workflows.data import DataReader

_SHOWN = 10  # report numbers or spellings in a line


@dataclass(frozen=True)
class CheckResult:
    found: DataCheck
    notes: list[str]

    def __str__(self) -> str:
        found, log = self.found, self.found.log
        lines = [f"Reports read: {log.read:,}", f"Rows refused: {len(log.refused):,}"]
        lines += [f"  {place} {reason}" for place, reason in log.refused]
        if log.messages:
            lines.append(f"Messages: {log.account()}")
        lines += [f"Note: {count:,} {note}" for note, count in log.notes.items()]
        if found.reader.columns.labels:
            lines += [
                f"Unmatched reports, with no row of labels: {log.unmatched_reports:,}",
                f"Unmatched rows of labels, with no report: {log.unmatched_labels:,}",
                f"Ambiguous reports, whose rows of labels disagree: {log.ambiguous:,}",
            ]
            undecided = found.reader.undecided().items()
            lines += [f"Unlabelled: {count:,} {what}" for what, count in undecided if count]
        lines += [
            f"Groups: {found.groups:,}" if found.groups else "Groups: none; name them with --group",
            _tally("Empty texts", found.empty),
            _tally("Duplicate ids", found.repeated_ids),
            _tally("Duplicate texts", found.repeated_texts),
        ]
        if not found.tasks:
            lines.append("No label column was found: to check some, name them with --tasks.")
        for task, own in found.tasks.items():
            lines += ["", *_task_lines(task, own, log.read)]
        lines += self.notes
        if found.training_problems:
            lines += ["", "demur train would refuse this file:"]
            lines += [f"  {problem}" for problem in found.training_problems]
        return "\n".join(lines)


def check(data: Data, columns: ColumnNames, out: Path | None = None) -> CheckResult:
    reader = DataReader(data, columns, lenient=True)
    found = check_reports(reader)
    if out:
        write_table(found.table(), out, inputs=reader.files)
    return CheckResult(found, reader.unused_column_notes())


def _task_lines(task: str, found: TaskCheck, reports: int) -> list[str]:
    counts, merged = found.counts, found.merged()
    labelled = sum(counts.values())
    lines = [
        f"{task}: {len(counts):,} classes, {labelled:,} labelled, {reports - labelled:,} missing",
        _tally("  Identical texts with different labels", found.conflicting),
        _tally("  Texts that contain their own label", found.revealing),
    ]
    if len(found.malformed):
        lines.append(_tally("  Labels that are not valid codes", found.malformed))
    # Labels of one report each may be names or notes: most of a column, or strays among codes.
    single = [name for name, count in counts.items() if count == 1 and not bare_code(task, name)]
    hidden = set(single) if 2 * len(single) > labelled else set(single) & malformed(counts, task)
    for name, count in counts.items():
        if name not in hidden:
            others = f"  (also read from: {_some(merged[name], '; ')})" if name in merged else ""
            shown = name if count > 1 else bare_code(task, name) or name
            lines.append(f"  {count:>9,}  {shown}{others}")
    return lines + [f"  {len(hidden):>9,} classes of one report each"] * bool(hidden)


def _tally(title: str, numbers: np.ndarray) -> str:
    if not len(numbers):
        return f"{title}: 0"
    shown = _some(list(map(str, numbers[: _SHOWN + 1])), ", ")
    return f"{title}: {len(numbers):,} (report{'s' * (len(numbers) > 1)} {shown})"


def _some(items: list[str], separator: str) -> str:
    return separator.join([*items[:_SHOWN], *["..."] * (len(items) > _SHOWN)])
