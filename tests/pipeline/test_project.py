"""One project's life, in order: each test goes on from where the last left it."""

import json
import socket

import pandas as pd
import pytest
from distributed.utils import open_port
from ruamel.yaml import YAML

from demur.pipeline.project import init_project
from tests.pipeline.projects import ODD_NAME, Project, holds_secret
from tests.tickets import NAME, NUMBER

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    made = Project(tmp_path_factory.mktemp("home"), ODD_NAME)
    # A shell that is set up for other work. The guard would record any use of the addresses.
    elsewhere = {
        "MLFLOW_TRACKING_URI": f"http://me:{NAME}@127.0.0.1:{open_port('127.0.0.1')}",
        "MLFLOW_REGISTRY_URI": f"sqlite:///{made.folder.parent}/other.db",
        "MLFLOW_RUN_ID": "0" * 32,
        "MLFLOW_EXPERIMENT_ID": "7",
        "MLFLOW_EXPERIMENT_NAME": "other",
        "MLFLOW_WORKSPACE": "other",
    }
    made.env |= elsewhere
    made.open_env |= elsewhere
    init_project(made.folder)
    made.fill()
    params = YAML().load(made.folder / "params.yaml")
    del params["validate"], params["topology"], params["ingest"]["text"], params["train"]["seed"]
    YAML().dump(params, made.folder / "params.yaml")
    made.first_stages = made.stages()
    made.first_said = made.said
    made.commit()
    return made


def test_every_stage_runs_and_the_run_is_tracked(project):
    assert set(project.first_stages) == set(YAML().load(project.folder / "dvc.yaml")["stages"])
    (run,) = project.runs()
    metrics = json.loads(project.call("./run.sh", "dvc", "metrics", "show", "--json"))
    topic = metrics[""]["data"]["work/metrics.json"]["data"]["topic"]
    assert {name: run.data.metrics[f"topic/{name}"] for name in topic} == topic
    assert {"accuracy", "coverage", "abstention", "alpha"} <= set(topic)
    assert {"data.hash", "tune.accuracy", "train.epochs"} <= set(run.data.params)
    assert (
        len(project.mlflow.get_metric_history(run.info.run_id, "training/fold 1/topic/accuracy"))
        == 6
    )
    assert len(project.mlflow.search_runs([run.info.experiment_id], "params.task = 'topic'")) > 1
    assert project.champion() == 1
    project.call("./run.sh", "dvc", "plots", "show")
    assert '"task": "topic"' in (project.folder / "dvc_plots" / "index.html").read_text()


def test_mlflows_variables_are_ignored_and_one_line_says_so(project):
    (line,) = [line for line in project.first_said.splitlines() if "MLFLOW_" in line]
    assert line.startswith("MLFLOW_TRACKING_URI is ignored")
    assert "set track.server" in line
    assert {each.name for each in project.mlflow.search_experiments()} == {"Default", "demur"}
    beside = {path.name for path in project.folder.parent.iterdir() if path.name[0] not in "._"}
    assert beside == {ODD_NAME, "connections.log", "sitecustomize.py"}


def test_no_customer_is_in_both_splits(project):
    train, test = (
        pd.read_parquet(project.folder / f"work/data/{name}.parquet") for name in ("train", "test")
    )
    assert len(train) + len(test) == 1500
    assert not set(train.patient_id) & set(test.patient_id)


def test_a_changed_parameter_reruns_only_what_depends_on_it(project):
    assert project.stages() == ["configure"]
    ran = project.stages("dvc", "exp", "run", "-S", "tune.accuracy=0.95")
    assert set(project.first_stages) - set(ran) == {"ingest", "validate", "train", "topology"}
    assert [run.data.params["tune.accuracy"] for run in project.runs()] == ["0.97", "0.95"]
    assert project.champion() == 2


def test_a_model_that_fails_the_gate_is_not_the_champion(project):
    project.set(gate={"min_coverage": {"topic": 0.999}}, explain={"top": 3})
    assert "topic's coverage is" in project.call("./run.sh", fails=True)
    assert project.runs()[-1].data.tags["gate"] == "failed"
    assert project.champion() == 2
    project.call("git", "checkout", "params.yaml", "dvc.lock")
    project.call("./run.sh", "dvc", "checkout", "--force")


def test_a_stage_refuses_parameters_that_were_not_recorded(project):
    project.call("./run.sh", "stage", "configure")
    project.set(tune={"accuracy": 0.8})
    assert "run ./run.sh again" in project.call("./run.sh", "stage", "tune", fails=True)
    project.call("git", "checkout", "params.yaml")


