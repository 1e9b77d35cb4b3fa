"""What has happened to a report, and who has read it."""

import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sqlalchemy import Connection, Row, Table, select

from demur.desk.predictions import Prediction
from demur.desk.reports import Coding, StoredReport
from demur.desk.store.schema import codings, events, notes, predictions, reads, reports, texts

LISTED = 100
ONE_VISIT = 15 * 60  # seconds, in which a report's text may be fetched again for each field


class HistoryEntry(NamedTuple):
    at: float
    who: str
    what: str
    codes: dict[str, str]


def history_of(
    db: Connection, report: StoredReport, viewer: str, blind: bool
) -> list[HistoryEntry]:
    """A `blind` viewer gets nothing of the model's, nor of anyone who has seen the model's."""
    entries = [] if blind else list(_predictions(db, report.number))
    for row in _rows(db, codings, report.number):
        coding = Coding.load(row.content)
        # Each row has all the codes that stood; those given by this act carry its user and time.
        latest = max((each.at for each in coding.codes.values()), default=0)
        given = {task: each.code for task, each in coding.codes.items() if each.at == latest}
        what = "Coded" if coding.reportable else "Called it not reportable"
        what += " blind" if row.blind else ", with suggestions"
        if row.is_undo:
            what, given = "Took back their last save", {}
        if not blind or (row.blind and row.user == viewer):
            entries.append(HistoryEntry(row.at, row.user, what, given))
    arrivals = db.execute(select(*texts.c["version", "at"]).where(texts.c.report == report.number))
    for version, at in arrivals:
        entries.append(HistoryEntry(at - 1e-3, "", "Corrected" if version > 1 else "Arrived", {}))
    return sorted(entries, key=lambda each: each.at)


def notes_of(db: Connection, number: int) -> list[Row]:
    return _rows(db, notes, number)


def earlier_texts(db: Connection, report: StoredReport) -> list[Row]:
    return [row for row in _rows(db, texts, report.number) if row.version < report.row.version]


def log_reads(db: Connection, numbers: Iterable[int], user: str) -> None:
    now = time.time()
    db.execute(reads.insert(), [{"report": number, "user": user, "at": now} for number in numbers])


def has_just_read(db: Connection, number: int, user: str) -> bool:
    own = select(reads.c.user).where(reads.c.report == number, reads.c.at > time.time() - ONE_VISIT)
    return user in db.scalars(own).all()


def latest_codings(db: Connection, user: str, count: int = 8) -> list[Row]:
    query = select(reports, codings.c.at).join(codings).where(codings.c.user == user)
    query = query.where(reports.c.coding == codings.c.revision, ~codings.c.is_undo)
    return list(db.execute(query.order_by(codings.c.at.desc()).limit(count)))


def latest_reads(
    db: Connection, user: str | None, report: int | None, before: int | None
) -> list[Row]:
    """An erased report has no id."""
    query = select(reads, reports.c.id).outerjoin(reports, reports.c.number == reads.c.report)
    wanted = {reads.c.user: user, reads.c.report: report}
    query = query.where(*(column == value for column, value in wanted.items() if value))
    query = query.where(reads.c.number < before) if before else query
    return list(db.execute(query.order_by(reads.c.number.desc()).limit(LISTED)))


def latest_events(db: Connection) -> list[Row]:
    return list(db.execute(select(events).order_by(events.c.number.desc()).limit(LISTED)))


def _predictions(db: Connection, number: int) -> Iterator[HistoryEntry]:
    for row in _rows(db, predictions, number):
        prediction = Prediction(*row.content)
        what = "Withheld some answers" if prediction.withheld else "Scored"
        yield HistoryEntry(row.at, f"model {prediction.model_id}", what, prediction.codes())


def _rows(db: Connection, table: Table, number: int) -> list[Row]:
    return list(db.execute(select(table).where(table.c.report == number).order_by(table.c.at)))
