"""Give the test reports' errors and abstentions their causes."""

from demur.diagnosis.ale import Cohorts
from demur.pipeline import stage
from demur.pipeline.params import Params
from demur.workflows import analysis


def main(params: Params) -> list[str]:
    task, hierarchy = stage.task_or(params.diagnose.task, "histology"), params.diagnose.hierarchy
    files, cohorts = (stage.MODEL, stage.TEST), Cohorts(**params.diagnose.cohorts)
    return analysis.diagnose(*files, stage.layout(), task, stage.DIAGNOSIS, hierarchy, cohorts)


if __name__ == "__main__":
    stage.run(main)
