"""The entry points that a project's scripts call. Their names and arguments never change."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from demur.base import process
from demur.base.errors import InputError
from demur.pipeline.environment import drop_mlflow_variables
from demur.pipeline.inputs import check_configured
from demur.pipeline.params import TrackingSettings, load_params
from demur.pipeline.project import check_version

_OPTION = re.compile(r"--(text|id|group|tasks|labels|key|encoding)\b")


def run(stage: str) -> None:
    """Run a stage in the current folder, and print its result or its error."""
    with _command():
        params = load_params()
        notice = drop_mlflow_variables(params.track.server)
        if stage == "configure":  # the one stage that every run has
            _say(notice)
        else:
            check_configured(params)
        _say(import_module(f"demur.pipeline.stages.{stage}").main(params))


def ui() -> None:
    """Show the runs. The options are read from the command line."""
    with _command():
        tracking = _tracking()
        from demur.pipeline.ui import find_ui

        found = find_ui(tracking, sys.argv[1:])
        _say(found)
        found.start()


def serve() -> None:
    """Serve the champion. The options are read from the command line."""
    with _command():
        tracking = _tracking()
        from demur.pipeline import serve as server

        server.serve(tracking, server.parse_options(sys.argv[1:]))


def _tracking() -> TrackingSettings:
    """A slip in another section of `params.yaml` must not keep a model from being served."""
    tracking = load_params(only="track").track
    _say(drop_mlflow_variables(tracking.server))
    return tracking


def _say(result: object) -> None:
    if result is not None:
        print(_as_parameters(str(result)), flush=True)


@contextmanager
def _command() -> Iterator[None]:
    process.prepare()
    try:
        check_version()
        yield
    except InputError as error:
        sys.exit(_as_parameters(f"Error: {error}"))
    except OSError as error:
        sys.exit(f"Error: {process.describe(error)}")


def _as_parameters(message: str) -> str:
    """What is an option on the command line is a parameter here."""
    return _OPTION.sub(r"ingest.\1", message)
