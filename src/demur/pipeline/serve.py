"""`./run.sh serve`: fetch a logged model, and run the scoring server on it."""

import logging
import os
import signal
import sys
import tempfile
from argparse import ArgumentParser
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import uvicorn
from mlflow.artifacts import download_artifacts
from mlflow.exceptions import MlflowException

from demur.base.errors import InputError
from demur.base.settings import Count, Range, Settings
from demur.pipeline import scoring
from demur.pipeline.connection import connect
from demur.pipeline.params import TrackingSettings

_log = logging.getLogger(__name__)

Port = Annotated[int, Range("a whole number from 0 to 65535", lambda n: 0 <= n <= 65535)]


@dataclass(frozen=True)
class ServerSettings(Settings):
    model_uri: str | None = None  # None: the champion
    host: str = "127.0.0.1"
    port: Port = 5001
    timeout: Count = 60
    workers: Count = 1


def parse_options(options: Sequence[str]) -> ServerSettings:
    """Their names are those of `mlflow models serve`."""
    parser = ArgumentParser("./run.sh serve", add_help=False)
    parser.add_argument("--help", action="help", help="show this message")
    parser.add_argument("--model-uri", "-m", help="a model other than the champion")
    parser.add_argument("--host", "-h", help="the interface to listen on (%(default)s)")
    parser.add_argument("--port", "-p", type=int, help="the port to listen on (%(default)s)")
    parser.add_argument("--timeout", "-t", type=int, help="seconds for a request (%(default)s)")
    parser.add_argument("--workers", "-w", type=int, help="processes (%(default)s)")
    parser.add_argument("--env-manager", choices=["local"], help="the model needs demur's own")
    parser.set_defaults(**vars(ServerSettings()))
    given = vars(parser.parse_args(options))
    del given["env_manager"]
    return ServerSettings.of(given)


def serve(tracking: TrackingSettings, settings: ServerSettings) -> None:
    # uvicorn raises the signal again once it has stopped, which would leave the copy behind.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    # MLflow reads a path as a URI, so it can't load from a project with # or % in its own.
    with tempfile.TemporaryDirectory(prefix="demur-") as copy:
        os.environ[scoring.MODEL_VARIABLE] = download_model(tracking, settings.model_uri, copy)
        os.environ[scoring.TIMEOUT_VARIABLE] = str(settings.timeout)
        uvicorn.run(
            f"{scoring.__name__}:{scoring.worker_app.__name__}",
            factory=True,
            host=settings.host,
            port=settings.port,
            workers=settings.workers,
            # Both would log the path and the query string.
            access_log=False,
            ws="none",
        )


def download_model(tracking: TrackingSettings, uri: str | None, folder: str) -> str:
    """Returns the model's folder, which is `folder` or in it."""
    with connect(tracking) as registry:
        if uri is None:
            if (version := registry.champion()) is None:
                raise InputError(
                    f"The model '{registry.name}' has no champion. A version becomes it by passing "
                    "the gate in ./run.sh, or by being given that alias in ./run.sh ui."
                )
            uri = f"models:/{registry.name}/{version}"
        try:
            downloaded = download_artifacts(uri, dst_path=folder)
        except (MlflowException, OSError):
            registry.find_experiment()  # if the server is at fault, this says how
            downloaded = folder
    if not Path(downloaded, "MLmodel").is_file():
        raise InputError(f"{uri} can't be fetched: there is no such model, or its files are gone.")
    _log.info("Serving %s.", uri)
    return downloaded
