"""Map the training reports, and find each label's keywords."""

from demur.pipeline import stage
from demur.pipeline.params import Params
from demur.workflows import analysis


def main(params: Params) -> list[str]:
    task, files = stage.task_or(params.topology.task, "site"), (stage.NETWORK, stage.TRAIN)
    return analysis.topology(
        *files, stage.layout(), task, stage.TOPOLOGY, distinct=params.topology.distinct
    )


if __name__ == "__main__":
    stage.run(main)
