"""The evaluation as the numbers that DVC and MLflow compare runs by."""

from demur.audit.results import Evaluation

HEADLINE = (
    "accuracy",
    "coverage",
    "abstention",
    "alpha",
    "baseline_accuracy",
    "macro_f1",
    "kept",
    "dismissed",
)


def headline_metrics(evaluation: Evaluation) -> dict[str, dict[str, float]]:
    rows = dict[str, object](evaluation.rows)
    if cases := evaluation.cases:
        rows |= {f"{task} of cases": row for task, row in cases.rows.items()}
    if evaluation.screening:
        rows["screen"] = evaluation.screening
    return {
        task: {
            name: round(value, 5) for name in HEADLINE if (value := vars(row).get(name)) is not None
        }
        for task, row in rows.items()
    }
