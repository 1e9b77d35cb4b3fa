"""A user's project, driven as a user drives it."""

import os
import re
import subprocess
from contextlib import contextmanager

import requests
from mlflow import MlflowClient
from ruamel.yaml import YAML
from sqlalchemy import URL

from tests.pipeline.servers import listening
from tests.tickets import NAME, NUMBER, TINY, tickets

ODD_NAME = "régistre #1? 5% %41"  # each of these means something else in a URI or a shell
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

    def __init__(self, home, name="project"):
        self.folder, self.said, self.guard_log = home / name, "", home / "connections.log"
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
            params.setdefault(section, {}).update(values)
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
        address = URL.create("sqlite", database=f"{self.folder}/mlflow.db").render_as_string()
        return MlflowClient(address, address)

    def runs(self):
        """Oldest first, without Optuna's trials."""
        experiment = self.mlflow.get_experiment_by_name("demur").experiment_id
        runs = self.mlflow.search_runs([experiment], order_by=["start_time"])
        return [run for run in runs if "mlflow.parentRunId" not in run.data.tags]

    def champion(self):
        return int(self.mlflow.get_model_version_by_alias("demur", "champion").version)

    @contextmanager
    def listening(self, *arguments):
        """Yields the address of `./run.sh serve` or `ui`, and then adds its output to `said`."""
        log = self.guard_log.with_name("server.log")
        with listening(["./run.sh", *arguments], log, self.folder, self.open_env) as address:
            yield address
        self.said += log.read_text()

    @contextmanager
    def serving(self, *options):
        """Yields a function that posts to `./run.sh serve`."""
        with self.listening("serve", *options) as address:
            yield lambda path="/invocations", **request: requests.post(
                address + path, timeout=120, **request
            )

    def git_objects(self):
        """All of them, so those of hidden refs and stashes too."""
        command = ["git", "cat-file", "--batch-all-objects", "--batch"]
        return subprocess.check_output(command, cwd=self.folder)


def holds_secret(content):
    content = content.encode() if isinstance(content, str) else content
    return any(secret.lower().encode() in content.lower() for secret in (NAME, NUMBER[3:]))


def assert_refuses_without_quoting(project):
    """`./run.sh serve` on its champion. Returns the answer to a good request."""
    secret = f"{NAME} {NUMBER}"
    rows = {"dataframe_records": [{"text": f"billing refund {secret}", secret: 1}]}
    with project.serving() as post:
        good = post(f"/invocations?{secret}", json=rows | {"params": {"explain": "team", NAME: 1}})
        refusals = {
            "no column 'text'": post(json={"dataframe_records": [{"note": secret}]}),
            "one of the tasks: team, topic": post(json=rows | {"params": {"explain": secret}}),
            "not valid JSON": post(data=secret, headers={"Content-Type": "application/json"}),
            "Content-Type must be": post(data=secret),
            "Not Found": post(f"/{secret}/?{secret}"),
        }
    for cause, refusal in refusals.items():
        assert 400 <= refusal.status_code < 500
        assert cause in refusal.text
        assert not holds_secret(f"{refusal.text} {refusal.headers}")
    assert "POST /invocations 400" in project.said
    assert not holds_secret(project.said)
    return good.json()["predictions"][0]
