from pathlib import Path

from demur.pipeline import work
from demur.pipeline.params import Params
from demur.pipeline.stages import diagnose, evaluate, ingest, report, topology, track, train, tune
from tests.tickets import NAME, TINY, tickets


def test_what_goes_to_mlflow_has_no_name_from_a_text_or_a_label(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    reports = tickets(700, seed=0)
    reports.loc[reports.topic == "refund", "text"] += f" thanks to {NAME}"
    reports.loc[::40, "topic"] = [f"ask {NAME} {number}" for number in range(18)]
    reports.to_csv("in.csv", index=False, encoding="cp500")
    source = {"data": "in.csv", "tasks": ["topic"], "encoding": "cp500"}
    params = Params.of({"ingest": source, "train": TINY})
    for stage in (ingest, train, tune, evaluate, diagnose, topology, report):
        stage.main(params)

    def holding(word):
        paths = (*track.ARTIFACTS, work.TOPOLOGY / "keywords.csv")
        return {p for p in filter(Path.exists, paths) if word.encode() in p.read_bytes().lower()}

    assert holding(NAME.lower()) == {work.TOPOLOGY / "keywords.csv"}
    assert {work.KEYWORDS_WITHOUT_NAMES, work.REPORT_WITHOUT_TEXT} < holding("reimburse")
