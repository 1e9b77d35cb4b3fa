"""The evaluation as the numbers that DVC and MLflow compare runs by."""

from demur.audit.results import Evaluation

HEADLINE = ("accuracy", "coverage", "abstention", "alpha", "baseline_accuracy", "macro_f1")


def headline_metrics(evaluation: Evaluation) -> dict[str, dict[str, float]]:
    return {
        task: {
            name: round(value, 5) for name in HEADLINE if (value := vars(row).get(name)) is not None
        }
        for task, row in evaluation.rows.items()
    }
