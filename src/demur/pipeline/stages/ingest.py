"""Read the reports, and set the test reports aside."""

import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from demur.base.writing import table_writer, write_json, write_table
from demur.corpus import public
from demur.corpus.cases import join_by_case, number_cases
from demur.corpus.column_names import CASE, TEACH_ONLY, ColumnNames
from demur.corpus.labels import unify
from demur.corpus.splits import hold_out, hold_out_latest, patients_of
from demur.corpus.synthetic import generate, is_synthetic
from demur.pipeline import work
from demur.pipeline.params import CORPORA, IngestSettings, Params
from demur.pipeline.paths import user_path
from demur.text.corpus import CorpusBuilder
from demur.text.near_duplicates import number_copies
from demur.text.tokeniser import as_texts, tokenise
from demur.workflows.data import DataReader, open_for_training

SPLIT = "split"  # a built-in corpus with this column keeps its own test set


@dataclass(frozen=True)
class IngestResult:
    summary: work.DataSummary
    notes: list[str]

    def __str__(self) -> str:
        total, test = self.summary.reports, self.summary.test_reports
        return "\n".join(
            [*self.notes, f"{total - test:,} reports to train on and {test:,} to test on."]
        )


def main(params: Params) -> IngestResult:
    source = params.ingest
    work.DATA.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=work.DATA) as scratch:
        reader = _open(source, Path(scratch))
        table, patients = _read_without_texts(reader)
        if source.split_by_date:
            held = hold_out_latest(patients, table[source.split_by_date], source.test_share)
        elif source.data in CORPORA and SPLIT in table:
            held = table[SPLIT].str.endswith("test").to_numpy(bool)
        else:
            held = hold_out(patients, source.test_share, source.seed)
        _write_sides(reader, held)
    summary = work.DataSummary(
        reports=len(table),
        test_reports=int(held.sum()),
        patients=int(patients.max() + 1),
        synthetic=is_synthetic(table),
        has_cases=reader.has_cases,
        tasks={task: unify(table[task], task).nunique() for task in reader.tasks},
    )
    write_json(summary, work.SUMMARY)
    return IngestResult(summary, reader.training_notes())


def _read_without_texts(reader: DataReader) -> tuple[pd.DataFrame, np.ndarray]:
    """The other columns, and each report's patient."""
    builder, tables = CorpusBuilder(), []
    for batch in reader:
        texts = as_texts(batch["text"])
        builder.add(texts, tokenise(texts, with_spans=True))
        tables.append(batch.drop(columns="text"))
    table = pd.concat(tables)
    patients = patients_of(table["group"], number_copies(builder.build()))
    if reader.has_cases:
        patients = join_by_case(patients, number_cases(table[CASE], table["group"]))
    return table, patients


def _open(source: IngestSettings, scratch: Path) -> DataReader:
    keep = (*source.keep, *filter(None, [source.split_by_date]))
    tasks = tuple(source.tasks or filter(None, [CORPORA.get(source.data)])) or None
    if source.data in CORPORA:
        path = scratch / f"{source.data}.parquet"
        write_table(_built_in(source), path)
        return DataReader(path, ColumnNames(tasks=tasks, keep=keep), if_present=[SPLIT, TEACH_ONLY])
    labels = user_path(source.labels) if source.labels else None
    columns = ColumnNames(
        source.text,
        source.id,
        source.group,
        tasks,
        keep,
        labels,
        source.key,
        source.encoding,
        case=source.case,
        window=source.window,
    )
    return open_for_training(user_path(source.data), columns)


def _built_in(source: IngestSettings) -> Iterable[pd.DataFrame]:
    if source.data == "demo":
        return generate(source.demo_reports, source.seed)
    reports = getattr(public, source.data)()
    return [reports[reports["text"].str.strip() != ""]]  # a few posts are nothing but header


def _write_sides(reader: DataReader, held: np.ndarray) -> None:
    with table_writer(work.TRAIN) as write_train, table_writer(work.TEST) as write_test:
        for batch in reader:
            named = batch.drop(columns="patient_id", errors="ignore")
            named = named.rename(columns={"group": "patient_id"})
            named[work.SOURCE_ROW] = batch.index + 1
            write_train(named[~held[batch.index]])
            write_test(named[held[batch.index]])
