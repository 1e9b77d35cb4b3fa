"""DATA, as the commands open it."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
from tqdm import tqdm

from demur.corpus.reader import ColumnNames, Reader

if TYPE_CHECKING:
    from demur.classifier.model import Model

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
        log = self.log
        counts = {
            **log.notes,
            "reports have no row in the labels file": log.unmatched_reports,
            "rows of labels match no report": log.unmatched_labels,
            "reports have rows of labels that disagree": log.ambiguous,
        }
        return [f"Note: {count:,} {what}" for what, count in counts.items() if count]


def reports_for(model: "Model", data: Path, layout: ColumnNames) -> Reports:
    """The texts alone. Columns that are not named are looked for as they were in training."""
    return Reports(data, replace(layout, tasks=(), usual={**model.layout, **layout.usual}))


def labelled_reports(model: "Model", data: Path, layout: ColumnNames, *extra_tasks: str) -> Reports:
    """Likewise, with the labels for whichever of the model's tasks they have."""
    layout = replace(layout, tasks=tuple(model.classes), usual=model.layout)
    return Reports(data, layout, optional_tasks=True, extra_tasks=extra_tasks)
