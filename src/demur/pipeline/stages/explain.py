"""Find each test report's top words."""

from dataclasses import replace

from demur.oncology.fields import DIAGNOSED_TASK
from demur.pipeline import work
from demur.pipeline.params import Params
from demur.workflows.data import default_task
from demur.workflows.explain import ExplainResult, explain


def main(params: Params) -> ExplainResult:
    task = params.explain.task or default_task(work.class_counts(), DIAGNOSED_TASK)
    given = work.MODEL, work.TEST, work.columns(), work.EXPLANATIONS
    return explain(*given, replace(params.explain, task=task), device=params.train.device)
