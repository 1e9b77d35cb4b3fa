"""Log the whole run to MLflow. One stage does it all, because DVC skips unchanged stages."""

import re
import time
from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import mlflow
from mlflow.entities import Metric
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

from demur.audit.results import Evaluation
from demur.base.records import to_plain
from demur.base.sources import checksum
from demur.base.writing import write_json
from demur.classifier.model import Model
from demur.classifier.storage import UNSTORED, load_model
from demur.pipeline import work
from demur.pipeline.connection import connect
from demur.pipeline.metrics import headline_metrics
from demur.pipeline.params import Params
from demur.pipeline.registry import Registry
from demur.pipeline.trial_plots import settings_trials, threshold_trials

# None of these may hold report text or ids.
ARTIFACTS = (
    work.EVALUATION,
    work.PLOTS / "risk_coverage.png",
    work.VALIDATION,
    work.REPORT_WITHOUT_TEXT,
    work.KEYWORDS_WITHOUT_NAMES,
)
CHILD_RUNS = 6  # for each task
SIGNATURE = ModelSignature(
    Schema([ColSpec("string", "text"), ColSpec("string", "id", required=False)]),
    params=ParamSchema([ParamSpec("explain", "string", "")]),
)


def main(params: Params) -> str:
    with connect(params.track) as registry:
        run = _log_run(registry, params)
    write_json(run, work.RUN)
    where = f" on {params.track.server}" if params.track.server else ""
    return f"Logged the run{where} as version {run.version} of the model. See it with ./run.sh ui"


def _log_run(registry: Registry, params: Params) -> work.TrackedRun:
    model = load_model(work.MODEL, "cpu")
    summary = work.read(work.DataSummary, work.SUMMARY)
    evaluation = work.read(Evaluation, work.EVALUATION)
    corpus = Path(params.ingest.data).name + " (synthetic)" * summary.synthetic
    promise = f"{100 * evaluation.overall.promise:g}%"
    tags = {"synthetic": str(summary.synthetic), "model_id": model.id, "promise": promise}
    data = to_plain(summary) | {"hash": checksum([work.TRAIN, work.TEST])[:16]}
    mlflow.set_experiment(experiment_id=registry.ensure_experiment())
    with mlflow.start_run(run_name=f"{promise} {corpus} {model.id[:6]}", tags=tags) as run:
        named = {name: getattr(params.train, name) for name in UNSTORED}
        trained = replace(params, train=replace(model.settings, **named))
        logged = to_plain(trained) | {"data": data}
        del logged["track"]  # where a run is kept is no part of it
        mlflow.log_params(dict(_flatten(logged)))
        mlflow.log_metrics(dict(_flatten(headline_metrics(evaluation), "/")))
        mlflow.log_metric("mean_coverage", evaluation.mean_coverage)
        registry.client.log_batch(run.info.run_id, metrics=_curves(model))
        _log_trials(model, tags)
        for path in ARTIFACTS:
            mlflow.log_artifact(str(path))
        number = _register_model(registry.name, tags)
    return work.TrackedRun(run.info.run_id, number)


def _curves(model: Model) -> list[Metric]:
    now = int(time.time() * 1000)
    return [
        Metric(_safe(f"training/{network}/{name}"), value, now, step)
        for network, epochs in model.curves.items()
        for step, epoch in enumerate(epochs, 1)
        for name, value in epoch.items()
    ]


def _log_trials(model: Model, tags: dict[str, str]) -> None:
    """All of them as a table and a plot, and each task's best as child runs."""
    trials = {task: each.trials for task, each in model.require_certificate().results.items()}
    mlflow.log_dict(
        to_plain({"thresholds": trials, "settings": model.search}), "optuna/trials.json"
    )
    if any(trials.values()):
        mlflow.log_figure(threshold_trials(trials), "optuna/thresholds.png")
    if model.search:
        mlflow.log_figure(settings_trials(model.search), "optuna/settings.png")
    for task, own in trials.items():
        threshold = "expected_errors" if task == "auto" else "alpha"
        ranked = sorted(
            enumerate(own, 1), key=lambda x: (bool(x[1].settings), -x[1].coverage * x[1].feasible)
        )
        for number, trial in ranked[:CHILD_RUNS]:
            figures = {name: float(x) for name, x in vars(trial).items() if name != "settings"}
            with mlflow.start_run(run_name=f"{task} trial {number}", nested=True, tags=tags):
                mlflow.log_params({"task": task, threshold: figures.pop("threshold")})
                mlflow.log_metrics(figures)


def _register_model(name: str, tags: dict[str, str]) -> str:
    """Returns the new version's number."""
    logged = mlflow.pyfunc.log_model(
        name="demur",
        python_model=str(Path(work.__file__).with_name("mlflow_model.py")),
        artifacts={"model": str(work.MODEL)},
        signature=SIGNATURE,
        # Not demur itself: MLflow would install whatever a package index has by that name.
        pip_requirements=[f"mlflow=={version('mlflow')}"],
    )
    return str(mlflow.register_model(logged.model_uri, name, tags=tags).version)


def _flatten(
    tree: dict[str, Any], separator: str = ".", prefix: str = ""
) -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from _flatten(value, separator, f"{prefix}{key}{separator}")
        else:
            yield _safe(prefix + key), value


def _safe(name: str) -> str:
    """MLflow refuses most punctuation in a name, and tasks are named by users."""
    return re.sub(r"[^\w ./-]|\.\.|//", "_", name)
