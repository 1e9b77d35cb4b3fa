"""`demur diagnose`."""

from dataclasses import dataclass
from pathlib import Path

from demur.base.files import replacing_folder
from demur.base.writing import write_json
from demur.classifier.out_of_sample import out_of_sample
from demur.classifier.storage import load_model
from demur.corpus.column_names import ColumnNames
from demur.corpus.lookups import read_hierarchy
from demur.corpus.reader import Data
from demur.diagnosis.cases import cohort_task_for, collect_cases, join_cases
from demur.diagnosis.diagnosis import CAUSES_FILE, Diagnosis
from demur.diagnosis.overview import diagnosis_overview
from demur.diagnosis.results import DiagnosisOverview
from demur.diagnosis.settings import DiagnosisSettings
from demur.models.mtcnn.settings import AUTO_DEVICE
from demur.oncology.fields import CONTEXT_TASK
from demur.workflows.data import OVERVIEW, left_out_notes, open_labelled


@dataclass(frozen=True)
class DiagnoseResult:
    overview: DiagnosisOverview
    out: Path
    notes: list[str]

    def __str__(self) -> str:
        counts = [f"  {row.cause}: {row.reports:,}" for row in self.overview.causes]
        wrote = f"Wrote the causes to {self.out / CAUSES_FILE}:"
        return "\n".join([*self.notes, *self.overview.notes, wrote, *counts])


def diagnose(
    model: Path,
    data: Data,
    columns: ColumnNames,
    out: Path,
    settings: DiagnosisSettings,
    device: str = AUTO_DEVICE,
) -> DiagnoseResult:
    loaded, hierarchy = load_model(model, device), read_hierarchy(settings.hierarchy)
    reader, task = (
        open_labelled(loaded, data, columns, CONTEXT_TASK),
        loaded.task_named(settings.task),
    )
    cohort_task = cohort_task_for(loaded, task, settings.cohorts.task)
    with replacing_folder(out, marker=CAUSES_FILE, inputs=(*reader.files, model)) as draft:
        parts, scored = [], 0
        for batch in out_of_sample(loaded, reader, explaining=True):
            parts.append(collect_cases(loaded, batch, task, cohort_task))
            scored += len(batch.reports)
        diagnosis = Diagnosis.of(join_cases(loaded, parts), hierarchy, settings.cohorts)
        diagnosis.write_tables(draft)
        overview = diagnosis_overview(diagnosis, loaded)
        write_json(overview, draft / OVERVIEW, indent=None)
    return DiagnoseResult(overview, out, reader.notes() + left_out_notes(reader.log.read - scored))
