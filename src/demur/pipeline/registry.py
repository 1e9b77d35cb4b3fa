"""MLflow's client, and the alias that marks the model to serve."""

import logging
import warnings

import mlflow
from mlflow.environment_variables import MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR

from demur.pipeline import store
from demur.pipeline.work import TrackedRun

CHAMPION = "champion"


def record_gate(run: TrackedRun, passed: bool) -> bool:
    """Give or take the alias, and say whether this run's model has it."""
    client = connect()
    client.set_tag(run.run_id, "gate", "passed" if passed else "failed")
    holder = client.get_registered_model(store.NAME).aliases.get(CHAMPION)
    if not passed:
        if str(holder) == run.version:
            client.delete_registered_model_alias(store.NAME, CHAMPION)
        return False

    def synthetic(number: object) -> bool:
        made_by = client.get_model_version(store.NAME, str(number)).run_id
        return client.get_run(str(made_by)).data.tags["synthetic"] == "True"

    if holder and synthetic(run.version) and not synthetic(holder):
        return False  # trying the demo must not replace a model of real reports
    client.set_registered_model_alias(store.NAME, CHAMPION, run.version)
    return True


def connect() -> mlflow.MlflowClient:
    for name in ("mlflow", "alembic"):
        logging.getLogger(name).setLevel(logging.ERROR)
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
