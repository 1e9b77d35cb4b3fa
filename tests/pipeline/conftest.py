import os
from unittest import mock

import mlflow
import pytest

from tests.pipeline.projects import ODD_NAME
from tests.pipeline.servers import tracking_server


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with tracking_server(tmp_path_factory.mktemp("server")) as address:
        yield address


@pytest.fixture(scope="session")
def store_home(tmp_path_factory):
    """Shared, because MLflow takes seconds to make a database."""
    folder = tmp_path_factory.mktemp("store") / ODD_NAME
    (folder / ".dvc").mkdir(parents=True)
    return folder


@pytest.fixture
def in_project(store_home, monkeypatch):
    """MLflow keeps its store in globals and the environment, which no later test may inherit."""
    monkeypatch.chdir(store_home)
    with mock.patch.dict(os.environ, DVC_ROOT=str(store_home)):
        yield store_home
        mlflow.set_tracking_uri(None)
        mlflow.set_registry_uri(None)
