import time

import pandas as pd
import pytest

from demur.desk import coding, erasure
from demur.desk.errors import ConflictError
from demur.desk.filing import Filed
from demur.desk.store import schema
from tests.desk.office import ANN, hl7
from tests.tickets import NAME, NUMBER

FEED = hl7(("22637-3", f"billing {NAME}"), accession="ACC-771", patient=NUMBER) + hl7(
    ("22637-3", "shipping Ravensworth"), accession="ACC-772", patient="other"
)


def test_an_erased_patient_is_in_no_row_and_no_file_and_does_not_come_back(office):
    office.set(audit_share=1)
    office.add(FEED)
    office.finish()
    office.add(hl7(("35265-8", "more"), accession="ACC-771", patient=NUMBER, sent="20240202"))
    office.do(coding.add_note, 1, ANN, f"Ask about {NAME}")
    secrets, checks = (NAME, NUMBER, "ACC-771"), len(office.rows(schema.checks))
    assert all(map(office.holds, secrets))
    [row] = office.do(erasure.reports_to_erase, NUMBER.lower())
    with office.desk.exclusive(), pytest.raises(ConflictError, match="being added"):
        erasure.erase(office.desk, row.number, "meg")
    assert erasure.erase(office.desk, row.number, "meg")
    assert office.add(FEED).reports == {Filed.ERASED: 1, Filed.UNCHANGED: 1}
    assert not any(map(office.holds, secrets)) and office.holds("Ravensworth")
    assert len(office.rows(schema.checks)) == checks


def test_erasure_ignores_the_case_of_any_letter(office):
    patients, texts = ["Ölçer", "ölçer", "Olcer"], ["Wombat one", "Wombat two", "Ravensworth"]
    office.add(pd.DataFrame({"id": list("abc"), "patient_id": patients, "text": texts}))
    rows = office.do(erasure.reports_to_erase, "ÖLÇER")
    assert len(rows) == 2 and erasure.erase(office.desk, rows[0].number, "meg")
    assert not office.holds("Wombat") and office.holds("Ravensworth")


def test_old_texts_are_dropped_once_finished_and_their_codes_stay(office, monkeypatch):
    office.set(audit_share=1, keep_texts=30)
    office.add(FEED)
    office.save(1, team="billing")
    office.do(coding.add_note, 1, ANN, f"Ask about {NAME}")
    assert erasure.drop_old_texts(office.desk) == 0
    later = time.time() + 31 * erasure.DAY
    monkeypatch.setattr(time, "time", lambda: later)
    assert erasure.drop_old_texts(office.desk) == 1
    assert office.add(FEED).reports == {Filed.UNCHANGED: 2}
    assert not office.holds(NAME) and office.holds("Ravensworth")
    assert office.export().team[0] == "billing" and office.export(training=True).empty


def test_an_erased_report_does_not_come_back_without_its_patient(office):
    office.add(pd.DataFrame({"id": ["a"], "patient_id": ["p"], "text": ["Wombat"]}))
    erasure.erase(office.desk, 1, "meg")
    assert office.add(pd.DataFrame({"id": ["a"], "text": ["Wombat"]})).reports == {Filed.ERASED: 1}
