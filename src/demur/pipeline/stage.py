"""The one entry point that a project's scripts call. Its name and arguments never change."""

import re
import sys
from importlib import import_module

from demur.base import process
from demur.base.errors import InputError
from demur.pipeline.params import load_params
from demur.pipeline.project import check_version

_OPTION = re.compile(r"--(text|id|group|tasks|labels|key)\b")


def run(stage: str) -> None:
    """Run a stage in the current folder, and print its result or its error."""
    process.prepare()
    try:
        check_version()
        params = load_params()
        if (result := import_module(f"demur.pipeline.stages.{stage}").main(params)) is not None:
            print(result)
    except InputError as error:
        # What is an option on the command line is a parameter here.
        sys.exit(_OPTION.sub(r"ingest.\1", f"Error: {error}"))
