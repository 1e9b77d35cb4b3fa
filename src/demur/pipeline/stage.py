"""What the scripts in `pipelines/` share: where the files are, and how a stage starts and fails."""

import json
import re
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from demur.base import process
from demur.base.errors import InputError
from demur.corpus.reader import ColumnNames
from demur.pipeline.params import Params, load_params

WORK = Path("work")
INPUTS, DATA, VALIDATION = WORK / "inputs", WORK / "data", WORK / "validation.json"
TRAIN, TEST, SUMMARY = DATA / "train.parquet", DATA / "test.parquet", DATA / "summary.json"
NETWORK, MODEL, UNFINISHED = WORK / "network", WORK / "model", WORK / "unfinished"
HELD_OUT = NETWORK / "held_out.safetensors"
EVALUATION, METRICS, PLOTS = WORK / "evaluation.json", WORK / "metrics.json", WORK / "plots"
EXPLANATIONS = WORK / "explanations.parquet"
DIAGNOSIS = WORK / "diagnosis"
TOPOLOGY = WORK / "topology"
REPORT, BARE_REPORT = WORK / "report.html", WORK / "report-without-text.html"
RUN, GATE = WORK / "run.json", WORK / "gate.json"


def run(stage: Callable[[Params], Iterable[str] | None]) -> None:
    process.prepare()
    try:
        for line in stage(load_params()) or ():
            print(line)
    except InputError as error:
        sys.exit(re.sub(r"--(text|id|group|tasks|labels|key)\b", r"ingest.\1", f"Error: {error}"))


def keep_private() -> None:
    """Close the folders that hold report text to other users, whatever umask DVC was run with."""
    for folder in (WORK, Path(".dvc/cache")):
        folder.mkdir(exist_ok=True)
        folder.chmod(0o700)


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def layout() -> ColumnNames:
    """Of the ingested files."""
    return ColumnNames("text", "id", "patient_id", tuple(read_json(SUMMARY)["tasks"]))


def task_or(chosen: str | None, preferred: str) -> str:
    from demur.workflows.analysis import default_task

    return chosen or default_task(read_json(SUMMARY)["tasks"], preferred)
