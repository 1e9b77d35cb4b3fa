import pandas as pd
import pytest

from demur.base.errors import InputError
from demur.corpus.column_names import ColumnNames
from demur.corpus.reader import Reader
from demur.corpus.synthetic.feed import write_feed
from demur.desk.adding import add_reports
from demur.desk.filing import Filed
from demur.desk.reports import load_text
from demur.desk.store import schema
from tests.desk.office import hl7

DIAGNOSIS, GROSS, ADDENDUM = "22637-3", "22634-0", "35265-8"
FIRST = hl7((GROSS, "two cores"), (DIAGNOSIS, "billing monthly for Quixote"))


def text_of(office, number):
    return office.do(load_text, office.report(number))


def test_the_export_of_new_reports_is_what_predict_writes(office, model, data, run, read, tmp_path):
    office.set(audit_share=0.2)
    add_reports(office.desk, [data])
    run("predict", model, data, "--out", tmp_path / "codes.csv")
    predicted, exported = read(tmp_path / "codes.csv"), office.export()
    pd.testing.assert_frame_equal(exported.iloc[:, : predicted.shape[1]], predicted)
    assert set(exported.state) == {"auto", "open"}
    assert 80 < sum(row.sampled for row in office.rows(schema.reports)) < 160


def test_adding_again_changes_nothing(office, fresh):
    office.add(fresh[:60])
    office.add(FIRST)
    office.finish()
    before = office.dump()
    assert office.add(fresh[:60]).reports == {Filed.UNCHANGED: 60}
    assert office.add(FIRST).reports == {Filed.UNCHANGED: 1}
    assert office.dump() == before


def test_a_bad_row_late_in_a_file_adds_nothing(office):
    rows = "".join(f"{number},some words\n" for number in range(5000))
    with pytest.raises(InputError, match="line 5002"):
        office.add(f"id,text\n{rows}x,y,z\n")
    assert office.rows(schema.reports) == []


def test_files_without_ids_do_not_correct_each_other(office):
    first, second = (pd.DataFrame({"text": own}) for own in (["refund", "refund"], ["crash"]))
    assert [office.add(x).reports[Filed.NEW] for x in (first, second, first)] == [2, 1, 0]
    assert office.export().id.nunique() == 3


def test_reports_that_share_an_id_stay_apart(office):
    columns = ["id", "patient_id", "laboratory", "text"]
    rows = [("7", "a", "x", "one"), ("7", "a", "x", "one"), ("7", "a", "x", "two")]
    office.add(pd.DataFrame(rows, columns=columns))
    office.add(pd.DataFrame([("7", "a", "y", "three")], columns=columns))
    office.add(pd.DataFrame([("7", "b", "y", "four")], columns=columns))
    assert list(office.export().id) == ["7", "7#2", "7@Y", "7@2"]
    assert [row.version for row in office.rows(schema.texts)] == [1] * 4


def test_an_id_loses_the_control_characters_that_xml_cannot_hold(office):
    office.add(pd.DataFrame({"id": ["7\x01"], "patient_id": ["a\x1bb"], "text": ["refund"]}))
    assert office.export().loc[0, ["id", "patient_id"]].tolist() == ["7", "ab"]


def test_a_changed_row_reopens_its_report_and_the_old_file_does_not_undo_it(office, fresh):
    ticket = fresh[fresh.vague][:1].assign(patient_id="p")
    office.add(ticket)
    office.finish()
    changed = pd.DataFrame({"id": ticket.id, "text": "shipping late delayed"})
    assert office.add(changed).reports == {Filed.CORRECTED: 1}
    assert office.add(ticket).reports == {Filed.UNCHANGED: 1}
    assert office.export().loc[0, ["state", "topic_guess", "patient_id"]].tolist() == [
        "open",
        "late",
        "p",
    ]
    assert office.next() == 1
    assert (len(office.rows(schema.codings)), len(office.rows(schema.texts))) == (1, 2)


def test_later_files_amend_correct_and_withdraw_a_message(office):
    office.add(FIRST)
    office.finish()
    office.add(hl7((ADDENDUM, "also a refund"), sent="20240102"))
    assert office.report(1).row.state == "open"
    assert all(words in text_of(office, 1) for words in ("two cores", "monthly", "also a refund"))
    office.add(hl7((DIAGNOSIS, "billing yearly"), status="C", sent="20240103"))
    assert all(words in text_of(office, 1) for words in ("two cores", "yearly", "also a refund"))
    assert "monthly" not in text_of(office, 1)
    assert office.add(hl7(status="X", sent="20240104")).reports == {Filed.WITHDRAWN: 1}
    assert office.add(FIRST).reports == {Filed.UNCHANGED: 1}
    assert office.next() is None
    assert office.export().loc[0, ["state", "team"]].tolist() == ["withdrawn", ""]
    texts = [row.text for row in office.rows(schema.texts)]
    assert len(texts) == 3 and "monthly" in texts[0] and "Quixote" not in texts[0]


def test_a_withdrawal_that_overtakes_its_report_still_holds(office):
    office.add(hl7(status="X", sent="20240104"))
    office.add(FIRST)
    assert list(office.export().state) == ["withdrawn"]


def test_two_hospitals_may_use_one_record_number(office):
    for accession, issuer in (("S1", "NORTH"), ("S2", "SOUTH"), ("S3", "NORTH")):
        office.add(hl7((DIAGNOSIS, "refund"), accession=accession, issuer=issuer))
    assert list(office.export().patient_id) == ["42", "42@SOUTH", "42"]


def test_a_feed_added_file_by_file_ends_as_if_read_at_once(office, tmp_path):
    (folder := tmp_path / "feed").mkdir()
    write_feed(folder, 250, seed=0)
    files = sorted(folder.glob("*.hl7"))
    results = [add_reports(office.desk, files[part::3]) for part in range(3)]  # so, out of order
    assert sum(each.reports[Filed.CORRECTED] for each in results) > 0
    whole = Reader(files, ColumnNames(tasks=())).read()
    standing = [row for row in office.rows(schema.reports) if row.state != "withdrawn"]
    found = {row.id: text_of(office, row.number) for row in standing}
    assert found == dict(zip(whole.id, whole.text, strict=True))


def test_a_row_that_shared_its_id_with_another_patients_is_not_doubled_when_sent_alone(office):
    both = pd.DataFrame({"id": "X", "patient_id": ["a", "b"], "text": ["billing", "shipping"]})
    assert office.add(both).reports == {Filed.NEW: 2}
    assert office.add(both[1:]).reports == {Filed.UNCHANGED: 1}
