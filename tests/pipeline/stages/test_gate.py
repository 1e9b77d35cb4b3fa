from dataclasses import replace

import pytest

import demur
from demur.audit.results import Evaluation
from demur.base.records import from_plain
from demur.pipeline.stages.gate import gate_failures


@pytest.fixture
def evaluation(classifier, fresh):
    real = from_plain(Evaluation, demur.evaluate(classifier, fresh.text, fresh.team))
    good = replace(real.tasks["team"], verdict="met", labelled=10, coded=5, coverage=0.5)
    poor = replace(good, coded=1, coverage=0.1)
    return replace(real, tasks={"a": good, "b": poor}, overall=good)


def test_the_gate_fails_on_low_coverage(evaluation):
    assert (
        gate_failures(evaluation, 0.3) == gate_failures(evaluation, {"a": 0.5, "auto": 0.5}) == []
    )
    assert gate_failures(evaluation, 0.31) == [
        "the mean coverage is 30.0%, under the floor of 31.0%"
    ]
    assert gate_failures(evaluation, {"b": 0.2}) == [
        "b's coverage is 10.0%, under the floor of 20.0%"
    ]


def test_the_gate_fails_on_a_broken_promise(evaluation):
    broken = replace(evaluation.overall, verdict="not met", accuracy=0.9)
    assert gate_failures(replace(evaluation, overall=broken), 0) == [
        "auto is 90.0% accurate, which disproves the promise of 97.0%"
    ]
