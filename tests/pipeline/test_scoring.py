"""The scoring server's answers, beside those of MLflow's own."""

import asyncio
import json
import time
from pathlib import Path

import mlflow
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mlflow.pyfunc import scoring_server

from demur import InputError
from demur.pipeline import scoring
from demur.pipeline.serve import ServerSettings, parse_options
from demur.pipeline.stages import track
from tests.pipeline.projects import holds_secret
from tests.tickets import NAME, NUMBER

pytestmark = pytest.mark.filterwarnings("ignore:.*input example")
JSON, CSV, PARQUET = "application/json", "text/csv", "application/vnd.apache.parquet"
TEXT = f"billing refund {NAME}"
ROW = {"id": NUMBER, "text": TEXT}


@pytest.fixture(scope="module")
def served(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("served") / "model"
    mlflow.pyfunc.save_model(
        folder,
        python_model=str(Path(scoring.__file__).with_name("mlflow_model.py")),
        artifacts={"model": str(model)},
        signature=track.SIGNATURE,
        pip_requirements=[],
    )
    return mlflow.pyfunc.load_model(str(folder))


def call(app, body=b"", content_type=JSON, method="POST", path="/invocations"):
    """The status and the body, through the ASGI interface."""
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    headers = [(b"content-type", content_type.encode())] if content_type else []
    scope = {
        "type": "http",
        "method": method,
        "path": path,
        "headers": headers,
        "query_string": b"",
    }
    waiting, sent = [{"type": "http.request", "body": body}], []

    async def receive():
        return waiting.pop() if waiting else await asyncio.Future()

    async def send(message):
        sent.append(message)

    asyncio.run(app(scope, receive, send))
    return sent[0]["status"], b"".join(message.get("body", b"") for message in sent)


@pytest.fixture(scope="module")
def app(served):
    return scoring.scoring_app(served, timeout=120)


@pytest.fixture
def mlflows_app(served, monkeypatch):
    monkeypatch.setenv("_MLFLOW_IS_IN_SERVING_ENVIRONMENT", "true")  # it would stay set
    return scoring_server.init(served)


@pytest.mark.parametrize(
    "request_",
    [
        ({"dataframe_records": [ROW, {"text": "late"}]},),
        ({"dataframe_records": [ROW | {"other": 1}], "params": {"explain": "team", "other": 1}},),
        ({"dataframe_split": {"columns": ["text"], "data": [[TEXT], [""]], "index": [7, 3]}},),
        ({"inputs": {"text": [TEXT, "late"], "id": ["a", "b"]}},),
        ({"inputs": [ROW]}, f"{JSON}; charset=UTF-8"),
        ({"instances": [ROW, ROW]},),
        (f"id,text\n007,{TEXT}\n".encode(), CSV),
        (pd.DataFrame([ROW]).to_parquet(), PARQUET),
        *((b"", None, "GET", path) for path in ("/ping", "/health", "/version")),
    ],
    ids=lambda _: "",
)
def test_a_valid_request_gets_mlflows_answer(app, mlflows_app, request_):
    answer = call(app, *request_)
    assert answer[0] == 200
    assert answer == call(mlflows_app, *request_)


def split(columns, data, **more):
    return {"dataframe_split": {"columns": columns, "data": data, **more}}


@pytest.mark.parametrize(
    ("body", "content_type", "cause"),
    [
        (b"", JSON, "is empty"),
        (f'{{"inputs": ["{TEXT}"'.encode(), JSON, "not valid JSON, at line 1, column 42"),
        (f'"{TEXT} é"'.encode("cp1252"), JSON, "not UTF-8, from byte 30"),
        (b"[" * 100_000 + TEXT.encode(), JSON, "nested too deeply"),
        (TEXT, JSON, "exactly one of dataframe_records"),
        ([ROW], JSON, "exactly one of dataframe_records"),
        ({TEXT: NUMBER}, JSON, "exactly one of dataframe_records"),
        ({"inputs": [ROW], "instances": [ROW]}, JSON, "exactly one of dataframe_records"),
        ({"prompt": TEXT}, JSON, "exactly one of dataframe_records"),
        ({"inputs": [ROW], "prompt": TEXT}, JSON, "may not have the key 'prompt'"),
        ({"dataframe_records": ROW}, JSON, "must be a list of objects"),
        ({"dataframe_records": [TEXT]}, JSON, "must be a list of objects"),
        ({"dataframe_records": []}, JSON, "has no rows"),
        ({"dataframe_records": [{TEXT: NUMBER}]}, JSON, "no column 'text'"),
        ({"dataframe_records": [ROW, {"text": [TEXT]}]}, JSON, "'text' in row 2 must be a string"),
        ({"dataframe_split": {TEXT: NUMBER}}, JSON, "must hold the lists columns, data"),
        (split(["text"], [[TEXT, NUMBER]]), JSON, "Row 1 must be a list with one value"),
        (split(["text"], [[TEXT], [TEXT]], index=[NUMBER] * 3), JSON, "index must have one value"),
        (split(["text", "text"], [[TEXT, TEXT]]), JSON, "the column 'text' twice"),
        ({"inputs": {"text": [TEXT] * 2, "id": [NUMBER] * 3}}, JSON, "differ in length"),
        ({"instances": [ROW, ROW, {"text": TEXT}]}, JSON, "every row of instances"),
        ({"inputs": [ROW], "params": TEXT}, JSON, "params must be an object"),
        ({"inputs": [ROW], "params": {"explain": TEXT}}, JSON, "tasks: team, topic, plan."),
        ({"inputs": [ROW], "params": {"explain": [TEXT]}}, JSON, "tasks: team, topic, plan."),
        (f"{NUMBER},{TEXT}\n1,late\n".encode(), CSV, "no column 'text'"),
        (f'text\n"{TEXT}'.encode(), CSV, "CSV is malformed"),
        (f"text\n{TEXT} é".encode("cp1252"), CSV, "not UTF-8"),
        (TEXT.encode(), PARQUET, "not a Parquet file"),
        (pd.DataFrame({"text": [TEXT], "id": [48151623]}).to_parquet(), PARQUET, "'id' in row 1"),
        (TEXT.encode(), None, "Content-Type must be"),
        (TEXT.encode(), f"text/{NAME}", "Content-Type must be"),
        (TEXT.encode(), f"{CSV}; {NAME}=1", "Content-Type must be"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_cause_and_quotes_nothing(app, body, content_type, cause):
    status, answer = call(app, body, content_type)
    assert status == (415 if "Content-Type" in cause else 400)
    assert cause in json.loads(answer)["message"]
    assert not holds_secret(answer)


KEYS = st.sampled_from(["text", "id", "columns", "data", "index", "explain", TEXT])
VALUES = st.recursive(
    st.sampled_from([TEXT, NUMBER, 48151623, None, True, "text", f"\ud800{NAME}"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=150)
@given(
    st.sampled_from(["dataframe_records", "dataframe_split", "inputs", "instances"]),
    VALUES,
    st.none() | VALUES,
)
def test_no_shape_of_json_is_quoted(app, key, data, params):
    status, answer = call(app, {key: data, "params": params})
    assert status == 200 or (status == 400 and not holds_secret(answer))


def test_an_unforeseen_error_gives_only_its_type(app, served, monkeypatch):
    def fail(*_, **__):
        raise MemoryError(TEXT)

    monkeypatch.setattr(served, "predict", fail)
    _, answer = call(app, {"inputs": [ROW]})
    assert b"could not be scored (MemoryError)" in answer
    assert not holds_secret(answer)


def test_a_slow_request_times_out(served, monkeypatch):
    monkeypatch.setattr(served, "predict", lambda *_, **__: time.sleep(0.2))
    assert call(scoring.scoring_app(served, timeout=0.01), {"inputs": [ROW]})[0] == 504


def test_the_options_are_those_of_mlflow():
    assert parse_options([]) == ServerSettings()
    given = "-m models:/demur/2 -h ::1 --port=80 -t 5 -w 2 --env-manager local"
    assert parse_options(given.split()) == ServerSettings("models:/demur/2", "::1", 80, 5, 2)
    with pytest.raises(InputError, match="workers must be a whole number from 1"):
        parse_options(["--workers", "0"])
