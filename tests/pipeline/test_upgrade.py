"""What the first release stored works today. That release is taken from git, and really run."""

import io
import json
import subprocess
import sys
import tarfile
from pathlib import Path

import pandas as pd
import pytest

import demur
from tests.pipeline.projects import Project, assert_refuses_without_quoting
from tests.tickets import TINY

pytestmark = pytest.mark.upgrade
RELEASED = "5879591"
OTHER_MODES = f"""
import demur, pandas
reports = pandas.read_csv("tickets.csv", dtype=str)
for name, settings in dict(joint=dict(mode="joint"), none=dict(mode="none", networks=2)).items():
    made = demur.Classifier(**{TINY} | settings).fit(reports.text, reports[["team", "topic"]])
    made.save(name)
for name in ("joint", "none", "work/model"):
    demur.load(name).predict(reports.text).to_parquet(name + ".parquet")
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    archive = subprocess.check_output(["git", "archive", RELEASED], cwd=Path(__file__).parents[2])
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(home / "released", filter="data")
    made = Project(home)
    today, made.env = made.env, made.env | {"PYTHONPATH": f"{home}/released/src:{home}"}
    subprocess.run([sys.executable, "-m", "demur", "init", made.folder], env=made.env, check=True)
    made.fill()
    made.call("./run.sh", "dvc", "remote", "add", "shelf", home / "shelf")
    made.stages()
    made.commit()
    made.call(sys.executable, "-c", OTHER_MODES)
    made.env = today
    return made


def withhold_doubtful(codes):
    """The first release gave codes whose chance of being right was under two in three."""
    for task in ("team", "topic"):
        reasons = codes[f"{task}_reason"]
        doubtful = (codes[f"{task}_confidence"] < 2 / 3) & (
            reasons.isna() | (reasons == "unreliable class")
        )
        codes.loc[doubtful, [task, f"{task}_reason", "auto"]] = None, "low confidence", False


@pytest.mark.parametrize("name", ["work/model", "joint", "none"])
def test_its_models_give_the_same_predictions(project, name):
    assert json.loads((project.folder / name / "model.json").read_text())["format"] == 1
    texts = pd.read_csv(project.folder / "tickets.csv", dtype=str).text
    expected = pd.read_parquet(project.folder / f"{name}.parquet")
    if name == "work/model":
        withhold_doubtful(expected)
    pd.testing.assert_frame_equal(demur.load(project.folder / name).predict(texts), expected)


def test_it_says_in_one_line_that_it_is_out_of_date(project):
    said = project.call("./run.sh", "stage", "configure", fails=True)
    assert said.count("\n") == 1
    assert "demur init ." in said
    assert said in project.call("./run.sh", fails=True)


def test_once_upgraded_it_serves_its_champion_and_runs_on_with_its_history(project):
    kept = ["params.yaml", "tickets.csv", "expectations/reports.json", ".dvc/config", "dvc.lock"]
    before, (old,) = [(project.folder / name).read_bytes() for name in kept], project.runs()
    project.call(sys.executable, "-m", "demur", "init", ".")
    assert [(project.folder / name).read_bytes() for name in kept] == before

    served = assert_refuses_without_quoting(project)
    assert (served["team_guess"], served["model_id"]) == ("billing", old.data.tags["model_id"])

    assert "gate" in project.stages()
    first, second = project.runs()
    assert (first.data.metrics, first.data.params) == (old.data.metrics, old.data.params)
    assert set(first.data.params) <= set(second.data.params)
    assert "evaluation.json" in [
        each.path for each in project.mlflow.list_artifacts(old.info.run_id)
    ]
    assert project.champion() == 2
