"""Check the parameters, and record what each stage depends on."""

from pathlib import Path

from demur.base.writing import write_json
from demur.pipeline import work
from demur.pipeline.inputs import stage_inputs
from demur.pipeline.params import Params


def main(params: Params) -> None:
    # These hold report text, and DVC may have been started with any umask.
    for folder in (work.FOLDER, Path(".dvc/cache")):
        folder.mkdir(exist_ok=True)
        folder.chmod(0o700)
    for stage, inputs in stage_inputs(params).items():
        write_json(inputs, work.INPUTS / f"{stage}.json")
