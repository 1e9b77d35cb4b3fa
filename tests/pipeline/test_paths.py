from pathlib import Path

import pytest

from demur import InputError
from demur.pipeline.inputs import stage_inputs
from demur.pipeline.params import Params
from demur.pipeline.paths import table_path, user_path


@pytest.fixture
def folders(tmp_path, monkeypatch):
    """A project, and the copy of it in which DVC runs an experiment."""
    project = tmp_path / "project"
    copy = project / ".dvc/tmp/exps/copy"
    copy.mkdir(parents=True)
    monkeypatch.setenv("DVC_ROOT", str(project))
    monkeypatch.chdir(copy)
    return project, copy


def test_only_a_file_that_git_tracks_is_read_from_the_copy(folders):
    project, copy = folders
    for decoy in ("tracked.csv", "../beside.csv"):
        (copy / decoy).touch()
    (copy / "texts").mkdir()  # as for a tracked .gitkeep
    assert user_path("tracked.csv") == Path("tracked.csv")
    for name in ("ignored.csv", "../beside.csv", "texts", "/absolute.csv"):
        assert user_path(name) == project / name
    assert [table_path(name) for name in (None, "none", "a")] == [None, "none", f"{project}/a"]


def test_a_stage_has_the_same_inputs_in_the_copy_so_that_its_result_is_reused(folders, monkeypatch):
    project, _ = folders
    for name in "abcd":
        (project / name).write_text(name)
    named = {"diagnose": {"hierarchy": "c"}, "report": {"names": ["d"]}}
    params = Params.of(named | {"ingest": {"data": "a", "labels": "b"}})
    in_copy = stage_inputs(params)
    monkeypatch.chdir(project)
    assert stage_inputs(params) == in_copy


def test_reports_are_refused_where_dvc_would_commit_them(folders):
    project, _ = folders
    (project / "expectations").mkdir()
    (project / "expectations/a.csv").touch()
    with pytest.raises(InputError, match="out of expectations/"):
        stage_inputs(Params.of({"ingest": {"data": "expectations/a.csv"}}))
