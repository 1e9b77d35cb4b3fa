"""Find each test report's top words."""

from demur.pipeline import stage
from demur.pipeline.params import Params
from demur.workflows import coding


def main(params: Params) -> list[str]:
    task, top = stage.task_or(params.explain.task, "histology"), params.explain.top
    return coding.explain(
        stage.MODEL, stage.TEST, stage.layout(), task, stage.EXPLANATIONS, top=top
    )


if __name__ == "__main__":
    stage.run(main)