def test_bad_data_stops_the_run_and_earlier_data_comes_back_from_a_remote(project, tmp_path):
    project.call("./run.sh", "dvc", "remote", "add", "--local", "--default", "shelf", tmp_path)
    project.call("./run.sh", "dvc", "push", "ingest")
    source, train = project.folder / "tickets.csv", project.folder / "work/data/train.parquet"
    original, ingested = source.read_text(), train.read_bytes()
    source.write_text(original + f"{NUMBER},{NAME},,billing,refund,,\n")
    said = project.call("./run.sh", fails=True)
    assert "(expect_column_values_to_be_unique) fails at rows 1, 1501." in said
    assert '"Texts are not empty" (expect_column_values_to_be_in_set) fails at rows 1501.' in said
    assert "Running stage 'train'" not in said

    source.write_text(original)
    project.call("git", "checkout", "dvc.lock")
    project.call("mv", ".dvc/cache", tmp_path / "lost")
    project.call("rm", "-r", "work/data")
    project.call("./run.sh", "dvc", "pull", "ingest")
    assert train.read_bytes() == ingested


def test_a_fresh_clone_with_the_lock_file_trusts_no_stage(project, tmp_path):
    project.call("git", "clone", "--quiet", ".", tmp_path)
    (tmp_path / ".venv").symlink_to(project.folder / ".venv")
    assert set(json.loads(project.call(tmp_path / "run.sh", "dvc", "status", "--json"))) == set(
        project.first_stages
    )


def test_a_moved_project_serves_its_champion(project, run, tmp_path):
    project.folder = project.folder.rename(project.folder.with_name(f"%20moved {ODD_NAME}"))
    reports = pd.read_csv(project.folder / "tickets.csv", dtype=str)[:40]
    rows = {"dataframe_records": reports[["id", "text"]].to_dict("records")}
    with project.serving() as post:
        answer = post(json=rows | {"params": {"explain": "topic"}})
        refusal = post(f"/invocations?{NUMBER}", json=rows | {"params": {"explain": NAME}})
        post(json={"dataframe_records": [{"text": "refund", NAME: NUMBER}]}).raise_for_status()
    assert refusal.json()["message"] == "params.explain must name one of the tasks: team, topic."
    assert "POST /invocations 400" in project.said
    served = pd.DataFrame(answer.json()["predictions"])
    reports.to_csv(tmp_path / "in.csv", index=False)
    model = next(
        folder.parent
        for folder in project.folder.glob("mlruns/**/certificate.json")
        if served.model_id[0] in folder.read_text()
    )
    run("predict", model, tmp_path / "in.csv", "--out", tmp_path / "out.parquet")
    expected = pd.read_parquet(tmp_path / "out.parquet")
    pd.testing.assert_frame_equal(
        served[expected.columns].fillna(""), expected.fillna(""), check_dtype=False
    )
    assert all(
        word in text
        for words, text in zip(served.words, reports.text, strict=True)
        for word in words
    )


def test_the_planted_name_and_number_are_only_in_private_outputs(project):
    project.call("./run.sh", "dvc", "repro", "ingest")
    assert b"tune" in project.git_objects()
    assert not holds_secret(project.git_objects())
    assert not holds_secret(project.said)
    documented = (
        "work/data/",
        "work/diagnosis/",
        "work/topology/graph",
        "work/topology/findings",
        "work/report.html",
        "work/explanations",
        ".dvc/cache/",
    )
    files = [
        path for path in project.folder.rglob("*") if path.is_file() and path.name != "tickets.csv"
    ]
    holding = [path for path in files if holds_secret(path.read_bytes())]
    assert any(path.name == "graph.json" or path.name == "causes.csv" for path in holding)
    for path in holding:
        assert str(path.relative_to(project.folder)).startswith(documented)
        inside = [place for place in (path, *path.parents) if place.is_relative_to(project.folder)]
        assert any(place.stat().st_mode & 0o077 == 0 for place in inside)


def test_nothing_tried_to_connect(project):
    assert project.guard_log.read_text() == ""
    with socket.create_server(("127.0.0.1", 0)) as ours:  # and the guard does see one that tries
        code = f"import socket; socket.socket().connect({ours.getsockname()})"
        project.call(".venv/bin/python", "-c", code, fails=True)
    assert "socket.connect" in project.guard_log.read_text()
