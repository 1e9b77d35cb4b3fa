"""Log one pipeline run to MLflow."""

import re
import time
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

import mlflow
from matplotlib.figure import Figure
from mlflow.entities import Metric
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

from demur.model import Model
from demur.pipeline import figures, registry, store
from demur.pipeline.params import Params
from demur.report.figures.basics import COLOURS


def track(
    params: Params,
    data: dict[str, Any],
    model_folder: Path,
    evaluation: dict[str, Any],
    artifacts: Iterable[Path],
) -> dict[str, str]:
    """`data` is the ingest summary with the data's hash. No artifact may hold text or ids."""
    client, model = registry.connect(), Model.load(model_folder, "cpu")
    corpus = Path(params.ingest.data).name + " (synthetic)" * data["synthetic"]
    tags = {"synthetic": str(data["synthetic"]), "model_id": model.id}
    with mlflow.start_run(run_name=f"{corpus} {model.id[:6]}", tags=tags) as run:
        settings = params.model_dump(by_alias=True) | {"train": vars(model.recipe), "data": data}
        mlflow.log_params(dict(_flatten(settings)))
        mlflow.log_metrics(dict(_flatten(figures.metrics(evaluation), "/")))
        now = int(time.time() * 1000)
        curves = [
            Metric(_safe(f"curves/{network}/{name}"), value, now, step)
            for network, epochs in model.curves.items()
            for step, epoch in enumerate(epochs, 1)
            for name, value in epoch.items()
        ]
        client.log_batch(run.info.run_id, metrics=curves)
        for task, outcome in (model.outcomes or {}).items():
            for number, trial in enumerate(outcome.trials, 1):
                with mlflow.start_run(run_name=f"{task} trial {number}", nested=True, tags=tags):
                    mlflow.log_params(
                        {"task": task, "doubt" if task == "auto" else "alpha": trial["threshold"]}
                    )
                    mlflow.log_metrics(
                        {name: float(value) for name, value in trial.items() if name != "threshold"}
                    )
        mlflow.log_figure(_risk_coverage(evaluation), "risk_coverage.png")
        for path in artifacts:
            mlflow.log_artifact(str(path))
        logged = mlflow.pyfunc.log_model(
            name=store.NAME,
            python_model=str(Path(__file__).with_name("serving.py")),
            artifacts={"model": str(model_folder)},
            signature=ModelSignature(
                Schema([ColSpec("string", "text"), ColSpec("string", "id", required=False)]),
                params=ParamSchema([ParamSpec("explain", "string", "")]),
            ),
            # Not demur itself: MLflow would install whatever a package index has by that name.
            pip_requirements=[f"mlflow=={version('mlflow')}"],
            registered_model_name=store.NAME,
        )
    return {"run_id": run.info.run_id, "version": str(logged.registered_model_version)}


def _flatten(tree: dict[str, Any], joint: str = ".", prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from _flatten(value, joint, f"{prefix}{key}{joint}")
        else:
            yield _safe(prefix + key), value


def _safe(name: str) -> str:
    """MLflow refuses most punctuation in a name, and tasks are named by users."""
    return re.sub(r"[^\w ./-]|\.\.|//", "_", name)


def _risk_coverage(evaluation: dict[str, Any]) -> Figure:
    figure = Figure(figsize=(7, 4.5), layout="constrained")
    axes = figure.subplots()
    axes.set_prop_cycle(color=COLOURS)
    for task, row in figures.rows(evaluation).items():
        points = [(point["coverage"], point["accuracy"]) for point in row["risk_coverage"]]
        (line,) = axes.plot(*zip(*points, strict=True), label=task.replace("$", r"\$"))
        if row["coded"]:
            axes.plot(row["coverage"], row["accuracy"], "o", color=line.get_color())
    promise = evaluation["overall"]["promise"]
    axes.axhline(promise, color="black", linestyle=":")
    title = "Test reports" + " (synthetic)" * evaluation["synthetic"]
    axes.set(title=title, xlabel="Share coded", ylabel="Accuracy", ylim=(promise - 0.12, 1.005))
    axes.legend()
    return figure
