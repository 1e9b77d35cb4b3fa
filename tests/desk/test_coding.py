import time
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from demur.base.errors import InputError
from demur.desk import accounts, coding, queue
from demur.desk.errors import ConflictError
from demur.desk.search import ReportFilter, find_reports
from demur.desk.store import schema
from tests.desk.office import ANN, BOB, MEG


@pytest.fixture
def vague(office, unclear):
    office.add(unclear)


def test_coders_at_work_together_never_share_a_report(office, vague):
    users = [office.do(accounts.add_user, f"u{number}", "coder", None) for number in range(8)]
    waiting = [row.number for row in office.rows(schema.reports) if row.queue]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(office.finish, users))
    assert [row.report for row in office.rows(schema.codings)] == waiting
    assert len({row.user for row in office.rows(schema.codings)}) > 1


def test_a_coder_who_walks_away_gives_the_report_back(office, vague, monkeypatch):
    first = office.next(ANN)
    assert office.next(ANN) == first != office.next(BOB)
    with pytest.raises(ConflictError, match="ann is working"):
        office.save(first, BOB)
    later = time.time() + queue.LEASE_SECONDS + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert office.next(MEG) == first
    with pytest.raises(ConflictError, match="meg is working"):
        office.save(first, ANN)


def test_a_stale_form_overwrites_nothing_and_a_repeated_one_is_harmless(office, vague):
    office.save(number := office.next(), revision=1, topic="late")
    office.save(number, revision=1, topic="late")
    with pytest.raises(ConflictError, match="has changed"):
        office.save(number, revision=1, topic="crash")
    assert len(office.rows(schema.codings)) == 1
    assert office.report(number).coding.codes["topic"].code == "late"


def test_each_code_names_its_source(office, vague, classifier):
    office.save(number := office.next(), topic="LATE")
    row = office.export().iloc[number - 1]
    assert (row.topic, row.topic_by, row.topic_suggestion_seen) == ("late", "ann", "true")
    assert (row.team_by, row.state, row.auto) == ("(model)", "coded", "false")
    assert row.topic_model == row.team_model == classifier.model.id
    assert pd.Timestamp.now("UTC") - pd.Timestamp(row.topic_at) < pd.Timedelta("1min")


def test_undo_goes_back_through_an_overruling_and_keeps_the_history(office, vague):
    first = office.next()
    office.save(first, topic="late")
    office.save(first, team="billing")
    office.save(second := office.next(), reportable=False)
    assert office.export().loc[second - 1, ["team", "state"]].tolist() == ["", "not reportable"]
    assert office.do(coding.undo, ANN) == second == office.next()
    assert office.export().team[first - 1] == "billing"
    assert office.do(coding.undo, ANN) == first
    assert office.export().loc[first - 1, ["team_by", "topic"]].tolist() == ["(model)", "late"]
    assert len(office.rows(schema.codings)) == 5


def test_undo_does_not_take_back_anothers_change(office, vague):
    office.save(number := office.next())
    office.save(number, MEG, topic="crash")
    with pytest.raises(ConflictError, match="changed since"):
        office.do(coding.undo, ANN)


def test_undo_does_not_take_a_question_from_the_managers(office, vague):
    office.save(number := office.next())
    office.do(coding.ask_manager, number, BOB, "Is this right?")
    with pytest.raises(ConflictError, match="gone to the managers"):
        office.do(coding.undo, ANN)
    office.do(coding.answer, number, MEG, "No.")
    assert office.do(coding.undo, ANN) == number


def test_an_open_field_needs_a_known_code_or_one_declared_new(office, vague):
    number = office.next()
    for codes, message in (({}, "Choose a code for topic"), ({"topic": "lat"}, "not a code")):
        with pytest.raises(InputError, match=message):
            office.do(coding.save, number, ANN, coding.Submission(1, True, codes))
    office.do(coding.save, number, ANN, coding.Submission(1, True, {"topic": "Lost"}, ["topic"]))
    office.save(other := office.next(), topic="lost")
    assert office.report(other).coding.codes["topic"].code == "Lost"


def test_skipped_and_asked_reports_go_to_others(office, vague):
    skipped = office.next()
    office.do(queue.skip, office.report(skipped), "ann")
    office.do(coding.ask_manager, asked := office.next(), ANN, "Which?")
    assert office.next(BOB) == skipped != asked
    assert office.next() not in (skipped, asked)
    office.do(coding.answer, asked, MEG, "That one.")
    assert office.next(MEG) == asked


def test_search_and_filters(office, unclear, clear):
    texts = ["shipping 100% Überfällig", "billing refund repay monthly", "technical 100_ bara"]
    details = {"patient_id": list("ppq"), "laboratory": list("xyy")}
    dates = ["20240105", "2024-02-10", "soon"]
    office.add(pd.DataFrame({"id": list("abc"), "text": texts, "date": dates} | details))

    def found(**wanted):
        with office.desk.reading() as db:
            rows = find_reports(db, *ReportFilter.of(wanted).conditions(db), before=None)
        return "".join(sorted(row.id for row in rows))

    assert (found(name="b"), found(name="P"), found(laboratory="y")) == ("b", "ab", "bc")
    assert (found(words="100%"), found(words="überfällig"), found(words="REPAY bill")) == tuple(
        "aab"
    )
    assert (found(words="' OR 1=1 --"), found(first_day="2024-02-01", last_day="2024-12-31")) == (
        "",
        "b",
    )
    office.add(pd.concat([unclear[:1].assign(id="d"), clear[:1].assign(id="e")]))
    reason = office.report(4).prediction.reason("topic")
    assert set(found(field="topic", reason=reason)) & set("de") == {"d"}
    assert "d" not in found(field="team") + found(reason="empty text")
    assert office.next(only=ReportFilter(name="d")) == 4
    with pytest.raises(InputError, match="2024-01-31"):
        found(first_day="yesterday")


def test_a_manager_cannot_code_blind_again_after_seeing_the_models_codes(office, clear):
    office.set(audit_share=1)
    office.add(clear[:1])
    office.finish(MEG)
    with pytest.raises(ConflictError, match="model's codes"):
        office.do(coding.undo, MEG)
