"""From a built-in corpus or a user's file to a training file and a test file."""

import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from demur.base.writing import write_json, write_table
from demur.corpus import public
from demur.corpus.reader import ColumnNames
from demur.corpus.splits import hold_out, hold_out_latest, patients_of
from demur.corpus.synthetic import generate, is_synthetic
from demur.oncology.codes import unify
from demur.pipeline.params import CORPORA, Ingest
from demur.text.tokeniser import as_texts, tokenise
from demur.workflows.reports import Reports

ROW = "source_row"  # a report's number in its file, from 1


def ingest(source: Ingest, train: Path, test: Path, summary: Path) -> list[str]:
    keep = (*source.keep, *filter(None, [source.split_by_date]))
    tasks = source.tasks or (["label"] if source.data == "newsgroups" else None)
    train.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=train.parent) as scratch:
        path, labels = Path(source.data), Path(source.labels) if source.labels else None
        layout = ColumnNames(
            source.text,
            source.id,
            source.group,
            tuple(tasks) if tasks else None,
            keep,
            labels,
            source.key,
        )
        if source.data in CORPORA:
            path = Path(scratch, f"{source.data}.parquet")
            layout = ColumnNames(tasks=layout.tasks, keep=keep)
            write_table(_built_in(source), path)
        reports = Reports(path, layout)
        table = pd.concat(
            batch.assign(text=tokenise(as_texts(batch["text"])).digests()) for batch in reports
        )
        patients = patients_of(table["group"], table["text"].to_numpy())
        if source.split_by_date:
            held = hold_out_latest(patients, table[source.split_by_date], source.test_share)
        else:
            held = hold_out(patients, source.test_share, source.seed)
        for out, side in ((train, ~held), (test, held)):
            write_table(_rows(reports, side), out)
    counts = {"reports": len(table), "test_reports": held.sum(), "patients": patients.max() + 1}
    classes = {task: unify(table[task], task).nunique() for task in reports.tasks}
    write_json(counts | {"synthetic": is_synthetic(table), "tasks": classes}, summary)
    return [
        *reports.training_remarks(),
        f"{(~held).sum():,} reports to train on and {held.sum():,} to test on.",
    ]


def _built_in(source: Ingest) -> Iterable[pd.DataFrame]:
    if source.data == "demo":
        return generate(source.demo_reports, source.seed)
    reports = public.tcga() if source.data == "tcga" else public.newsgroups()
    return [reports[reports["text"].str.strip() != ""]]  # a few posts are nothing but header


def _rows(reports: Reports, wanted: np.ndarray) -> Iterator[pd.DataFrame]:
    for batch in reports:
        named = batch.drop(columns="patient_id", errors="ignore").rename(
            columns={"group": "patient_id"}
        )
        yield named.assign(**{ROW: batch.index + 1})[wanted[batch.index]]
