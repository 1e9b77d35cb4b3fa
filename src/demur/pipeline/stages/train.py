"""Train the network, with the remedy if one is set, and keep the held-out predictions."""

from demur.classifier.classifier import Classifier
from demur.corpus.column_names import ColumnNames
from demur.models.mtcnn.checkpoint import discard
from demur.pipeline import work
from demur.pipeline.params import Params
from demur.pipeline.remedies import find_remedy
from demur.workflows.data import DataReader


def main(params: Params) -> None:
    reader = DataReader(work.TRAIN, work.columns())
    classifier = Classifier(params.tune.accuracy, **vars(params.train))
    remedy = find_remedy(params, classifier, reader) if params.remedies.wanted else None
    named = ColumnNames(params.ingest.text, params.ingest.id, params.ingest.group)
    classifier.train(reader, reader.tasks, remedy=remedy, resume=work.UNFINISHED, columns=named)
    classifier.save(work.NETWORK)
    if classifier.held_out is not None:
        classifier.held_out.save(work.HELD_OUT)
    discard(work.UNFINISHED)
