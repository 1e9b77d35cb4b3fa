"""Score the model on the test reports."""

from demur.base.writing import write_json
from demur.classifier.storage import load_model
from demur.pipeline import work
from demur.pipeline.metrics import headline_metrics
from demur.pipeline.params import Params
from demur.pipeline.plots import write_plots
from demur.workflows.evaluate import EvaluateResult, evaluate


def main(params: Params) -> EvaluateResult:
    columns = work.columns(*params.evaluate.by)
    result = evaluate(work.MODEL, work.TEST, columns, work.EVALUATION, params.train.device)
    evaluation = result.evaluation
    write_json({"synthetic": evaluation.synthetic} | headline_metrics(evaluation), work.METRICS)
    write_plots(evaluation, load_model(work.MODEL, "cpu").curves["final"], work.PLOTS)
    return result
