"""Write the report, and a copy without text for MLflow."""

from demur.audit.results import Evaluation
from demur.corpus.lookups import read_names
from demur.corpus.reader import Reader
from demur.diagnosis.results import DiagnosisOverview
from demur.pages.report import Texts, rows_shown, write_report
from demur.pipeline import work
from demur.pipeline.params import Params
from demur.pipeline.paths import user_path
from demur.topology.results import TopologyOverview
from demur.workflows.data import OVERVIEW, texts_of


def main(params: Params) -> str:
    evaluation = work.read(Evaluation, work.EVALUATION)
    diagnosis = work.read(DiagnosisOverview, work.DIAGNOSIS / OVERVIEW)
    topology = work.read(TopologyOverview, work.TOPOLOGY / OVERVIEW)
    names = read_names(map(user_path, params.report.names))
    sources = zip((work.TEST, work.TRAIN), rows_shown(diagnosis, topology), strict=True)
    texts = Texts(*(texts_of(Reader(file, work.columns()), rows) for file, rows in sources))
    write_report(work.REPORT, evaluation, diagnosis, topology, texts, names)
    write_report(work.REPORT_WITHOUT_TEXT, evaluation, diagnosis, topology, None, names)
    return f"Wrote {work.REPORT}. It holds texts from your data."
