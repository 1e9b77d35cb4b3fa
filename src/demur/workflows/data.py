"""DATA, as the workflows open it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from demur.base.progress import with_progress
from demur.corpus.column_names import ColumnNames
from demur.corpus.reader import Reader
from demur.oncology.fields import task_for

if TYPE_CHECKING:
    from demur.classifier.model import Model

OVERVIEW = "findings.json"  # in the folders of `diagnose` and `topology`


class DataReader(Reader):
    """A reader that shows its progress, and has notes at the end on what it could not use."""

    def __iter__(self) -> Iterator[pd.DataFrame]:
        return with_progress(super().__iter__(), self.path.name)

    @property
    def files(self) -> tuple[Path, ...]:
        return (self.path, *filter(None, [self.columns.labels]))

    def notes(self) -> list[str]:
        log = self.log
        counts = {
            **log.notes,
            "reports have no row in the labels file": log.unmatched_reports,
            "rows of labels match no report": log.unmatched_labels,
            "reports have rows of labels that disagree": log.ambiguous,
        }
        return [f"Note: {count:,} {what}" for what, count in counts.items() if count]

    def training_notes(self) -> list[str]:
        ungrouped = "Note: with no group column, each text counts as a different person's."
        return self.notes() + self.unused_column_notes() + [ungrouped] * (not self.grouped)

    def unused_column_notes(self) -> list[str]:
        """Where the tasks were found and not named, the columns that may have been meant too."""
        if self.columns.tasks is not None or not (unused := self.unused_columns()):
            return []
        return [f"Note: these columns are not used as labels, unless --tasks names them: {unused}"]


def open_texts(model: "Model", data: Path, columns: ColumnNames) -> DataReader:
    """The texts alone. Columns that are not named are looked for as they were in training."""
    return DataReader(data, replace(columns, tasks=(), usual={**model.columns, **columns.usual}))


def open_labelled(model: "Model", data: Path, columns: ColumnNames, *extra: str) -> DataReader:
    """The texts, with the labels that DATA has for the model's tasks and for the `extra` ones."""
    columns = replace(columns, tasks=tuple(model.class_names), usual=model.columns)
    return DataReader(data, columns, optional_tasks=True, extra_tasks=extra)


def default_task(class_counts: Mapping[str, int], preferred: str) -> str:
    """The task for the field `preferred` if there is one, else the task with the most classes."""
    largest = max(class_counts, key=class_counts.__getitem__, default=preferred)
    return task_for(preferred, class_counts) or largest


def texts_of(frames: Iterable[pd.DataFrame], rows: set[int]) -> dict[int, str]:
    return {
        row: text for frame in frames for row, text in frame["text"][frame.index.isin(rows)].items()
    }


def left_out_notes(count: int) -> list[str]:
    return [f"Left out {count:,} texts that the model was trained on."] if count else []
