"""Choose and certify each task's alpha."""

from demur.abstention.held_out import HeldOut
from demur.classifier.classifier import load
from demur.pipeline import work
from demur.pipeline.params import Params
from demur.workflows.train import TrainResult, holds_notes


def main(params: Params) -> TrainResult:
    classifier = load(work.NETWORK, "cpu")
    if work.HELD_OUT.exists():
        classifier.held_out = HeldOut.load(work.HELD_OUT)
    classifier.tune(**vars(params.tune)).save(work.MODEL)
    model = classifier.model
    return TrainResult(
        model.require_certificate(), model.synthetic, work.MODEL, holds_notes(classifier)
    )
