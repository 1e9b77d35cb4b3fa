import os
import socket

import pytest

from demur import InputError
from demur.pipeline import connection
from demur.pipeline.environment import drop_mlflow_variables
from demur.pipeline.params import Params, TrackingSettings
from demur.pipeline.stages import configure
from tests.pipeline.servers import answering

pytestmark = pytest.mark.usefixtures("in_project")


def refusal(address):
    """From the first stage, so before any training."""
    with pytest.raises(InputError) as caught:
        configure.main(Params(track=TrackingSettings(address, "coder")))
    assert "\n" not in str(caught.value)
    return str(caught.value).removeprefix(f"The tracking server {address} ")


@pytest.mark.parametrize(
    ("status", "cause"),
    [
        (401, "refused access (HTTP 401)"),
        (403, "refused access (HTTP 403)"),
        (404, "failed a request"),
        (503, "failed a request"),
        (200, "failed a request"),
    ],
)
def test_a_refusing_server_gets_one_line_and_no_retry(status, cause):
    with answering(status) as (address, received):
        assert refusal(address).startswith(cause)
    assert len(received) == 1


def test_an_absent_or_silent_server_gets_one_line(monkeypatch):
    monkeypatch.setitem(connection.FIRST_REQUEST, "MLFLOW_HTTP_REQUEST_TIMEOUT", "1")
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{ours.getsockname()[1]}"
        assert refusal(address).startswith("can't be reached")
        ours.listen()
        assert refusal(address).startswith("did not answer in time")


def test_a_server_without_tls_gets_one_line():
    with answering(200) as (address, _):
        assert refusal(address.replace("http", "https")).startswith("failed the TLS handshake")


def test_a_token_reaches_the_named_server_and_is_not_repeated():
    os.environ["MLFLOW_TRACKING_TOKEN"] = "hunter2"
    with answering(401) as (address, received):
        drop_mlflow_variables(address)
        assert "hunter2" not in refusal(address)
    assert received[0]["Authorization"] == "Bearer hunter2"


@pytest.mark.parametrize(
    ("address", "named", "notice"),
    [
        ("", None, None),
        ("http://me:hunter2@other", None, "set track.server and track.name"),
        ("http://me:hunter2@other", "http://team", "names http://team."),
        ("http://team/", "http://team", None),
    ],
)
def test_only_what_reaches_a_named_server_is_kept(address, named, notice):
    dropped = ["MLFLOW_REGISTRY_URI", "MLFLOW_RUN_ID", "MLFLOW_EXPERIMENT_ID", "MLFLOW_HOST"]
    os.environ.update(dict.fromkeys([*dropped, "MLFLOW_TRACKING_PASSWORD"], "x"))
    os.environ["MLFLOW_TRACKING_URI"] = address
    said = drop_mlflow_variables(named)
    assert (notice in said and "hunter2" not in said) if notice else said is None
    assert not {*dropped, "MLFLOW_TRACKING_URI"} & set(os.environ)
    assert ("MLFLOW_TRACKING_PASSWORD" in os.environ) == bool(named)
    assert os.environ["MLFLOW_DISABLE_TELEMETRY"] == "true"
