import pytest

import demur
from demur.desk import coding, suspensions
from demur.desk.code_lists import CANNOT_TELL
from demur.desk.errors import ConflictError
from demur.desk.overview import disagreements, overview
from demur.desk.store import schema
from demur.text.tokeniser import as_texts
from tests.desk.office import ANN, MEG, Office
from tests.tickets import TINY, tickets


def state_of(office, promise):
    return next(each for each in office.do(overview).promises if each.name == promise)


def test_a_disproved_promise_stops_its_task_until_a_manager_resumes(office, clear):
    office.add(clear[:5])  # before the trouble
    office.set(audit_share=1)
    office.add(clear[5:45])
    office.finish()
    assert (state_of(office, "topic").history[-1].checked, office.do(overview).suspensions) == (
        40,
        [],
    )
    office.set(audit_share=0)
    office.add(clear[45:55])
    office.set(audit_share=1)
    office.add(clear[55:65])
    office.finish(topic="crash")
    stopped = {each.promise: each for each in office.do(overview).suspensions}
    assert set(stopped) == {"topic", "auto"} and state_of(office, "topic").verdict == "not met"
    assert list(office.export().query("in_doubt != ''").id) == list(clear.id[45:55])

    office.set(audit_share=0)
    office.add(clear[65:70])
    later = office.export()[65:70]
    assert (set(later.state), set(later.topic_reason), set(later.team)) == (
        {"open"},
        {"suspended"},
        {"shipping"},
    )
    assert suspensions.recall(office.desk, stopped["topic"].number, "meg") == 10
    assert (
        list(office.export().state[:5]) + list(office.export().state[45:55])
        == ["auto"] * 5 + ["open"] * 10
    )

    for each in stopped.values():
        office.do(suspensions.lift, each.number, "meg", "The coder had misread a rule.")
    assert office.add(clear[70:75]).states == {"auto": 5}
    assert state_of(office, "topic").history == []


def test_a_suspension_reaches_a_report_that_is_already_open(office, unclear):
    office.add(unclear[:2])
    first, model_id = office.next(), office.report(1).row.model_id
    office.do(suspensions.suspend, model_id, suspensions.SuspensionCause.AUDIT, "team", "", 0)
    with pytest.raises(ConflictError, match="just been suspended"):
        office.save(first)
    office.finish()
    assert list(office.export().team_by) == ["ann", "ann"]


def test_a_manager_settles_a_disagreement_for_good(office, clear):
    office.set(audit_share=1)
    office.add(clear[:1])
    office.save(1, topic="crash")
    count, [(report, tasks)] = office.do(disagreements)
    assert (count, report.number, tasks, state_of(office, "topic").history[-1].accuracy) == (
        1,
        1,
        ["topic"],
        0,
    )
    office.save(1, MEG)
    assert (office.do(disagreements), state_of(office, "topic").history[-1].accuracy) == (
        (0, []),
        1,
    )
    assert office.export().loc[0, ["team_suggestion_seen", "topic_by"]].tolist() == ["false", "meg"]
    with pytest.raises(ConflictError, match="settled"):
        office.save(1, topic="crash")


def test_only_blind_answers_count_and_each_patient_once(office, clear):
    office.add(clear[:1])
    office.save(1, topic="crash")
    office.set(audit_share=1)
    office.add(clear[1:5].assign(patient_id=list("aabc")))
    office.save(2)
    office.save(3)
    office.save(4, topic=CANNOT_TELL)
    office.save(5)
    office.do(coding.undo, ANN)
    assert [state_of(office, task).history[-1].checked for task in ("team", "topic")] == [2, 1]
    office.save(5)
    assert state_of(office, "topic").history[-1].checked == 2


def test_the_audit_does_not_wait_for_the_backlog(office, fresh):
    office.add(fresh[fresh.vague][:12])
    office.set(audit_share=1)
    office.add(fresh[~fresh.vague][:3])
    office.finish()
    order = sorted(office.rows(schema.codings), key=lambda row: row.at)
    assert [row.blind for row in order][:8] == [False, False, False, True] * 2


def test_drift_that_no_small_file_shows_suspends_one_laboratorys_class(
    tmp_path, classifier, drifting
):
    classifier.save(tmp_path / "model")
    office = Office.create(tmp_path, tmp_path / "model")
    for night in range(0, len(drifting), 4):
        if office.add(drifting[night : night + 4]).suspensions:
            break
    found = office.do(overview).suspensions
    assert night > 0 and {(each.cause, each.laboratory) for each in found} == {("drift", "NEW")}
    task, code = found[0].promise, found[0].code
    doubted = office.export().loc[lambda rows: rows[task] == code]
    assert len(doubted) and all(task in each for each in doubted.in_doubt)
    office.add(doubted[:1][["id"]].merge(drifting).assign(id="again"))
    office.add(doubted[:1][["id"]].merge(drifting).assign(id="elsewhere", laboratory="old"))
    assert list(office.export()[f"{task}_reason"][-2:]) == ["drift", ""]


@pytest.fixture
def drifting(classifier):
    """Tickets that are coded one by one, but are all less familiar than usual."""
    many = tickets(3000, seed=5).query("team == 'shipping'")
    _, decisions = classifier.decide(as_texts(many.text))
    coded = many.assign(familiarity=decisions.familiarity[:, 0])[decisions.reasons[:, 0] == 0]
    return coded.nsmallest(60, "familiarity").assign(laboratory="new")


def test_dismissing_reportable_reports_stops_the_screen(tmp_path):
    reports = tickets(1500, seed=0)
    reports = reports.assign(
        reportable=(reports.team != "technical").map({True: "yes", False: "no"})
    )
    labels = reports[["team", "reportable"]].assign(
        team=reports.team.mask(reports.reportable == "no")
    )
    demur.Classifier(**TINY, sensitivity=0.97).fit(reports.text, labels).save(tmp_path / "model")
    office, technical = (
        Office.create(tmp_path, tmp_path / "model"),
        tickets(90, 1).query("team == 'technical'"),
    )
    office.set(audit_share=1)
    assert office.add(technical[:10]).states["dismissed"] >= 9
    office.save(1, reportable=False)
    office.finish(team="billing")
    assert list(office.export(training=True).reportable) == ["no"] + ["yes"] * 9
    assert "(screen)" in [each.promise for each in office.do(overview).suspensions]
    office.set(audit_share=0)
    assert office.add(technical[10:15]).states == {"open": 5}
    assert set(office.export().team_reason[10:]) == {"suspended"}
