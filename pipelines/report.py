"""Write the report, and its twin without text for MLflow."""

from pathlib import Path

from demur.corpus.lookups import read_names
from demur.corpus.reader import Reader
from demur.pages.report import Texts, rows_shown, write_report
from demur.pipeline import stage
from demur.pipeline.params import Params
from demur.workflows.analysis import texts_of


def main(params: Params) -> list[str]:
    evaluation = stage.read_json(stage.EVALUATION)
    names = read_names(map(Path, params.report.names))
    diagnosis = stage.read_json(stage.DIAGNOSIS / "findings.json")
    topology = stage.read_json(stage.TOPOLOGY / "findings.json")
    sources = zip((stage.TEST, stage.TRAIN), rows_shown(diagnosis, topology), strict=True)
    texts = Texts(*(texts_of(Reader(file, stage.layout()), rows) for file, rows in sources))
    write_report(stage.REPORT, evaluation, diagnosis, topology, texts, names)
    write_report(stage.BARE_REPORT, evaluation, diagnosis, topology, None, names)
    return [f"Wrote {stage.REPORT}. It holds texts from your data."]


if __name__ == "__main__":
    stage.run(main)
