"""Hold the reports against the suites in `expectations/`."""

from pathlib import Path

from demur.pipeline import stage, validation
from demur.pipeline.params import Params


def main(params: Params) -> list[str]:
    files, tasks = (stage.TRAIN, stage.TEST), list(stage.read_json(stage.SUMMARY)["tasks"])
    return validation.validate(files, tasks, params.checks, Path("expectations"), stage.VALIDATION)


if __name__ == "__main__":
    stage.run(main)
