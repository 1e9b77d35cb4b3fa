from dataclasses import replace
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from demur import InputError
from demur.base.records import to_plain
from demur.base.sources import PACKAGE
from demur.diagnosis.settings import RemedySettings
from demur.pipeline.inputs import stage_code, stage_inputs
from demur.pipeline.params import Params, TrackingSettings, load_params

ROOT = Path(__file__).parents[2]


def loaded(folder, text):
    (folder / "params.yaml").write_text(text)
    return load_params(folder / "params.yaml")


def test_the_file_shows_every_parameter_at_its_default():
    assert YAML(typ="safe").load(ROOT / "params.yaml") == to_plain(Params())


@pytest.mark.parametrize("text", ["", "train:\n", "diagnose:\n  cohorts:\n    sites: 2\n"])
def test_anything_may_be_left_out(tmp_path, text):
    assert loaded(tmp_path, text) == Params()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("explain: {bottom: 1}", "explain.bottom is not a setting"),
        ("trian: {}", "trian is not a setting"),
        ("train: {folds: five}", "train.folds must be a whole number"),
        ("tune: {accuracy: 97}", "tune.accuracy must be a number above 0"),
        ("diagnose: {cohorts: {sites: 0}}", "diagnose.cohorts.sites must"),
        ("ingest: {tasks: team}", "ingest.tasks must be a list"),
        ("track: {server: 'mlflow:5000', name: a}", "track.server must be an address"),
        ("track: {server: 'sqlite:///a.db', name: a}", "track.server must be an address"),
        ("track: {server: 'http://host:port', name: a}", "track.server must be an address"),
        ("track: {server: 'http://host'}", "track.name must be set with track.server"),
        ("track: {name: a/b}", "track.name must be up to 100 letters"),
        ("- train", "must be sections"),
        ("gate\n  min_coverage: 1\ntune:", "not valid YAML"),
    ],
)
def test_a_wrong_parameter_is_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        loaded(tmp_path, text)


@pytest.mark.parametrize(
    "text",
    [
        "track: {server: 'https://me:hunter2@host', name: a}",
        "track: {server: 'https://me:a/b#hunter2@host', name: a}",
        "track: {server: 'me:hunter2@host'}",
        "track: {server: 'https://host?token=hunter2', name: a}",
        "track: {server: ['https://me:hunter2@host']}",
    ],
)
def test_credentials_in_the_address_are_refused_and_not_repeated(tmp_path, text):
    with pytest.raises(InputError, match=r"no credentials.*MLFLOW_TRACKING_PASSWORD") as refusal:
        loaded(tmp_path, text)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    "text",
    [
        "track: https://me:hunter2@host",
        "track: {name: 'https://me:hunter2@host'}",
        "track:\n  server: null\n  server: https://me:hunter2@host",
    ],
)
def test_a_misplaced_address_is_not_repeated_either(tmp_path, text):
    with pytest.raises(InputError, match=r"params\.yaml") as refusal:
        loaded(tmp_path, text)
    assert "hunter2" not in str(refusal.value)


def test_one_section_can_be_read_despite_a_slip_in_another(tmp_path):
    (tmp_path / "params.yaml").write_text("{train: {folds: five}, track: {name: a}}")
    assert load_params(tmp_path / "params.yaml", only="track").track.name == "a"


@pytest.mark.parametrize("track", [{"name": "a"}, {"server": "http://host", "name": "demur"}])
def test_another_store_or_name_reruns_track_and_gate_alone(track):
    before, after = stage_inputs(Params()), stage_inputs(Params(track=TrackingSettings(**track)))
    assert {stage for stage in before if before[stage] != after[stage]} == {"track", "gate"}


def test_each_stage_watches_the_inputs_that_are_written_for_it():
    stages = YAML(typ="safe").load(ROOT / "dvc.yaml")["stages"]
    del stages["configure"]
    assert list(stages) == list(stage_inputs(Params()))
    assert all(f"work/inputs/{name}.json" in stage["deps"] for name, stage in stages.items())


def stages_that_read(name, params):
    readers = stage_inputs(params)
    path = PACKAGE / name
    return {stage for stage in readers if {path, path.parent} & {*stage_code(stage, params)}}


def test_a_stage_depends_on_its_own_code_alone():
    params = Params()
    assert stages_that_read("pages/templates/style.css", params) <= {"explain", "report"}
    assert "report" in stages_that_read("pages/templates/style.css", params)
    assert stages_that_read("cli.py", params) == set()
    assert stages_that_read("topology/mapper.py", params) == {"topology"}
    assert "train" in stages_that_read("models/mtcnn/lanes.py", params)
    assert "ingest" in stages_that_read("corpus/synthetic/phrases.toml", params)
    assert "train" not in stages_that_read("diagnosis/causes.py", params)
    remedied = replace(params, remedies=RemedySettings(drop=["label_noise"]))
    assert "train" in stages_that_read("diagnosis/causes.py", remedied)
