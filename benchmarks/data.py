"""The benchmark's reports."""

import os
from pathlib import Path

import pandas as pd

from demur.classifier.arguments import in_batches
from demur.classifier.settings import TrainingSettings
from demur.classifier.training_set import TrainingSet
from demur.corpus import public
from demur.corpus.splits import assign_folds
from demur.text.corpus import select_words

TASKS = ["site", "subsite", "histology", "laterality", "grade"]


def benchmark_reports():
    """Our table of 3,923 reports if DEMUR_DATA has it, or else one made from the public corpus."""
    folder = os.environ.get("DEMUR_DATA")
    if folder and (path := Path(folder, "tcga", "benchmark.parquet")).is_file():
        return pd.read_parquet(path)
    reports = public.tcga().drop(columns="id")
    reports = reports.astype(object).where(reports.notna(), None).infer_objects()
    return reports.assign(fold=assign_folds(pd.factorize(reports.patient_id)[0], 5, seed=0))


def short_texts(name):
    """A public corpus's task, and its training, test and out-of-scope texts."""
    texts, task = getattr(public, name)(), "body_part" if name == "msha" else "intent"
    splits = ("train", "test", "oos_test")
    return task, *(texts[texts.split == own].reset_index(drop=True) for own in splits)


def training_subset(reports, tasks):
    """The reports as training sees them, and through the vocabulary that it would choose."""
    data = TrainingSet.read(in_batches(reports), tasks, None)
    return data, select_words(data.corpus, data.rows, data.patients, TrainingSettings.min_patients)
