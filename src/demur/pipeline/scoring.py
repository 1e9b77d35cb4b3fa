"""The scoring server: MLflow's protocol and answers, without its errors and logs.

Those quote the request, and so can any exception's message. None of them gets out of here.
"""

import asyncio
import logging
import os
from contextlib import suppress

import mlflow
from mlflow.exceptions import MlflowException
from mlflow.pyfunc import PyFuncModel, scoring_server
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from demur.base import process
from demur.pipeline.bad_requests import CONTENT_TYPE_ADVICE, find_fault

# How the parent process passes its settings to each worker.
MODEL_VARIABLE, TIMEOUT_VARIABLE = "DEMUR_SERVED_MODEL", "DEMUR_SERVED_TIMEOUT"

_log = logging.getLogger(__name__)


def worker_app() -> Starlette:
    if not logging.getLogger("demur").handlers:  # a lone worker is the parent itself
        process.prepare()
    _silence_libraries()
    model = mlflow.pyfunc.load_model(os.environ[MODEL_VARIABLE])
    return scoring_app(model, float(os.environ[TIMEOUT_VARIABLE]))


def scoring_app(model: PyFuncModel, timeout: float) -> Starlette:
    async def invocations(request: Request) -> Response:
        content_type = request.headers.get("content-type", "")
        try:
            async with asyncio.timeout(timeout):
                response = await asyncio.to_thread(score, model, await request.body(), content_type)
        except TimeoutError:
            response = _error(504, "DEADLINE_EXCEEDED", f"No answer in {timeout:g} s: send less.")
        except ClientDisconnect:
            response = _error(400, "BAD_REQUEST", "The request ended early.")
        _log.info("POST /invocations %d", response.status_code)
        return response

    async def ping(_: Request) -> Response:
        return Response("\n", media_type="application/json")

    async def version(_: Request) -> Response:
        return Response(mlflow.__version__, media_type="application/json")

    app = Starlette(
        routes=[
            Route("/invocations", invocations, methods=["POST"]),
            Route("/invocations/", invocations, methods=["POST"]),
            *(Route(path, ping) for path in ("/ping", "/ping/", "/health", "/health/")),
            Route("/version", version),
        ]
    )
    app.router.redirect_slashes = False  # a redirection repeats the query string
    return app


def score(model: PyFuncModel, body: bytes, content_type: str) -> Response:
    schema = model.metadata.get_input_schema()
    try:
        answer = scoring_server.invocations(body, content_type, model, schema)
    except Exception as error:
        return _refusal(model, body, content_type, error)
    if answer.status != 200:  # it raises for everything but the content type
        return _error(answer.status, "BAD_REQUEST", CONTENT_TYPE_ADVICE)
    return Response(answer.response, media_type=answer.mimetype)


def _refusal(model: PyFuncModel, body: bytes, content_type: str, error: BaseException) -> Response:
    """The request is examined only after it has failed, so MLflow alone decides what is valid."""
    invalid = isinstance(error, MlflowException) and error.error_code == "INVALID_PARAMETER_VALUE"
    code = "INVALID_PARAMETER_VALUE" if invalid else "BAD_REQUEST"
    while error.__context__:
        error = error.__context__
    fault = (
        f"The request could not be scored ({type(error).__name__}). "
        "Each row needs a string in 'text', and may have one in 'id'."
    )
    # An exception from here would be logged with the first, which quotes the request.
    with suppress(Exception):
        # The models of every release have this attribute.
        fault = (
            find_fault(body, content_type, model.unwrap_python_model().classifier.model) or fault
        )
    return _error(400, code, fault)


def _error(status: int, code: str, message: str) -> Response:
    _log.info(message)
    return JSONResponse({"error_code": code, "message": message}, status)


def _silence_libraries() -> None:
    """Even of a valid request, MLflow logs the columns and params that it does not know."""
    logging.captureWarnings(True)
    for name in ("", "mlflow"):
        logging.getLogger(name).handlers = [logging.NullHandler()]
