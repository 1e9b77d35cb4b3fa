import pandas as pd
import pytest
from click.testing import CliRunner

import demur
from demur.cli import main
from tests.tickets import TINY, tickets


@pytest.fixture(scope="session")
def training():
    return tickets(1500, seed=0)


@pytest.fixture(scope="session")
def fresh():
    return tickets(600, seed=1)


@pytest.fixture(scope="session")
def classifier(training):
    labels = training[["team", "topic", "plan"]]
    return demur.Classifier(**TINY, device="cpu").fit(training.text, labels, training.customer)


@pytest.fixture(scope="session")
def model(classifier, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved") / "model"
    classifier.save(folder)
    return folder


@pytest.fixture
def data(fresh, tmp_path):
    fresh.to_csv(tmp_path / "tickets.csv", index=False)
    return tmp_path / "tickets.csv"


@pytest.fixture
def run():
    """Run a command. It must succeed or, if `fails`, refuse in one line without a traceback."""

    def invoke(*arguments, fails=False):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == fails, result.output
        assert not fails or result.output.count("\n") == 1, result.output
        return result.output

    return invoke


@pytest.fixture
def read():
    return lambda path: pd.read_csv(path, dtype=str, keep_default_na=False)
