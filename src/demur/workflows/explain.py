"""`demur explain`."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from demur.base.errors import InputError
from demur.base.writing import check_suffix, write_table
from demur.classifier.classifier import Classifier, load
from demur.classifier.explanations import Explanations
from demur.classifier.settings import ExplanationSettings
from demur.corpus.column_names import ColumnNames
from demur.corpus.reader import Data
from demur.models.mtcnn.settings import AUTO_DEVICE
from demur.workflows.data import DataReader, open_texts

MOST_ON_A_PAGE = 5000


@dataclass(frozen=True)
class ExplainResult:
    task: str
    reports: int
    out: Path
    notes: list[str]

    def __str__(self) -> str:
        done = f"Explained {self.task} for {self.reports:,} texts in {self.out}."
        return "\n".join([*self.notes, done])


def explain(
    model: Path,
    data: Data,
    columns: ColumnNames,
    out: Path,
    settings: ExplanationSettings,
    target: str | None = None,
    device: str = AUTO_DEVICE,
    holds: str | None = None,
    valid_pairs: str | None = None,
) -> ExplainResult:
    as_page = check_suffix(out, ".parquet", ".html") == ".html"
    classifier = load(model, device, holds=holds, valid_pairs=valid_pairs)
    reader = open_texts(classifier.model, data, columns)
    task, inputs = classifier.model.task_named(settings.task), (*reader.files, model)
    frames = _within_page_limit(reader) if as_page else reader
    explained = (pair for frame in frames for pair in _explain(classifier, frame, task, target))
    if as_page:
        from demur.pages.explanations import write_explanations  # here, as it imports Jinja

        reports = ((name, each[i]) for ids, each in explained for i, name in enumerate(ids))
        write_explanations(reports, classifier.model, task, settings.top, out, inputs)
    else:
        tables = (
            pd.concat([ids, each.table(settings.top)], axis=1).assign(model_id=classifier.model.id)
            for ids, each in explained
        )
        write_table(tables, out, inputs=inputs)
    return ExplainResult(task, reader.log.read, out, reader.notes())


def _explain(
    classifier: Classifier, frame: pd.DataFrame, task: str, target: str | None
) -> Iterator[tuple[pd.Series, Explanations]]:
    start = 0
    for each in classifier.explain_in_batches(frame["text"], task, target):
        yield frame["id"].iloc[start : start + len(each)].reset_index(drop=True), each
        start += len(each)


def _within_page_limit(reader: DataReader) -> list[pd.DataFrame]:
    frames = []
    for frame in reader:
        frames.append(frame)
        if reader.log.read > MOST_ON_A_PAGE:
            raise InputError(
                f"A page holds at most {MOST_ON_A_PAGE:,} reports: write a .parquet file."
            )
    return frames
