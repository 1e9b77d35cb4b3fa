"""`./run.sh ui`: where the project's runs can be seen."""

import os
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from dataclasses import dataclass

from demur.pipeline import store
from demur.pipeline.connection import connect
from demur.pipeline.params import TrackingSettings


@dataclass(frozen=True)
class Ui:
    address: str
    command: list[str] | None  # None: a tracking server already shows the runs

    def __str__(self) -> str:
        return f"The runs are at {self.address}"

    def start(self) -> None:
        if self.command:
            os.environ["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"  # saves a dozen processes
            os.execv(self.command[0], self.command)


def find_ui(settings: TrackingSettings, options: Sequence[str]) -> Ui:
    """`options` are those of `mlflow ui`."""
    with connect(settings) as registry:
        experiment = registry.find_experiment()
    page = "/#/experiments"
    if experiment:
        page += f"/{experiment}/runs?workflowType=machine_learning"
    if settings.server:
        return Ui(settings.server + page, None)
    parser = ArgumentParser("./run.sh ui", add_help=False, allow_abbrev=False)
    parser.add_argument("--host", "-h", default="127.0.0.1")
    parser.add_argument("--port", "-p", default="5000")
    own, others = parser.parse_known_args(options)
    command = [sys.executable, "-P", "-m", "mlflow", "ui", "--host", own.host, "--port", own.port]
    command += ["--backend-store-uri", store.open_store(), "--workers", "1"]
    command += ["--uvicorn-opts=--no-access-log", *others]
    return Ui(f"http://{own.host}:{own.port}{page}", command)
