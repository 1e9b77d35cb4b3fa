"""Log one pipeline run to MLflow."""

import re
import time
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

import mlflow
from mlflow.entities import Metric
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

from demur.classifier.model import Model
from demur.pipeline import figures, registry, store
from demur.pipeline.params import Params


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
    promise = f"{100 * evaluation['overall']['promise']:g}%"
    tags = {"synthetic": str(data["synthetic"]), "model_id": model.id, "promise": promise}
    with mlflow.start_run(run_name=f"{promise} {corpus} {model.id[:6]}", tags=tags) as run:
        settings = params.model_dump(by_alias=True) | {"train": vars(model.recipe), "data": data}
        mlflow.log_params(dict(_flatten(settings)))
        mlflow.log_metrics(dict(_flatten(figures.metrics(evaluation), "/")))
        mlflow.log_metric("coverage", figures.mean_coverage(evaluation))
        now = int(time.time() * 1000)
        curves = [
            Metric(_safe(f"training/{network}/{name}"), value, now, step)
            for network, epochs in model.curves.items()
            for step, epoch in enumerate(epochs, 1)
            for name, value in epoch.items()
        ]
        client.log_batch(run.info.run_id, metrics=curves)
        for task, outcome in (model.outcomes or {}).items():
            _log_trials(task, outcome.trials, tags)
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
    number = str(logged.registered_model_version)
    for name, value in tags.items():
        client.set_model_version_tag(store.NAME, number, name, value)
    return {"run_id": run.info.run_id, "version": number}


def _log_trials(task: str, trials: list[dict[str, float]], tags: dict[str, str]) -> None:
    threshold = "doubt" if task == "auto" else "alpha"
    for number, trial in enumerate(trials, 1):
        with mlflow.start_run(run_name=f"{task} trial {number}", nested=True, tags=tags):
            mlflow.log_params({"task": task, threshold: trial["threshold"]})
            mlflow.log_metrics({name: float(trial[name]) for name in trial.keys() - {"threshold"}})


def _flatten(tree: dict[str, Any], joint: str = ".", prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from _flatten(value, joint, f"{prefix}{key}{joint}")
        else:
            yield _safe(prefix + key), value


def _safe(name: str) -> str:
    """MLflow refuses most punctuation in a name, and tasks are named by users."""
    return re.sub(r"[^\w ./-]|\.\.|//", "_", name)
