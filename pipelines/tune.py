"""Choose and certify each task's alpha."""

import demur
from demur.abstention.summary import load_held_out
from demur.pipeline import stage
from demur.pipeline.params import Params
from demur.workflows.coding import describe


def main(params: Params) -> list[str]:
    classifier = demur.load(stage.NETWORK)
    if stage.HELD_OUT.exists():
        classifier.held_out = load_held_out(stage.HELD_OUT)
    classifier.tune(params.tune.accuracy).save(stage.MODEL)
    return describe(classifier, stage.MODEL)


if __name__ == "__main__":
    stage.run(main)
