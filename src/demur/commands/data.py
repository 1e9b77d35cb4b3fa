"""Opening DATA, and the commands that need no model."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
from tqdm import tqdm

from demur.corpus import check as checking
from demur.corpus.formats import has_column
from demur.corpus.reader import Layout, Reader
from demur.corpus.synthetic import generate
from demur.writing import write_table

if TYPE_CHECKING:
    from demur.model import Model

MOST_NAMED = 15


class Reports(Reader):
    """A reader that shows its progress, and says at the end what it could not use."""

    def __iter__(self) -> Iterator[pd.DataFrame]:
        with tqdm(desc=self.path.name, unit=" reports", delay=2, leave=False, disable=None) as bar:
            for batch in super().__iter__():
                yield batch
                bar.update(len(batch))

    @property
    def files(self) -> tuple[Path, ...]:
        return (self.path, *filter(None, [self.layout.labels]))

    def training_remarks(self) -> list[str]:
        alone = "Note: with no group column, each text counts as a different person's."
        return self.remarks() + self.unused() + [alone] * (not self.grouped)

    def unused(self) -> list[str]:
        """Where the tasks were found and not named, the columns that may have been meant too."""
        if self.layout.tasks is not None or not (columns := self.unused_columns()):
            return []
        shown = ", ".join(columns[:MOST_NAMED]) + ", ..." * (len(columns) > MOST_NAMED)
        return [f"Note: columns not taken for labels, which --tasks can name: {shown}"]

    def remarks(self) -> list[str]:
        ledger = self.ledger
        counts = {
            **ledger.notes,
            "reports have no row in the labels file": ledger.unmatched_reports,
            "rows of labels match no report": ledger.unmatched_labels,
            "reports have rows of labels that disagree": ledger.ambiguous,
        }
        return [f"Note: {count:,} {what}" for what, count in counts.items() if count]


def reports_for(model: "Model", data: Path, layout: Layout) -> Reports:
    """The texts alone."""
    return Reports(data, replace(_as_in_training(model, data, layout), tasks=()))


def labelled_reports(model: "Model", data: Path, layout: Layout, *extra_tasks: str) -> Reports:
    """The reports, with their labels for whichever of the model's tasks they have."""
    layout = replace(_as_in_training(model, data, layout), tasks=tuple(model.classes))
    return Reports(data, layout, optional_tasks=True, extra_tasks=extra_tasks)


def _as_in_training(model: "Model", data: Path, layout: Layout) -> Layout:
    """Where no column is named, take the one that training used, if it is here."""
    for role, column in model.layout.items():
        files = [data, layout.labels] if role == "group" and layout.labels else [data]
        if getattr(layout, role) is None and any(has_column(file, column) for file in files):
            layout = replace(layout, **{role: column})  # type: ignore[arg-type]
    return layout


def demo(count: int, out: Path, seed: int = 0) -> list[str]:
    def batches() -> Iterator[pd.DataFrame]:
        with tqdm(total=count, unit=" reports", delay=2, leave=False, disable=None) as bar:
            for batch in generate(count, seed):
                yield batch
                bar.update(len(batch))

    write_table(batches(), out)
    return [f"Wrote {count:,} synthetic reports to {out}."]


def check(data: Path, layout: Layout, out: Path | None = None) -> list[str]:
    reports = Reports(data, layout, lenient=True)
    findings = checking.check(reports)
    if out:
        write_table(findings.table(), out, inputs=reports.files)
    return [findings.summary(), *reports.unused()]
