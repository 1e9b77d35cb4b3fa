"""The two ways in which history is lost: a patient is erased, or old texts are dropped."""

import time

from sqlalchemy import Connection, Row, delete, exists, null, select

from demur.desk.folder import Desk
from demur.desk.reports import load_report
from demur.desk.search import of_patient
from demur.desk.store.schema import checks, erasures, messages, notes, reports, texts, tokens
from demur.desk.store.values import get_settings, log_event

DAY = 86_400
_CHUNK = 100  # reports a transaction


def reports_to_erase(db: Connection, name: str) -> list[Row]:
    """A patient's, or else the report with this id, for texts that have no patient."""
    if not (name := name.replace("\0", "").strip()):
        return []
    by_id = (reports.c.sent_id == name) & (reports.c.patient == "")
    return list(db.execute(select(reports).where(of_patient(name) | by_id).order_by("number")))


def erase(desk: Desk, number: int, user: str) -> bool:
    """Delete this report's patient: all their reports, texts, messages, codes and notes. False if
    SQLite's log may still hold some of that, until its next checkpoint.

    What stays is a digest of each id, so that adding an old file does not bring them back, and
    the audit's counts and the log of reads, which then name nobody.
    """
    with desk.exclusive(wait=False), desk.writing() as db:
        one = load_report(db, number).row
        rows = _patients_reports(db, one) if one.patient_key else [one]
        numbers = [row.number for row in rows]
        digests = {desk.digest(row.sent_id, row.patient_key) for row in rows}
        # A file may bring the same text again without its patient.
        wordings = select(reports.c.sent_id, texts.c.digest).join(texts)
        digests |= {
            desk.digest(*x) for x in db.execute(wordings.where(texts.c.report.in_(numbers)))
        }
        db.execute(delete(erasures).where(erasures.c.digest.in_(digests)))
        db.execute(erasures.insert(), [{"digest": digest} for digest in digests])
        db.execute(checks.update().where(checks.c.report.in_(numbers)), {"disputed": False})
        db.execute(delete(reports).where(reports.c.number.in_(numbers)))
        db.execute(tokens.update().values(search=null(), queue_filter=null()))  # they may name them
        log_event(db, user, f"Erased a patient's {len(rows):,} reports.")
    return desk.database.purge()


def drop_old_texts(desk: Desk) -> int:
    """With their messages and notes; the codes stay. A report that waits for a person keeps its
    text until it is finished. Returns the number of reports.
    """
    with desk.reading() as db:
        if (days := get_settings(db).keep_texts) is None:
            return 0
        is_due = (reports.c.received_at < time.time() - days * DAY) & reports.c.queue.is_(None)
        has_text = exists().where(texts.c.report == reports.c.number, texts.c.text.is_not(None))
        has_message = exists().where(
            messages.c.report == reports.c.number, messages.c.content.is_not(None)
        )
        has_note = exists().where(notes.c.report == reports.c.number)
        due = select(reports.c.number).where(is_due)
        numbers = list(db.scalars(due.where(has_text | has_message | has_note)))
    for start in range(0, len(numbers), _CHUNK):
        with desk.writing() as db:
            own = db.scalars(due.where(reports.c.number.in_(numbers[start : start + _CHUNK]))).all()
            db.execute(texts.update().where(texts.c.report.in_(own)), {"text": None})
            db.execute(messages.update().where(messages.c.report.in_(own)), {"content": None})
            db.execute(delete(notes).where(notes.c.report.in_(own)))
    if numbers:
        with desk.writing() as db:
            log_event(db, None, f"Dropped the texts of {len(numbers):,} reports.")
        desk.database.purge()
    return len(numbers)


def _patients_reports(db: Connection, one: Row) -> list[Row]:
    """Compared here, since SQLite's `lower` knows only ASCII letters."""
    namesakes = db.execute(select(reports).where(reports.c.patient_key == one.patient_key))
    return [row for row in namesakes if row.patient.casefold() == one.patient.casefold()]
