"""Open the project's MLflow store or its team's server, and put their failures in one line."""

import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import mlflow
import requests
from mlflow.exceptions import MlflowException

from demur.base.errors import InputError
from demur.pipeline import store
from demur.pipeline.params import TrackingSettings
from demur.pipeline.registry import Registry

# By default MLflow retries for four minutes, and waits two for each answer.
_RETRIES, _TIMEOUT = "MLFLOW_HTTP_REQUEST_MAX_RETRIES", "MLFLOW_HTTP_REQUEST_TIMEOUT"
FIRST_REQUEST = {_RETRIES: "0", _TIMEOUT: "10"}
LATER_REQUESTS = {_RETRIES: "2"}
_QUIET = {
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}


@contextmanager
def connect(settings: TrackingSettings) -> Iterator[Registry]:
    """Within the block, MLflow's own functions use the same store."""
    for name in ("mlflow", "alembic", "urllib3"):
        logging.getLogger(name).setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", ".*input example")  # it would be stored verbatim
    with store.locked(), _defaults(_QUIET):
        address = settings.server or store.open_store()
        mlflow.set_tracking_uri(address)
        mlflow.set_registry_uri(address)
        location = None if settings.server else store.artifacts()
        registry = Registry(mlflow.MlflowClient(), settings.registered_name, location)
        try:
            with _defaults(FIRST_REQUEST):
                registry.find_experiment()
            with _defaults(LATER_REQUESTS):
                yield registry
        except (MlflowException, requests.RequestException) as error:
            if not settings.server:
                raise
            raise InputError(f"The tracking server {settings.server} {_cause(error)}.") from None


@contextmanager
def _defaults(variables: dict[str, str]) -> Iterator[None]:
    """Set the environment variables that the user has not."""
    added = {name: value for name, value in variables.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]


def _cause(error: BaseException) -> str:
    """In our words: MLflow's quote the whole answer, which may be a proxy's page of HTML."""
    chain = [error]
    while earlier := chain[-1].__cause__ or chain[-1].__context__:
        chain.append(earlier)

    def caused_by(kind: type[BaseException]) -> bool:
        return any(isinstance(each, kind) for each in chain)

    if caused_by(requests.exceptions.SSLError):
        return (
            "failed the TLS handshake: check the address, or set MLFLOW_TRACKING_SERVER_CERT_PATH"
        )
    if caused_by(requests.Timeout) or caused_by(TimeoutError):
        return f"did not answer in time; {_TIMEOUT} sets the seconds to wait"
    if caused_by(requests.ConnectionError):
        return "can't be reached: check track.server in params.yaml, and that it is running"
    status = 500
    for each in chain:
        if isinstance(each, requests.HTTPError) and each.response is not None:
            status = each.response.status_code
        elif isinstance(each, MlflowException) and status == 500:
            status = each.get_http_status_code()
    if status in (401, 403):
        return (
            f"refused access (HTTP {status}): check your permissions, and set "
            "MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD, or MLFLOW_TRACKING_TOKEN"
        )
    code = f" ({error.error_code})" if isinstance(error, MlflowException) else ""
    return f"failed a request{code}: check that track.server names an MLflow 3 server, and its log"
