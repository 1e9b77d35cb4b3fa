import itertools

import psycopg
import pytest

from tests.desk.office import Office
from tests.desk.postgres import running_postgres

_NAMES = (f"desk{number}" for number in itertools.count())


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
