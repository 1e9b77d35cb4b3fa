"""Accuracy and coverage on one fold of the TCGA benchmark, with default settings."""

import pytest

import demur
from benchmarks.data import TASKS, benchmark_reports
from demur.audit.results import Evaluation
from demur.base.records import from_plain
from demur.corpus.public import raw_newsgroups
from demur.pipeline.stages.gate import gate_failures

# Three standard errors of one fold's 785 reports under the five folds' pooled figures.
COVERAGE = {"site": 0.88, "subsite": 0.63, "histology": 0.5, "laterality": 0.81}
NEVER_ABSTAINING = {"site": 0.95, "subsite": 0.83, "histology": 0.84, "laterality": 0.905}


@pytest.fixture(scope="module")
def fold():
    reports = benchmark_reports()
    train, test = reports[reports.fold != 0], reports[reports.fold == 0]
    return demur.Classifier().fit(train.text, train[TASKS], train.patient_id), test


def test_the_promise_stands_and_enough_is_coded(fold):
    classifier, test = fold
    figures = demur.evaluate(classifier, test.text, test[TASKS], test.patient_id)
    assert gate_failures(from_plain(Evaluation, figures), COVERAGE) == []
    for task, floor in NEVER_ABSTAINING.items():
        assert figures["tasks"][task]["baseline_accuracy"] >= floor


def test_no_grade_is_given_where_none_was_ever_seen(fold):
    classifier, test = fold
    codes = classifier.predict(test.text[test.site.isin(["C34", "C50"])])
    assert codes.grade.notna().mean() < 0.02
    assert (codes.grade_reason == "not applicable")[codes.site.notna()].mean() > 0.98


def test_newsgroup_posts_get_no_site(fold):
    posts = raw_newsgroups().text
    assert fold[0].predict(posts).site.notna().mean() <= 0.01
