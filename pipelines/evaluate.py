"""Score the model on the test reports."""

from demur.base.writing import write_json
from demur.classifier.model import MANIFEST
from demur.pipeline import figures, plots, stage
from demur.pipeline.params import Params
from demur.workflows import coding


def main(params: Params) -> list[str]:
    said = coding.evaluate(
        stage.MODEL, stage.TEST, stage.layout(), stage.EVALUATION, params.evaluate.by
    )
    evaluation = stage.read_json(stage.EVALUATION)
    write_json({"synthetic": evaluation["synthetic"]} | figures.metrics(evaluation), stage.METRICS)
    curves = stage.read_json(stage.MODEL / MANIFEST)["curves"]
    plots.write_plots(evaluation, curves["final"], stage.PLOTS)
    return said


if __name__ == "__main__":
    stage.run(main)
