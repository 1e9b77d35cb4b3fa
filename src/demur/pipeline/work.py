"""The files in `work/`, through which the stages pass their results."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from demur.base.records import from_plain
from demur.corpus.column_names import CASE, ColumnNames

T = TypeVar("T")

FOLDER = Path("work")
INPUTS, DATA, VALIDATION = FOLDER / "inputs", FOLDER / "data", FOLDER / "validation.json"
TRAIN, TEST, SUMMARY = DATA / "train.parquet", DATA / "test.parquet", DATA / "summary.json"
NETWORK, MODEL, UNFINISHED = FOLDER / "network", FOLDER / "model", FOLDER / "unfinished"
PARAMS = INPUTS / "params.json"
HELD_OUT = NETWORK / "held_out.safetensors"
EVALUATION, METRICS, PLOTS = FOLDER / "evaluation.json", FOLDER / "metrics.json", FOLDER / "plots"
EXPLANATIONS = FOLDER / "explanations.parquet"
DIAGNOSIS, TOPOLOGY = FOLDER / "diagnosis", FOLDER / "topology"
REPORT, REPORT_WITHOUT_TEXT = FOLDER / "report.html", FOLDER / "report-without-text.html"
KEYWORDS_WITHOUT_NAMES = FOLDER / "without-names" / "keywords.csv"
RUN, GATE = FOLDER / "run.json", FOLDER / "gate.json"

SOURCE_ROW = "source_row"  # in the ingested files: a report's number in its own file, from 1


@dataclass(frozen=True)
class DataSummary:
    reports: int
    test_reports: int
    patients: int
    synthetic: bool
    tasks: dict[str, int]  # and the number of classes in each
    has_cases: bool = False


@dataclass(frozen=True)
class TrackedRun:
    run_id: str
    version: str  # of the registered model


def read(kind: type[T], path: Path) -> T:
    return from_plain(kind, json.loads(path.read_bytes()))


def class_counts() -> dict[str, int]:
    return read(DataSummary, SUMMARY).tasks


def columns(*keep: str) -> ColumnNames:
    """Of the ingested files."""
    summary = read(DataSummary, SUMMARY)
    case = CASE if summary.has_cases else None
    return ColumnNames("text", "id", "patient_id", tuple(summary.tasks), keep, case=case)
