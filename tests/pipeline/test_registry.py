"""Each test runs on a project's own store, and on a real tracking server."""

import uuid
from dataclasses import replace
from pathlib import Path

import mlflow
import pytest
from mlflow.entities import ViewType

from demur import InputError
from demur.base.writing import write_json
from demur.pipeline import work
from demur.pipeline.connection import connect
from demur.pipeline.params import Params, TrackingSettings
from demur.pipeline.serve import download_model
from demur.pipeline.stages import configure
from demur.pipeline.ui import find_ui


@pytest.fixture(params=["own store", "server"])
def settings(request, in_project):
    address = request.getfixturevalue("server") if request.param == "server" else None
    return TrackingSettings(address, f"coder-{uuid.uuid4().hex}")


def log(registry, synthetic=False):
    """A run, whose model is a file that names it."""
    client, experiment = registry.client, registry.ensure_experiment()
    run = client.create_run(experiment).info
    client.log_text(run.run_id, run.run_id, "model/MLmodel")
    tags = {"synthetic": str(synthetic)}
    version = mlflow.register_model(f"runs:/{run.run_id}/model", registry.name, tags=tags)
    return work.TrackedRun(run.run_id, str(version.version))


DELETIONS = {
    "experiment": lambda at, run: at.client.delete_experiment(at.find_experiment()),
    "run": lambda at, run: at.client.delete_run(run.run_id),
    "version": lambda at, run: at.client.delete_model_version(at.name, run.version),
    "model": lambda at, run: at.client.delete_registered_model(at.name),
}


def test_the_demo_never_displaces_a_real_champion_and_a_failure_loses_the_alias(settings):
    with connect(settings) as registry:
        real, demo = log(registry), log(registry, synthetic=True)
        assert registry.record_gate(real, passed=True) is None
        assert "it is synthetic" in registry.record_gate(demo, passed=True)
        registry.record_gate(real, passed=False)
        assert registry.champion() is None


def test_an_objection_keeps_the_champion_and_is_logged(settings):
    with connect(settings) as registry:
        first, second = log(registry), log(registry)
        registry.record_gate(first, passed=True)
        registry.record_gate(second, True, "it is worse than version {}".format)
        assert registry.champion() == first.version
        tags = registry.client.get_run(second.run_id).data.tags
    assert (tags["gate"], tags["champion"]) == ("passed", "no: it is worse than version 1")


def test_the_champion_outlives_its_run_and_its_experiment(settings, tmp_path):
    with connect(settings) as registry:
        real = log(registry)
        registry.record_gate(real, passed=True)
        DELETIONS["experiment"](registry, real)
        assert "it is synthetic" in registry.record_gate(log(registry, synthetic=True), passed=True)
    assert Path(download_model(settings, None, str(tmp_path)), "MLmodel").read_text() == real.run_id


@pytest.mark.parametrize("deleted", DELETIONS)
def test_after_a_deletion_the_run_is_logged_again(settings, deleted):
    with connect(settings) as registry:
        first = log(registry)
        registry.record_gate(first, passed=True)
    write_json(first, work.RUN)
    configure.main(Params(track=settings))
    assert work.RUN.exists()

    with connect(settings) as registry:
        DELETIONS[deleted](registry, first)
    configure.main(Params(track=settings))
    assert not work.RUN.exists()

    with connect(settings) as registry:
        second = log(registry)
        assert "deleted" in registry.record_gate(first, passed=True)
        assert registry.record_gate(second, passed=True) is None
        assert registry.champion() == second.version


def test_a_deleted_experiment_stays_deleted_with_its_runs(settings):
    with connect(settings) as registry:
        for _ in range(2):
            DELETIONS["experiment"](registry, log(registry))
        last, client = log(registry), registry.client
        named = client.search_experiments(ViewType.ALL, 10, f"name LIKE '{registry.name}%'")
        runs = client.search_runs([each.experiment_id for each in named])
        current = registry.find_experiment()
    assert sorted(each.lifecycle_stage for each in named) == ["active", "deleted", "deleted"]
    assert [run.info.run_id for run in runs] == [last.run_id]
    assert f"/#/experiments/{current}/runs" in find_ui(settings, []).address


def test_each_name_has_its_own_champion(settings, tmp_path):
    other = replace(settings, name=f"{settings.name}.other")
    with connect(settings) as registry:
        registry.record_gate(log(registry), passed=True)
    with pytest.raises(InputError, match=f"'{other.name}' has no champion"):
        download_model(other, None, str(tmp_path))
    with pytest.raises(InputError, match="/9 can't be fetched"):
        download_model(settings, f"models:/{settings.name}/9", str(tmp_path))
    with connect(other) as registry:
        registry.record_gate(log(registry), passed=False)
    with connect(settings) as registry:
        assert registry.champion() == "1"


def test_the_ui_is_started_only_for_the_projects_own_store(settings):
    ui = find_ui(settings, ["--port", "5123"])
    assert ui.address == f"{settings.server or 'http://127.0.0.1:5123'}/#/experiments"
    assert (ui.command is None) == bool(settings.server)
