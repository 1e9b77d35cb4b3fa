"""DATA, as the workflows open it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from demur.base.progress import with_progress
from demur.corpus.column_names import LABORATORY, TEACH_ONLY, ColumnNames
from demur.corpus.read_log import Fate
from demur.corpus.reader import Data, Reader
from demur.corpus.splits import teach_only
from demur.oncology.fields import task_for

if TYPE_CHECKING:
    from demur.classifier.feed import Drift
    from demur.classifier.model import Model

OVERVIEW = "findings.json"  # in the folders of `diagnose` and `topology`
MACHINE_LABELS = (
    "These labels look like a model's own codes: their file has a column model_id, or they agree "
    "with the model far more often than it expects. Have people code reports blind."
)
_DRIFT_LINES = 8


class DataReader(Reader):
    """A reader that shows its progress, and has notes at the end on what it could not use."""

    def __iter__(self) -> Iterator[pd.DataFrame]:
        return with_progress(super().__iter__(), self.paths[0].name)

    @property
    def files(self) -> tuple[Path, ...]:
        return (*self.paths, *filter(None, [self.columns.labels]))

    @property
    def has_machine_labels(self) -> bool:
        """Whether the labels come from `demur predict`, whose files name the model."""
        return self.labels_come_with("model_id")

    def notes(self) -> list[str]:
        log = self.log
        counts = {
            **log.notes,
            "reports have no row in the labels file": log.unmatched_reports,
            "rows of labels match no report": log.unmatched_labels,
            "reports have rows of labels that disagree": log.ambiguous,
            **self.undecided(),
        }
        account = [f"Messages: {log.account()}"] * (log.messages.total() > log.messages[Fate.READ])
        return account + [f"Note: {count:,} {what}" for what, count in counts.items() if count]

    def training_notes(self) -> list[str]:
        ungrouped = "Note: with no group column, each text counts as a different person's."
        return self.notes() + self.unused_column_notes() + [ungrouped] * (not self.grouped)

    def unused_column_notes(self) -> list[str]:
        """Where the tasks were found and not named, the columns that may have been meant too."""
        if self.columns.tasks is not None or not (unused := self.unused_columns()):
            return []
        return [f"Note: these columns are not used as labels, unless --tasks names them: {unused}"]


class AuditReader(DataReader):
    """A reader for testing a model. Reports that are no random sample lose their labels."""

    def __iter__(self) -> Iterator[pd.DataFrame]:
        for frame in super().__iter__():
            if (chosen := teach_only(frame)).any():
                frame.loc[chosen, list(self.candidates)] = None
                self.log.notes[f"reports marked {TEACH_ONLY} count as unlabelled"] += chosen.sum()
            yield frame


def open_for_training(data: Data, columns: ColumnNames) -> DataReader:
    return DataReader(data, columns, if_present=[TEACH_ONLY])


def open_texts(model: "Model", data: Data, columns: ColumnNames, *if_present: str) -> DataReader:
    """The texts alone. Columns that are not named are looked for as they were in training."""
    columns = replace(columns, tasks=(), usual={**model.columns, **columns.usual})
    return DataReader(data, columns, if_present=(LABORATORY, *if_present))


def open_labelled(model: "Model", data: Data, columns: ColumnNames, *extra: str) -> DataReader:
    """The texts, with the labels that DATA has for the model's tasks and for the `extra` ones."""
    columns = replace(columns, tasks=tuple(model.class_names), usual=model.columns)
    return AuditReader(
        data, columns, optional_tasks=True, extra_tasks=extra, if_present=[LABORATORY, TEACH_ONLY]
    )


def default_task(class_counts: Mapping[str, int], preferred: str) -> str:
    """The task for the field `preferred` if there is one, else the task with the most classes."""
    largest = max(class_counts, key=class_counts.__getitem__, default=preferred)
    return task_for(preferred, class_counts) or largest


def texts_of(frames: Iterable[pd.DataFrame], rows: set[int]) -> dict[int, str]:
    return {
        row: text for frame in frames for row, text in frame["text"][frame.index.isin(rows)].items()
    }


def drift_notes(drift: Sequence["Drift"]) -> list[str]:
    """A line for each of the classes that lose most codes, and what to do."""
    lines = list(map(str, sorted(drift, key=lambda each: -each.codes)[:_DRIFT_LINES]))
    if len(drift) > _DRIFT_LINES:
        lines.append(f"Drift: and {len(drift) - _DRIFT_LINES:,} more; demur monitor lists them.")
    advice = "To take them on, have a `demur sample --all` coded, and recertify or train again."
    return lines + [advice] * bool(drift)


def other_holds_notes(*files: str | None) -> list[str]:
    note = "Note: the certificate was proved with the model's own holds. Recertify to keep these."
    return [note] * any(files)


def left_out_notes(count: int) -> list[str]:
    return [f"Left out {count:,} texts that the model was trained on."] if count else []
