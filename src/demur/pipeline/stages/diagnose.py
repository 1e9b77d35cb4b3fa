"""Find the causes of the errors and abstentions on the test reports."""

from dataclasses import replace

from demur.oncology.fields import DIAGNOSED_TASK
from demur.pipeline import work
from demur.pipeline.params import Params
from demur.pipeline.paths import table_path
from demur.workflows.data import default_task
from demur.workflows.diagnose import DiagnoseResult, diagnose


def main(params: Params) -> DiagnoseResult:
    task = params.diagnose.task or default_task(work.class_counts(), DIAGNOSED_TASK)
    given = work.MODEL, work.TEST, work.columns(), work.DIAGNOSIS
    hierarchy = table_path(params.diagnose.hierarchy)
    settings = replace(params.diagnose, task=task, hierarchy=hierarchy)
    return diagnose(*given, settings, device=params.train.device)
