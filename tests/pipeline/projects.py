"""A user's project, driven as a user drives it."""

import os
import re
import signal
import socket
import subprocess
import time
from contextlib import contextmanager

import requests
from distributed.utils import open_port
from ruamel.yaml import YAML

from demur.pipeline import registry, store
from tests.tickets import NAME, NUMBER, TINY, tickets

# Python runs this at start-up. It records and refuses every connection and name look-up.
GUARD = """
import os, sys

def guard(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        with open(os.environ["GUARD_LOG"], "a") as log:
            print(event, arguments, file=log)
        raise OSError("refused by the guard")

sys.addaudithook(guard)
"""


class Project:
    """A user's project, whose commands run under the guard and leave their output in `said`."""

    def __init__(self, home):
        self.folder, self.said, self.guard_log = home / "project", "", home / "connections.log"
        (home / "sitecustomize.py").write_text(GUARD)
        self.guard_log.touch()
        # Nothing that turns telemetry off is inherited: the project must do that itself.
        kept = {
            name: os.environ[name] for name in ("PATH", "OMP_WAIT_POLICY") if name in os.environ
        }
        self.open_env = kept | {"HOME": str(home)}
        self.env = self.open_env | {"PYTHONPATH": str(home), "GUARD_LOG": str(self.guard_log)}

    def call(self, *command, fails=False):
        done = subprocess.run(
            list(map(str, command)),
            cwd=self.folder,
            env=self.env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.said += done.stdout
        assert bool(done.returncode) == fails, done.stdout
        return done.stdout

    def stages(self, *arguments, fails=False):
        return re.findall(r"Running stage '(\w+)'", self.call("./run.sh", *arguments, fails=fails))

    def set(self, **sections):
        params = YAML().load(self.folder / "params.yaml")
        for section, values in sections.items():
            params[section].update(values)
        YAML().dump(params, self.folder / "params.yaml")

    def commit(self):
        self.call("git", "add", "--all")
        self.call("git", "commit", "--quiet", "--message", "Record a run")

    def fill(self):
        """With tickets, in which one customer's name and number are planted."""
        reports = tickets(1500, seed=0)
        reports.loc[:1, "text"] += f" {NAME} {NUMBER}"
        reports.loc[0, ["id", "topic"]] = NUMBER, "late"
        reports.loc[:1, "customer"] = NAME
        reports.to_csv(self.folder / "tickets.csv", index=False)
        ingest = {"data": "tickets.csv", "group": "customer", "tasks": ["team", "topic"]}
        self.set(ingest=ingest, train=TINY)
        self.call("git", "config", "user.name", "test")
        self.call("git", "config", "user.email", "test@example.org")

    @property
    def mlflow(self):
        return registry.mlflow.MlflowClient(f"sqlite:///{self.folder}/mlflow.db")

    def runs(self):
        """Oldest first, without Optuna's trials."""
        experiment = self.mlflow.get_experiment_by_name(store.NAME).experiment_id
        runs = self.mlflow.search_runs([experiment], order_by=["start_time"])
        return [run for run in runs if "mlflow.parentRunId" not in run.data.tags]

    def champion(self):
        return int(self.mlflow.get_model_version_by_alias(store.NAME, "champion").version)

    @contextmanager
    def serving(self):
        """Yields a function that posts to `./run.sh serve`."""
        port = open_port("127.0.0.1")
        address = f"http://127.0.0.1:{port}/invocations"
        options = {"cwd": self.folder, "env": self.open_env, "start_new_session": True}
        with subprocess.Popen(["./run.sh", "serve", "--port", str(port)], **options) as server:
            try:
                while socket.socket().connect_ex(("127.0.0.1", port)):
                    assert server.poll() is None
                    time.sleep(0.5)
                yield lambda **request: requests.post(address, timeout=120, **request)
            finally:
                os.killpg(server.pid, signal.SIGTERM)
