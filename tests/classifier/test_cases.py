import numpy as np
import pandas as pd
import pytest

import demur
from demur.abstention.decisions import Reason
from demur.classifier.proposals import Clues, propose_cases
from demur.corpus.cases import number_cases
from tests.tickets import TINY, tickets


def threads(count, seed):
    """Two tickets on each matter."""
    table = tickets(count, seed).sort_values(["topic", "id"], ignore_index=True)
    return table.assign(case=table.topic + (table.index // 2).astype(str))


@pytest.fixture(scope="module")
def by_case():
    own = threads(2400, 0)
    return demur.Classifier(**TINY, device="cpu").fit(own.text, own.topic, cases=own.case)


def test_cases_are_coded_more_often_than_reports_and_keep_the_promise(by_case):
    fresh = threads(1200, 1)
    figures = demur.evaluate(by_case, fresh.text, fresh.topic, cases=fresh.case)
    reports, cases = figures["tasks"]["topic"], figures["cases"]["tasks"]["topic"]
    assert cases["labelled"] == fresh.case.nunique()
    assert cases["coverage"] > reports["coverage"] + 0.05
    assert cases["accuracy"] >= 0.97


def test_a_case_names_the_report_that_decided_and_is_held_if_its_codes_disagree(by_case):
    fresh = threads(200, 1)
    vague, clear = (
        fresh[(fresh.topic == "refund") & (fresh.vague == x)].text.iloc[0] for x in (1, 0)
    )
    crash = fresh[(fresh.topic == "crash") & ~fresh.vague].text.iloc[0]
    cases = by_case.predict_cases([vague, clear, clear, crash], list("abcd"), cases=list("xxyy"))
    assert cases.id.tolist() == ["x", "y"]
    assert cases.reports.tolist() == [["a", "b"], ["c", "d"]]
    assert (cases.topic[0], cases.topic_decided_by[0]) == ("refund", "b")
    assert cases.topic_reason[1] == "contradiction"


def test_without_a_certificate_for_cases_only_single_reports_are_coded(classifier, fresh):
    text = fresh.text[classifier.predict(fresh.text).topic.notna()].iloc[0]
    cases = classifier.predict_cases([text] * 3, cases=["x", "x", "y"])
    assert cases.team_reason.fillna("").tolist() == ["accuracy not proved", ""]


def test_a_case_never_spans_patients():
    names = pd.Series(["1.0", "01", "1", "T1", "t1", "T1", "1"])
    patients = pd.Series([*"aabccd", None])
    assert pd.factorize(number_cases(names, patients))[0].tolist() == [0, 0, 1, 2, 2, 3, 4]
    assert number_cases(names, patients)[-1] == -1


LUNG, BREAST, UNSURE = 0, 1, Reason.LOW_CONFIDENCE


@pytest.mark.parametrize(
    ("reports", "cases", "doubtful"),
    [
        ([(0, LUNG, 0, 1), (40, LUNG, 0, -1), (50, LUNG, UNSURE, 1)], [0, 0, 0], "---"),
        ([(0, LUNG, 0, -1), (9, BREAST, 0, -1)], [0, 1], "--"),
        ([(0, BREAST, 0, 1), (0, BREAST, 0, 2)], [0, 1], "--"),
        ([(0, BREAST, 0, 1), (0, BREAST, 0, 2), (5, BREAST, 0, -1)], [0, 1, 0], "???"),
        ([(0, LUNG, 0, -1), (900, LUNG, 0, -1)], [0, 1], "-?"),
        ([(0, LUNG, UNSURE, -1), (9, BREAST, 0, -1)], [0, 1], "?-"),
        ([(0, LUNG, Reason.METASTASIS, -1), (9, BREAST, 0, -1)], [0, 1], "?-"),
        ([(0, LUNG, 0, -1), (9, LUNG, Reason.METASTASIS, -1)], [0, 1], "-?"),
        ([(0, LUNG, 0, -1), (9, LUNG, Reason.NO_CANCER, -1)], [0, 1], "--"),
        ([(np.nan, LUNG, 0, -1), (9, LUNG, 0, -1)], [0, 0], "??"),
    ],
)
def test_proposals_of_one_patient(reports, cases, doubtful):
    found, doubts = propose_cases([Clues(i, 0, *each) for i, each in enumerate(reports)], 365)
    assert (found.tolist(), "".join("-?"[int(each)] for each in doubts)) == (cases, doubtful)
