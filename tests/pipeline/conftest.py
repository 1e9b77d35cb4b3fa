import os
import re
import subprocess

import pytest
from ruamel.yaml import YAML

from demur.pipeline.project import init_project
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


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Run once, on tickets in which one customer's name and number are planted."""
    made = Project(tmp_path_factory.mktemp("home"))
    init_project(made.folder)
    reports = tickets(1500, seed=0)
    reports.loc[:1, "text"] += f" {NAME} {NUMBER}"
    reports.loc[0, ["id", "topic"]] = NUMBER, "late"
    reports.loc[:1, "customer"] = NAME
    reports.to_csv(made.folder / "tickets.csv", index=False)
    made.set(
        ingest={"data": "tickets.csv", "group": "customer", "tasks": ["team", "topic"]}, train=TINY
    )
    made.call("git", "config", "user.name", "test")
    made.call("git", "config", "user.email", "test@example.org")
    made.first_stages = made.stages()
    made.commit()
    return made
