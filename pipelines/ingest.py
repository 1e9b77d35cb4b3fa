"""Read the reports, and set the test reports aside."""

from demur.pipeline import ingest, stage
from demur.pipeline.params import Params


def main(params: Params) -> list[str]:
    return ingest.ingest(params.ingest, stage.TRAIN, stage.TEST, stage.SUMMARY)


if __name__ == "__main__":
    stage.run(main)
