import os
import subprocess
import sys
import venv
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from demur import InputError
from demur.base.writing import write_json, write_table
from demur.pipeline import work
from demur.pipeline.project import VERSION, VERSION_FILE, check_version, init_project
from demur.workflows.data import open_labelled
from tests.pipeline.projects import ODD_NAME


@pytest.fixture
def folder(tmp_path, monkeypatch):
    init_project(tmp_path / ODD_NAME)
    monkeypatch.chdir(tmp_path / ODD_NAME)
    return tmp_path / ODD_NAME


def test_a_new_project_is_up_to_date_and_init_leaves_it_so(run, folder):
    check_version()
    assert VERSION_FILE.read_text() == f"{VERSION}\n"
    assert run("init", ".") == "The project in . is up to date.\n"
    assert (folder / ".venv").resolve() == Path(sys.prefix).resolve()
    assert all(os.access(name, os.X_OK) for name in ("run.sh", "pipelines/dvc"))


def test_init_renews_our_files_and_keeps_the_users(folder):
    ours = {name: Path(name).read_text() for name in ("run.sh", "dvc.yaml", "pipelines/tune.py")}
    users = [
        "params.yaml",
        "expectations/labels.json",
        ".dvc/config",
        ".gitignore",
        "pipelines/mine.py",
    ]
    for name in (*ours, *users):
        Path(name).write_text("edited")
    VERSION_FILE.unlink()
    with pytest.raises(InputError, match=r"older demur. Run `demur init \.`"):
        check_version()
    backup = init_project(folder).backup
    check_version()
    assert {name: Path(name).read_text() for name in ours} == ours
    assert {Path(name).read_text() for name in users} == {"edited"}
    assert {(backup / name).read_text() for name in ours} == {"edited"}


def test_an_environment_inside_the_project_is_reached_by_a_path_without_percent(folder, tmp_path):
    (folder / ".venv").unlink()
    venv.create(folder / ".venv", symlinks=True)  # as in a clone of demur
    Path("pipelines/where.py").write_text("import sys; print(sys.prefix, end='')")
    env = {"PATH": "/usr/bin:/bin", "HOME": str(tmp_path)}
    prefix = subprocess.check_output(["./run.sh", "stage", "where"], env=env, text=True)
    assert "%" not in prefix
    assert Path(prefix).samefile(folder / ".venv")


def test_a_newer_project_and_other_folders_are_left_alone(run, folder, tmp_path):
    VERSION_FILE.write_text(f"{VERSION + 1}\n")
    with pytest.raises(InputError, match="upgrade demur"):
        check_version()
    assert "upgrade demur" in run("init", folder, fails=True)
    assert "neither empty nor a demur project" in run("init", tmp_path, fails=True)


def test_the_source_files_column_names_are_not_applied_to_the_ingested_files(classifier, folder):
    write_json(work.DataSummary(1, 1, 1, False, {"team": 3}), work.SUMMARY)
    reports = pd.DataFrame({"id": ["1"], "patient_id": "p", "text": "a", "team": "b"})
    write_table([reports], work.TEST)
    model = replace(classifier.model, columns={"id": "accession", "group": "id"})
    assert open_labelled(model, work.TEST, work.columns()).read().group.tolist() == ["p"]
