"""DVC's experiments in temporary copies, then a team's server. Each test goes on from the last."""

import subprocess
import sys

import pandas as pd
import pytest
import requests
from mlflow import MlflowClient

from demur.pipeline.project import init_project
from tests.pipeline.projects import ODD_NAME, Project, assert_refuses_without_quoting, holds_secret
from tests.tickets import NAME

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Its four files are named by relative paths, and git has none of them."""
    made = Project(tmp_path_factory.mktemp("home"), ODD_NAME)
    made.env = made.open_env  # the guard would refuse the server
    init_project(made.folder)
    made.fill()
    reports = pd.read_csv(made.folder / "tickets.csv", dtype=str)
    reports[["id", "customer", "text"]].to_csv(made.folder / "tickets.csv", index=False)
    reports[["id", "team", "topic"]].to_csv(made.folder.parent / "labels.csv", index=False)
    (made.folder / "tables").mkdir()
    (made.folder / "tables/tree.csv").write_text("relation,code,members\nvariant,late,broken\n")
    (made.folder / "names.csv").write_text("code,name\nlate,Held in transit\n")
    made.set(
        ingest={"labels": "../labels.csv"},
        diagnose={"hierarchy": "tables/tree.csv"},
        remedies={"credit": 0.1},
        report={"names": ["names.csv"]},
    )
    made.commit()
    return made


def dvc(project, command):
    return project.call("./run.sh", "dvc", *command.split())


def test_an_experiment_in_a_temporary_copy_reads_the_projects_files_and_keeps_its_run(project):
    dvc(project, "exp run --temp --name first")
    assert "first" in dvc(project, "exp list")
    (run,) = project.runs()
    assert (run.data.params["ingest.data"], run.data.params["data.reports"]) == (
        "tickets.csv",
        "1500",
    )
    (report,) = project.folder.glob(f"mlruns/artifacts/{run.info.run_id}/*/report-*.html")
    assert "Held in transit" in report.read_text()
    assert project.champion() == 1


def test_two_queued_experiments_at_once_keep_both_runs(project):
    dvc(project, "exp run --queue --name second -S explain.top=2")
    dvc(project, "exp run --queue --name third -S explain.top=3")
    dvc(project, "exp run --run-all --jobs 2")
    assert {"second", "third"} <= set(dvc(project, "exp list --name-only").split())
    runs = project.runs()
    assert sorted(run.data.params["explain.top"] for run in runs) == ["2", "20", "3"]
    assert {run.data.tags["gate"] for run in runs} == {"passed"}


def test_jobs_that_find_no_store_make_only_one(tmp_path):
    code = """
from demur.pipeline.connection import TrackingSettings, connect
with connect(TrackingSettings()) as registry:
    print(registry.ensure_experiment())
"""
    options = {"cwd": tmp_path, "stdout": subprocess.PIPE, "text": True}
    jobs = [subprocess.Popen([sys.executable, "-c", code], **options) for _ in range(2)]
    assert [job.communicate()[0] for job in jobs] == ["1\n", "1\n"]


def test_no_experiment_puts_the_users_files_in_git(project):
    objects = project.git_objects()
    assert b"top: 3" in objects
    assert not holds_secret(objects)
    for content in (b"PAR1", b"Held in transit", b"variant,late", b"000001,"):
        assert content not in objects
    assert (project.folder / ".dvc/cache").stat().st_mode & 0o077 == 0


def test_the_ui_shows_a_runs_artifacts_after_a_move(project):
    project.folder = project.folder.rename(project.folder.with_name(f"moved {ODD_NAME}"))
    wanted = {"run_uuid": project.runs()[0].info.run_id, "path": "evaluation.json"}
    with project.listening("ui") as address:
        assert (
            "topic" in requests.get(f"{address}/get-artifact", wanted, timeout=120).json()["tasks"]
        )
    assert f"The runs are at {address}/#/experiments/1/runs" in project.said


def test_a_named_server_gets_the_run_and_gives_back_the_champion(project, server):
    own_runs = len(project.runs())
    project.set(track={"server": server, "name": "tickets"})
    assert project.stages() == ["configure", "track", "gate"]
    team = MlflowClient(server, server)
    champion = team.get_model_version_by_alias("tickets", "champion")
    run = team.get_run(champion.run_id)
    assert run.info.artifact_uri.startswith("mlflow-artifacts:")
    assert "evaluation.json" in [each.path for each in team.list_artifacts(champion.run_id)]
    assert run.data.tags["gate"] == "passed"
    assert len(project.runs()) == own_runs
    link = f"{server}/#/experiments/{run.info.experiment_id}/runs"
    assert link in project.call("./run.sh", "ui")

    team.delete_experiment(run.info.experiment_id)
    assert project.stages() == ["configure", "track", "gate"]
    assert team.get_model_version_by_alias("tickets", "champion").version == "2"
    assert assert_refuses_without_quoting(project)["model_id"] == run.data.tags["model_id"]
    assert "Serving models:/tickets/2." in project.said


def test_a_password_in_the_address_is_written_nowhere(project):
    project.set(track={"server": f"http://me:{NAME}-word@127.0.0.1"})
    said = project.call("./run.sh", fails=True)
    assert "may hold no credentials" in said
    assert not holds_secret(said)
    files = (path for path in project.folder.rglob("*") if path.is_file())
    secret = f"{NAME}-word".encode()
    assert [path.name for path in files if secret in path.read_bytes()] == ["params.yaml"]
