"""Check the parameters, and note what has changed outside the project."""

from demur.pipeline import inputs, stage
from demur.pipeline.params import Params


def main(params: Params) -> None:
    stage.keep_private()
    inputs.record(params, stage.INPUTS)


if __name__ == "__main__":
    stage.run(main)
