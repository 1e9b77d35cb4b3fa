"""Log one pipeline run to MLflow, and name the champion."""

import logging
import re
import time
import warnings
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

import mlflow
from matplotlib.figure import Figure
from mlflow.entities import Metric
from mlflow.environment_variables import MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

from demur.model import Model
from demur.pipeline import figures, store
from demur.pipeline.params import Params
from demur.report.figures.basics import COLOURS

CHAMPION = "champion"


def track(
    params: Params,
    data: dict[str, Any],
    model_folder: Path,
    evaluation: dict[str, Any],
    artifacts: Iterable[Path],
) -> dict[str, str]:
    """`data` is the ingest summary with the data's hash. No artifact may hold text or ids."""
    client, model = _connect(), Model.load(model_folder, "cpu")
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
            pip_requirements=[f"{name}=={version(name)}" for name in ("demur", "mlflow")],
            registered_model_name=store.NAME,
        )
    return {"run_id": run.info.run_id, "version": str(logged.registered_model_version)}


def record_gate(run: dict[str, str], passed: bool) -> bool:
    """Give or take the alias, and say whether this run's model has it."""
    client = _connect()
    client.set_tag(run["run_id"], "gate", "passed" if passed else "failed")
    holder = client.get_registered_model(store.NAME).aliases.get(CHAMPION)
    if not passed:
        if str(holder) == run["version"]:
            client.delete_registered_model_alias(store.NAME, CHAMPION)
        return False

    def synthetic(number: object) -> bool:
        made_by = client.get_model_version(store.NAME, str(number)).run_id
        return client.get_run(str(made_by)).data.tags["synthetic"] == "True"

    if holder and synthetic(run["version"]) and not synthetic(holder):
        return False  # trying the demo must not replace a model of real reports
    client.set_registered_model_alias(store.NAME, CHAMPION, run["version"])
    return True


def _connect() -> mlflow.MlflowClient:
    for chatty in ("mlflow", "alembic"):
        logging.getLogger(chatty).setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", ".*input example")  # it would be stored verbatim
    MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR.set(False)
    address = store.open_store()
    mlflow.set_tracking_uri(address)
    mlflow.set_registry_uri(address)
    if mlflow.get_experiment_by_name(store.NAME) is None:
        # Without this tag the UI opens on a page about tracing language models.
        kind = {"mlflow.experimentKind": "custom_model_development"}
        mlflow.create_experiment(store.NAME, store.artifacts(), kind)
    mlflow.set_experiment(store.NAME)
    return mlflow.MlflowClient()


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
