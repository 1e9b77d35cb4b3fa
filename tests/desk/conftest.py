import itertools
from dataclasses import replace

import psycopg
import pytest

from demur.classifier.storage import save_model
from tests.desk.office import Office
from tests.desk.postgres import running_postgres

_NAMES = (f"desk{number}" for number in itertools.count())


@pytest.fixture(autouse=True)
def same_priority(monkeypatch):
    """`add` lowers its process's, which here is the tests'."""
    monkeypatch.setattr("os.nice", lambda increment: 0)


@pytest.fixture(scope="session")
def model(classifier, tmp_path_factory):
    """Without the drift check, which would rightly fire on the tickets that tests pick out."""
    certificate, folder = classifier.model.certificate, tmp_path_factory.mktemp("steady") / "model"
    certificate = replace(certificate, policy=replace(certificate.policy, baselines=[]))
    save_model(replace(classifier.model, certificate=certificate), folder)
    return folder


@pytest.fixture(scope="session")
def predicted(classifier, fresh):
    return classifier.predict(fresh.text, drift_check=False)


@pytest.fixture(scope="session")
def clear(fresh, predicted):
    """Tickets that the model finishes by itself."""
    return fresh[predicted.auto & (fresh.team == "shipping") & ~fresh.vague]


@pytest.fixture(scope="session")
def unclear(fresh, predicted):
    """Tickets whose topic alone is open."""
    only_topic = predicted.topic.isna() & (predicted.plan_reason == "not applicable")
    return fresh[only_topic & (predicted.team == "shipping")]


@pytest.fixture(scope="session")
def postgres():
    """Makes an empty database, and gives its URL."""
    with running_postgres() as url_of:

        def new_database():
            with psycopg.connect(url_of("postgres"), autocommit=True) as connection:
                connection.execute(f"CREATE DATABASE {(name := next(_NAMES))}")
            return url_of(name)

        yield new_database


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def database(request):
    return request.getfixturevalue("postgres")() if request.param == "postgresql" else None


@pytest.fixture
def office(tmp_path, model, database):
    """An empty desk for the tickets, with no blind sample."""
    office = Office.create(tmp_path, model, database)
    with office.desk:
        yield office
