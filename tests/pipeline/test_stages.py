import json
from dataclasses import asdict, replace
from pathlib import Path

import pandas as pd
import pytest

from demur import InputError
from demur.abstention.tuning import PROMISE
from demur.base.writing import write_json, write_table
from demur.diagnosis.ale import Cohorts
from demur.models.mtcnn.settings import TrainingSettings
from demur.pipeline import registry, stage
from demur.pipeline.gate import objections
from demur.pipeline.ingest import ingest
from demur.pipeline.params import load_params
from demur.pipeline.validation import validate
from demur.workflows.reports import labelled_reports

ROOT = Path(__file__).parents[2]


@pytest.fixture
def params():
    return load_params(ROOT / "params.yaml")


def test_the_file_has_the_librarys_defaults(params):
    assert params.train == asdict(TrainingSettings())
    assert params.diagnose.cohorts == asdict(Cohorts())
    assert params.tune.accuracy == PROMISE


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("  top: 20", "  top: 20\n  bottom: 1", "explain.bottom is not a parameter"),
        ("  folds: 5", "  fold: 5", "train.fold is not a parameter"),
        ("  folds: 5", "  folds: five", "train.folds must be a whole number"),
        ("  accuracy: 0.97", "  accuracy: 97", "tune.accuracy is wrong"),
        ("    sites: 2", "    sites: 0", "diagnose.cohorts.sites must"),
        ("gate:", "gate", "not valid YAML"),
    ],
)
def test_a_wrong_parameter_is_named(tmp_path, old, new, cause):
    (tmp_path / "params.yaml").write_text((ROOT / "params.yaml").read_text().replace(old, new))
    with pytest.raises(InputError, match=cause):
        load_params(tmp_path / "params.yaml")


def validated(params, folder):
    files = folder / "train.parquet", folder / "test.parquet"
    ingest(params.ingest, *files, folder / "summary.json")
    tasks = list(json.loads((folder / "summary.json").read_text())["tasks"])
    return validate(files, tasks, params.checks, ROOT / "expectations", folder / "validation.json")


@pytest.mark.parametrize(
    ("column", "value", "cause"),
    [
        ("id", None, "Every report has an id.* at rows 4\\."),
        ("text", "FINAL DIAGNOSIS" + "x" * 600_000, "too long.* at rows 4\\."),
        ("text", "no heading", "section 'final diagnosis'.* at rows 4\\."),
        ("site", "lung", "task 'site'.*well formed.* at rows 4\\."),
    ],
    ids=["id", "length", "section", "code"],
)
def test_a_failed_expectation_is_named_with_its_rows(params, tmp_path, column, value, cause):
    reports = pd.DataFrame({"id": list("abcdefghijkl"), "site": ["C34", "c50"] * 6})
    reports["text"] = "Final\nDiagnosis: " + reports.id
    params.ingest.data, params.checks.sections = str(tmp_path / "in.csv"), ["final diagnosis"]
    reports.to_csv(params.ingest.data, index=False)
    assert "are met" in validated(params, tmp_path)[0]
    reports.loc[3, column] = value
    reports.to_csv(params.ingest.data, index=False)
    with pytest.raises(InputError, match=cause):
        validated(params, tmp_path)


def test_a_single_class_fails_validation(params, tmp_path):
    params.ingest.data = str(tmp_path / "in.csv")
    pd.DataFrame({"text": list("abcdefghijkl"), "site": "C34"}).to_csv(params.ingest.data)
    with pytest.raises(InputError, match="at least two classes"):
        validated(params, tmp_path)


@pytest.mark.parametrize("corpus", ["tcga", "newsgroups"])
def test_the_public_corpora_pass_validation(params, public_data, tmp_path, monkeypatch, corpus):
    monkeypatch.setenv("DEMUR_DATA", str(public_data))
    params.ingest.data = corpus
    assert "are met" in validated(params, tmp_path)[0]


def test_the_gate_fails_on_a_broken_promise_or_low_coverage():
    good = {"verdict": "met", "accuracy": 0.99, "coverage": 0.5, "promise": 0.97}
    evaluation = {"tasks": {"a": good, "b": good | {"coverage": 0.1}}, "overall": good}
    assert objections(evaluation, 0.3) == objections(evaluation, {"a": 0.5, "auto": 0.5}) == []
    assert len(objections(evaluation, 0.31)) == len(objections(evaluation, {"b": 0.2})) == 1
    evaluation["overall"] = good | {"verdict": "not met", "accuracy": 0.9}
    assert objections(evaluation, 0) == [
        "auto is 90.0% accurate, which disproves the promise of 97.0%"
    ]


def test_the_demo_never_displaces_a_real_champion_and_a_failure_loses_the_alias(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("DVC_ROOT", str(tmp_path))
    client, runs = registry.connect(), []
    client.create_registered_model("demur")
    for synthetic in ("False", "True"):
        with registry.mlflow.start_run(tags={"synthetic": synthetic}) as run:
            made = client.create_model_version("demur", run.info.artifact_uri, run.info.run_id)
        runs.append({"run_id": run.info.run_id, "version": str(made.version)})
    assert [registry.record_gate(run, passed=True) for run in runs] == [True, False]
    registry.record_gate(runs[0], passed=False)
    assert not client.get_registered_model("demur").aliases


def test_the_source_files_column_names_are_not_applied_to_the_ingested_files(
    classifier, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    write_json({"tasks": {"team": 3}}, stage.SUMMARY)
    write_table(
        [pd.DataFrame({"id": ["1"], "patient_id": "p", "text": "a", "team": "b"})], stage.TEST
    )
    model = replace(classifier.model, layout={"id": "accession", "group": "id"})
    assert labelled_reports(model, stage.TEST, stage.layout()).read().group.tolist() == ["p"]
