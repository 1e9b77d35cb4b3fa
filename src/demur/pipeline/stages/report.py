"""Write the report and, for MLflow, copies of it and of the keywords without text or names."""

import pandas as pd

from demur.audit.results import Evaluation
from demur.base.writing import write_table
from demur.corpus.lookups import read_names
from demur.corpus.reader import Reader
from demur.diagnosis.results import DiagnosisOverview
from demur.pages.report import Texts, rows_shown, write_report
from demur.pipeline import work
from demur.pipeline.params import Params
from demur.pipeline.paths import user_path
from demur.text.person_names import name_test, sample_texts
from demur.topology.results import TopologyOverview
from demur.workflows.data import OVERVIEW, texts_of
from demur.workflows.redaction import redact_diagnosis, redact_topology


def main(params: Params) -> str:
    evaluation = work.read(Evaluation, work.EVALUATION)
    diagnosis = work.read(DiagnosisOverview, work.DIAGNOSIS / OVERVIEW)
    topology = work.read(TopologyOverview, work.TOPOLOGY / OVERVIEW)
    names = read_names(map(user_path, params.report.names))
    test, train = (Reader(file, work.columns()) for file in (work.TEST, work.TRAIN))
    texts = Texts(*map(texts_of, (test, train), rows_shown(diagnosis, topology)))
    write_report(work.REPORT, evaluation, diagnosis, topology, texts, names)

    is_name = name_test(sample_texts(batch["text"] for batch in train))
    redacted = redact_diagnosis(diagnosis, is_name), redact_topology(topology, is_name)
    write_report(work.REPORT_WITHOUT_TEXT, evaluation, *redacted, None, names)
    keywords = pd.read_csv(work.TOPOLOGY / "keywords.csv", converters={"label": str, "word": str})
    write_table(
        [keywords[~keywords["word"].map(is_name).astype(bool)]], work.KEYWORDS_WITHOUT_NAMES
    )
    return f"Wrote {work.REPORT}. It holds texts from your data."
