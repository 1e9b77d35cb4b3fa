"""Why the scoring server refused a request, in words that repeat no part of it.

Even a key, a header or a parameter may really be a report, so only numbers and our names appear.
"""

import io
import json
from collections.abc import Iterable
from typing import Any

import pandas as pd

from demur.base.errors import InputError
from demur.classifier.model import Model

CONTENT_TYPE_ADVICE = (
    "The Content-Type must be application/json, text/csv or application/vnd.apache.parquet, "
    "with no parameter but charset=utf-8."
)
_FORMATS = ("dataframe_records", "dataframe_split", "inputs", "instances")
_LLM_KEYS = ("input", "messages", "prompt")  # with one of these, MLflow looks for no table
_COLUMNS = ("text", "id")


def find_fault(body: bytes, content_type: str, model: Model) -> str | None:
    kind = content_type.partition(";")[0].strip()
    try:
        if not body.strip():
            return "The request is empty."
        if kind == "application/json":
            _check_json(body, model)
        else:
            _check_table(_read_csv(body) if kind == "text/csv" else _read_parquet(body))
    except InputError as error:
        return str(error)
    except UnicodeDecodeError as error:
        return f"The request is not UTF-8, from byte {error.start + 1:,}."
    return None


def _check_json(body: bytes, model: Model) -> None:
    try:
        request = json.loads(body)
    except json.JSONDecodeError as error:
        raise InputError(
            f"The request is not valid JSON, at line {error.lineno}, column {error.colno}."
        ) from None
    except RecursionError:
        raise InputError("The JSON is nested too deeply.") from None
    keys = request if isinstance(request, dict) else ()
    formats = [name for name in _FORMATS if name in keys]
    if len(formats) != 1:
        raise InputError(f"The JSON must be an object with exactly one of {', '.join(_FORMATS)}.")
    if clash := [name for name in _LLM_KEYS if name in keys]:
        raise InputError(f"The JSON may not have the key '{clash[0]}'.")
    _check_params(request.get("params"), model)
    name, data = formats[0], request[formats[0]]
    if name == "dataframe_split":
        _check_split(data)
    elif name != "dataframe_records" and isinstance(data, dict):
        _check_columns(data)
    else:
        _check_records(name, data)


def _check_params(params: Any, model: Model) -> None:
    if not isinstance(params, dict | None):
        raise InputError('params must be an object, such as {"explain": "TASK"}.')
    task = (params or {}).get("explain", "")
    refusal = InputError(f"params.explain must name one of the tasks: {', '.join(model.classes)}.")
    if not isinstance(task, str):
        raise refusal
    try:
        if task:
            model.task_named(task)
    except InputError:
        raise refusal from None


def _check_records(name: str, rows: Any) -> None:
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise InputError(f'{name} must be a list of objects, such as [{{"text": "..."}}].')
    _check_table(pd.DataFrame(rows, dtype=object))
    if lacking := [number for number, row in enumerate(rows, 1) if "text" not in row]:
        raise InputError(f"Row {lacking[0]:,} has no 'text'.")
    if name == "instances" and len({"id" in row for row in rows}) > 1:
        raise InputError("Either every row of instances must have an 'id', or none.")


def _check_split(data: Any) -> None:
    if not (
        isinstance(data, dict)
        and {"columns", "data"} <= set(data) <= {"columns", "data", "index"}
        and all(isinstance(value, list) for value in data.values())
    ):
        raise InputError("dataframe_split must hold the lists columns, data and optionally index.")
    columns, rows = data["columns"], data["data"]
    for number, row in enumerate(rows, 1):
        if not isinstance(row, list) or len(row) != len(columns):
            raise InputError(f"Row {number:,} must be a list with one value for each column.")
    if "index" in data and len(data["index"]) != len(rows):
        raise InputError("index must have one value for each row.")
    _check_table(pd.DataFrame(rows, columns=columns, dtype=object))


def _check_columns(data: dict[str, Any]) -> None:
    lists = {name: each if isinstance(each, list) else [each] for name, each in data.items()}
    if len({len(values) for values in lists.values()}) > 1:
        raise InputError("The columns differ in length.")
    _check_table(pd.DataFrame(lists, dtype=object))


def _read_csv(body: bytes) -> pd.DataFrame:
    try:
        return pd.read_csv(io.StringIO(body.decode()), dtype=str)
    except (pd.errors.ParserError, pd.errors.EmptyDataError):
        raise InputError(
            "The CSV is malformed: a quote is not closed, or a row has more cells than the header."
        ) from None


def _read_parquet(body: bytes) -> pd.DataFrame:
    try:
        return pd.read_parquet(io.BytesIO(body))
    except (ValueError, OSError):
        raise InputError("The request is not a Parquet file.") from None


def _check_table(table: pd.DataFrame) -> None:
    names = list(table.columns)
    if "text" not in names and (names or len(table)):
        raise InputError("The request has no column 'text'.")
    if not len(table):
        raise InputError("The request has no rows.")
    for name in _COLUMNS:
        if names.count(name) > 1:
            raise InputError(f"The request has the column '{name}' twice.")
        if name in names:
            _check_strings(name, table[name])


def _check_strings(name: str, values: Iterable[Any]) -> None:
    for number, value in enumerate(values, 1):
        if isinstance(value, str):
            if name == "id" and value.encode(errors="replace").decode() != value:
                raise InputError(f"The 'id' in row {number:,} is not valid Unicode.")
        elif pd.isna(value) is not True:
            raise InputError(f"The '{name}' in row {number:,} must be a string.")
