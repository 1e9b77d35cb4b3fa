"""`demur report`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from demur.audit.evaluation import DecidedBatch, evaluate_batches
from demur.audit.results import Evaluation
from demur.base.writing import check_suffix
from demur.classifier.model import Model
from demur.classifier.out_of_sample import scored_batches
from demur.classifier.storage import load_model
from demur.corpus.column_names import ColumnNames
from demur.corpus.lookups import read_hierarchy, read_names
from demur.corpus.reader import Data
from demur.diagnosis.cases import CaseTable, cohort_task_for, collect_cases, join_cases
from demur.diagnosis.diagnosis import Diagnosis
from demur.diagnosis.overview import diagnosis_overview
from demur.diagnosis.results import DiagnosisOverview
from demur.models.mtcnn.settings import AUTO_DEVICE
from demur.oncology.fields import CONTEXT_TASK, DIAGNOSED_TASK, MAPPED_TASK
from demur.pages.report import Texts, rows_shown, write_report
from demur.text.person_names import name_test, sample_texts
from demur.topology.model_atlas import ModelAtlas
from demur.topology.observations import Observations
from demur.topology.overview import topology_overview
from demur.topology.results import TopologyOverview
from demur.workflows.data import DataReader, default_task, open_labelled, texts_of
from demur.workflows.redaction import redact_diagnosis, redact_topology


@dataclass(frozen=True)
class ReportResult:
    evaluation: Evaluation
    diagnosis: DiagnosisOverview
    topology: TopologyOverview
    out: Path
    with_text: bool
    notes: list[str]

    def __str__(self) -> str:
        wrote = f"Wrote {self.out}." + " It holds texts from your data." * self.with_text
        return "\n".join([*self.notes, wrote])


def report(
    model: Path,
    data: Data,
    columns: ColumnNames,
    out: Path,
    task: str | None = None,
    hierarchy: str | None = None,
    names: Sequence[Path] = (),
    with_text: bool = True,
    device: str = AUTO_DEVICE,
) -> ReportResult:
    """The figures are also broken down by each of the kept `columns`."""
    check_suffix(out, ".html")
    loaded = load_model(model, device)
    relatives, code_names = read_hierarchy(hierarchy), read_names(names)
    reader = open_labelled(loaded, data, columns, CONTEXT_TASK)
    counts = {name: len(own) for name, own in loaded.class_names.items() if name in reader.tasks}
    diagnosed = loaded.task_named(task or default_task(counts, DIAGNOSED_TASK))
    mapped = loaded.task_named(task or default_task(counts, MAPPED_TASK))
    decided, cases, observed, frames = _one_pass(loaded, reader, diagnosed, mapped)
    evaluation = evaluate_batches(
        loaded, decided, reader.log.read, columns.keep, reader.has_machine_labels
    )
    diagnosis = diagnosis_overview(Diagnosis.of(cases, relatives), loaded)
    topology = topology_overview(ModelAtlas.of(loaded, mapped, observed, reader.log.read))
    texts = None
    if with_text:
        texts = Texts(*(texts_of(frames, rows) for rows in rows_shown(diagnosis, topology)))
    else:
        is_name = name_test(sample_texts(frame["text"] for frame in frames))
        diagnosis, topology = (
            redact_diagnosis(diagnosis, is_name),
            redact_topology(topology, is_name),
        )
    inputs = (*reader.files, model, *names)
    write_report(out, evaluation, diagnosis, topology, texts, code_names, inputs)
    return ReportResult(evaluation, diagnosis, topology, out, with_text, reader.notes())


def _one_pass(
    model: Model, reader: DataReader, diagnosed: str, mapped: str
) -> tuple[list[DecidedBatch], CaseTable, Observations, list[pd.DataFrame]]:
    """What the evaluation, the diagnosis and the atlas need, and the texts for the page."""
    decided, cases, observed, texts = [], [], [], []
    for batch in scored_batches(model, reader, explaining=True):
        if not batch.in_sample:
            decided.append(DecidedBatch.of(batch))
            cases.append(collect_cases(model, batch, diagnosed, cohort_task_for(model, diagnosed)))
        if not batch.cross_fitted:  # the atlas is of the model's own features
            observed.append(Observations.of(batch.reports, batch.inference, mapped))
            texts.append(batch.reports[["text"]])
    return decided, join_cases(model, cases), Observations.join(observed), texts
