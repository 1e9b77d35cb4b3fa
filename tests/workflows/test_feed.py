"""The manual's recipe for a feed, on the synthetic one."""

import json
from dataclasses import replace

import pandas as pd
import pytest

import demur
from demur.corpus.column_names import ColumnNames
from demur.corpus.reader import Reader
from demur.workflows.demo import demo
from demur.workflows.train import train
from tests.tickets import TINY

TASKS = ("reportable", "site", "histology")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("feed")
    demo(2400, home / "feed", 0, feed=True)
    demo(600, home / "new", 1, feed=True)
    columns = ColumnNames(tasks=TASKS, labels=home / "feed/cases.csv", case="tumour_id")
    classifier = demur.Classifier(
        0.9, **TINY | {"folds": 2, "dim": 32, "filters": 32}, device="cpu"
    )
    train(classifier, sorted(home.glob("feed/*.hl7")), columns, home / "model")
    return home


@pytest.fixture
def predict(run, read, home, tmp_path):
    def coded(*options):
        files, out = sorted(home.glob("new/*.hl7")), tmp_path / "codes.csv"
        run("predict", home / "model", *files, "--out", out, "--no-drift-check", *options)
        return read(out).merge(read(home / "new/cases.csv"), on="id", suffixes=("", "_label"))

    return coded


def test_dismissed_reports_get_no_codes_and_leave_the_worklist(predict, read, tmp_path):
    codes = predict("--worklist", tmp_path / "todo.csv")
    dismissed = codes[codes.reportable == "no"]
    assert set(dismissed.reportable_label) == {"no"}
    assert len(dismissed) > 0.5 * (codes.reportable_label == "no").sum()
    assert (set(dismissed.site), set(dismissed.site_reason)) == ({""}, {"not reportable"})
    assert set(read(tmp_path / "todo.csv").id) == set(codes.id[codes.auto == "false"])
    assert not set(read(tmp_path / "todo.csv").id) & set(dismissed.id)


def test_a_metastasis_holds_the_site_alone_and_none_switches_the_holds_off(predict):
    held = predict().query("site_reason == 'metastasis'")
    assert "metastasis" in set(held.kind)
    assert "metastasis" not in set(held.histology_reason)
    assert "metastasis" not in set(predict("--holds", "none").site_reason)


def test_a_pair_that_the_table_lacks_is_never_coded(predict, tmp_path):
    (tmp_path / "pairs.csv").write_text("site,histology\nC00-C49,8000-9999\nC51-C80,8000-9999\n")
    before, after = predict(), predict("--valid-pairs", tmp_path / "pairs.csv")
    both = (before.site == "C50") & (before.histology != "")
    assert both.any()
    assert "invalid pair" in set(after.site_reason[both])
    assert not ((after.site == "C50") & (after.histology != "")).any()
    assert after.site[before.site == "C34"].eq("C34").all()


def test_every_report_that_is_kept_is_in_one_case(predict, read, home, tmp_path):
    for naming in ([], ["--labels", home / "new/cases.csv"]):
        codes = predict("--cases", tmp_path / "cases.csv", *naming)
        members = read(tmp_path / "cases.csv").set_index("id").reports.str.split("; ").explode()
        assert sorted(members) == sorted(codes.id[codes.reportable != "no"])
    tumours = codes.set_index("id").tumour_id[members].to_numpy()
    assert ((tumours == members.index) | (tumours == "")).all()


def test_codes_and_cases_are_read_back_from_xml_and_excel(run, predict, home, tmp_path):
    codes, files = predict().set_index("id"), sorted(home.glob("new/*.hl7"))
    outputs = "--out", tmp_path / "codes.xml", "--cases", tmp_path / "cases.xlsx"
    run("predict", home / "model", *files, *outputs, "--no-drift-check")
    back = Reader(tmp_path / "codes.xml").read().set_index("id")
    kept = codes[codes.reportable != "no"]
    assert back.site.fillna("").to_dict() == kept.site.to_dict()
    assert "site_decided_by" in pd.read_excel(tmp_path / "cases.xlsx", engine="calamine")


def test_the_audit_judges_the_screen_and_the_cases(run, home, tmp_path):
    data = *home.glob("new/*.hl7"), "--labels", home / "new/cases.csv"
    said = run("evaluate", home / "model", *data, "--out", tmp_path / "audit.json")
    audit, labels = json.loads((tmp_path / "audit.json").read_text()), pd.read_csv(data[-1])
    assert audit["screening"]["reportable"] == (labels.reportable == "yes").sum()
    assert audit["screening"]["kept"] >= 0.99
    assert audit["cases"]["tasks"]["site"]["labelled"] == labels.tumour_id.nunique()
    assert "not independent" not in said
    run("report", home / "model", *data, "--out", tmp_path / "report.html")
    assert "The screen keeps" in (tmp_path / "report.html").read_text()


def test_an_explanation_shows_the_words_of_a_hold_even_if_the_model_does_not_read_them(
    run, home, tmp_path
):
    text = "Brain, biopsy: <b>Metastatic</b> carcinoma. " + "The slides were reviewed. " * 9
    pd.DataFrame({"text": [text]}).to_csv(tmp_path / "in.csv", index=False)
    for out in ("words.parquet", "words.html"):
        run(
            "explain",
            home / "model",
            tmp_path / "in.csv",
            "--task",
            "site",
            "--out",
            tmp_path / out,
        )
    assert list(pd.read_parquet(tmp_path / "words.parquet").hold_words[0]) == [
        "metastatic",
        "carcinoma",
    ]
    assert "Held: metastasis" in (tmp_path / "words.html").read_text()
    classifier = demur.load(home / "model")
    short = replace(classifier.model, settings=replace(classifier.model.settings, max_tokens=5))
    assert demur.Classifier.from_model(short).predict([text]).site_reason[0] == "metastasis"


def test_a_patients_name_is_not_in_the_vocabulary(home):
    words = demur.load(home / "model").model.predictor.network.vocabulary.words
    assert "name" in words
    assert "testpatient" not in words
