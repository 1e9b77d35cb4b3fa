"""Train the network, with the remedy if one is set, and keep the held-out predictions."""

from demur.classifier.classifier import Classifier
from demur.corpus.column_names import ColumnNames
from demur.models.mtcnn.checkpoint import discard
from demur.pipeline import work
from demur.pipeline.params import Params
from demur.pipeline.paths import table_path, user_path
from demur.pipeline.remedies import find_remedy
from demur.workflows.data import open_for_training


def main(params: Params) -> None:
    reader = open_for_training(work.TRAIN, work.columns())
    files = {name: table_path(getattr(params.train, name)) for name in ("holds", "valid_pairs")}
    if (encoder := params.train.encoder) and user_path(encoder).is_dir():
        files["encoder"] = str(user_path(encoder))
    classifier = Classifier(**vars(params.tune), **vars(params.train)).set_params(**files)
    remedy = find_remedy(params, classifier, reader) if params.remedies.wanted else None
    named = ColumnNames(
        params.ingest.text, params.ingest.id, params.ingest.group, case=params.ingest.case
    )
    classifier.train(reader, reader.tasks, remedy=remedy, resume=work.UNFINISHED, columns=named)
    classifier.save(work.NETWORK)
    if classifier.held_out is not None:
        classifier.held_out.save(work.HELD_OUT)
    discard(work.UNFINISHED)
