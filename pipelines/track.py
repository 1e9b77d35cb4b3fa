"""Log the whole run to MLflow. One stage does it all, because DVC skips unchanged ones."""

from demur.base.writing import write_json
from demur.pipeline import inputs, stage, tracking
from demur.pipeline.params import Params


def main(params: Params) -> list[str]:
    data = stage.read_json(stage.SUMMARY) | {
        "hash": inputs.checksum([stage.TRAIN, stage.TEST])[:16]
    }
    artifacts = (
        stage.EVALUATION,
        stage.PLOTS / "risk_coverage.png",
        stage.VALIDATION,
        stage.BARE_REPORT,
        stage.TOPOLOGY / "keywords.csv",
    )
    run = tracking.track(params, data, stage.MODEL, stage.read_json(stage.EVALUATION), artifacts)
    write_json(run, stage.RUN)
    return [f"Logged the run as version {run['version']} of the model. See it with ./run.sh ui"]


if __name__ == "__main__":
    stage.run(main)
