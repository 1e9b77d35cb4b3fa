"""Train the network and, if a remedy is set, train it again with that."""

from demur import Classifier
from demur.abstention.summary import save_held_out
from demur.corpus.reader import ColumnNames
from demur.diagnosis.remedies import cross_fitted_causes, remedy
from demur.models.mtcnn.checkpoint import discard
from demur.oncology.hierarchy import Hierarchy
from demur.pipeline import stage
from demur.pipeline.params import Params
from demur.workflows.reports import Reports


def main(params: Params) -> None:
    reports, wanted = Reports(stage.TRAIN, stage.layout()), params.remedies
    classifier, change = Classifier(params.tune.accuracy, **params.train), None
    named = ColumnNames(params.ingest.text, params.ingest.id, params.ingest.group)
    if wanted.drop or wanted.credit:
        task = stage.task_or(wanted.task, "histology")
        hierarchy, causes = Hierarchy.load(params.diagnose.hierarchy), None
        if wanted.drop:
            classifier.train(reports, reports.tasks, resume=stage.UNFINISHED).tune()
            causes = cross_fitted_causes(classifier, reports, task, hierarchy)
        change = remedy(task, hierarchy, wanted.credit, causes, wanted.drop)
    classifier.train(reports, reports.tasks, remedy=change, resume=stage.UNFINISHED, layout=named)
    classifier.save(stage.NETWORK)
    if classifier.held_out:
        save_held_out(classifier.held_out, stage.HELD_OUT)
    discard(stage.UNFINISHED)


if __name__ == "__main__":
    stage.run(main)
