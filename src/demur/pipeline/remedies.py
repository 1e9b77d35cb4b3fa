"""The remedy that `params.yaml` asks for."""

from demur.classifier.classifier import Classifier
from demur.classifier.remedy import Remedy
from demur.corpus.lookups import read_hierarchy
from demur.corpus.reader import Reader
from demur.diagnosis.remedies import cross_fitted_causes, remedy_for
from demur.oncology.fields import DIAGNOSED_TASK
from demur.pipeline import work
from demur.pipeline.params import Params
from demur.pipeline.paths import table_path
from demur.workflows.data import default_task


def find_remedy(params: Params, classifier: Classifier, reader: Reader) -> Remedy:
    """To drop labels by their cause, the classifier is first trained on them all."""
    wanted, causes = params.remedies, None
    task = wanted.task or default_task(work.class_counts(), DIAGNOSED_TASK)
    hierarchy = read_hierarchy(table_path(params.diagnose.hierarchy))
    if wanted.drop:
        model = classifier.train(reader, reader.tasks, resume=work.UNFINISHED).tune().model
        causes = cross_fitted_causes(model, reader, task, hierarchy)
    return remedy_for(task, hierarchy, wanted.credit, causes, wanted.drop)
