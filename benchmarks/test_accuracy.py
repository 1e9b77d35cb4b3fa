"""Accuracy and coverage on one fold of the TCGA benchmark, with default settings."""

import pandas as pd
import pytest

import demur
from benchmarks.five_folds import TASKS
from demur.pipeline.gate import objections

# Three standard errors of one fold's 785 reports under the five folds' pooled figures.
COVERAGE = {"site": 0.88, "subsite": 0.63, "histology": 0.5, "laterality": 0.81}
NEVER_ABSTAINING = {"site": 0.95, "subsite": 0.83, "histology": 0.84, "laterality": 0.905}


@pytest.fixture(scope="module")
def fold(public_data):
    reports = pd.read_parquet(public_data / "tcga" / "benchmark.parquet")
    train, test = reports[reports.fold != 0], reports[reports.fold == 0]
    return demur.Classifier().fit(train.text, train[TASKS], train.patient_id), test


def test_the_promise_stands_and_enough_is_coded(fold):
    classifier, test = fold
    figures = demur.evaluate(classifier, test.text, test[TASKS], test.patient_id)
    assert objections(figures, COVERAGE) == []
    for task, floor in NEVER_ABSTAINING.items():
        assert figures["tasks"][task]["baseline_accuracy"] >= floor


def test_no_grade_is_given_where_none_was_ever_seen(fold):
    classifier, test = fold
    codes = classifier.predict(test.text[test.site.isin(["C34", "C50"])])
    assert (codes.grade_reason == "not applicable").mean() > 0.98


def test_newsgroup_posts_get_no_site(fold, public_data):
    posts = pd.read_parquet(public_data / "newsgroups.parquet").text
    assert fold[0].predict(posts).site.notna().mean() <= 0.01
