"""Finding reports. No answer depends on a machine code of the blind sample."""

import datetime
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields

from sqlalchemy import ColumnElement, Connection, Row, and_, exists, false, func, or_, select

from demur.base.errors import InputError
from demur.desk.reports import CURRENT_TEXT
from demur.desk.store.schema import HAS_CASE, Queue, State, reports, texts

PAGE, LONGEST, RELATED = 50, 200, 20
WAITING, WITH_MANAGER = "waiting", "with a manager"
IS_WAITING = reports.c.queue.in_([Queue.ORDINARY, Queue.BLIND])
STATUSES = [WAITING, WITH_MANAGER, *(state.value for state in State if state != State.OPEN)]


@dataclass(frozen=True)
class ReportFilter:
    name: str = ""  # a report's id or a patient's
    words: str = ""
    laboratory: str = ""
    first_day: str = ""
    last_day: str = ""
    field: str = ""
    reason: str = ""
    status: str = ""

    @classmethod
    def of(cls, given: Mapping[str, str] | None) -> "ReportFilter":
        values = {each.name: (given or {}).get(each.name, "").strip() for each in fields(cls)}
        if any(len(value) > LONGEST or "\0" in value for value in values.values()):
            raise InputError(f"A search must be plain text of at most {LONGEST} characters.")
        for name in ("first_day", "last_day"):
            try:
                values[name] = values[name] and str(datetime.date.fromisoformat(values[name]))
            except ValueError:
                raise InputError("Write dates as 2024-01-31.") from None
        return cls(**values)

    def __str__(self) -> str:
        labels = {"first_day": "from ", "last_day": "to "}
        return ", ".join(
            labels.get(name, "") + value for name, value in vars(self).items() if value
        )

    def conditions(self, db: Connection) -> Iterator[ColumnElement[bool]]:
        if self.name:
            yield _named(self.name)
        if self.laboratory:
            yield reports.c.laboratory == self.laboratory.upper()
        if self.first_day:
            yield reports.c.day >= self.first_day
        if self.last_day:
            yield reports.c.day <= self.last_day
        if self.field or self.reason:
            line = (
                f"\n{self.field}" * bool(self.field) + "=" + f"{self.reason}\n" * bool(self.reason)
            )
            yield and_(~reports.c.sampled, reports.c.open_fields.contains(line, autoescape=True))
        if self.status:
            yield _has_status(self.status)
        if self.words:
            yield exists().where(CURRENT_TEXT, *(_has_word(db, x) for x in self.words.split()))


def status_of(row: Row) -> str:
    """A report of the blind sample is `waiting`, whatever the model made of it."""
    return WITH_MANAGER if row.queue == Queue.MANAGER else WAITING if row.queue else row.state


def find_reports(db: Connection, *conditions: ColumnElement[bool], before: int | None) -> list[Row]:
    """A page, the newest first, and one more row if there is another page."""
    query = select(reports).where(*conditions, *[reports.c.number < before] if before else [])
    return list(db.execute(query.order_by(reports.c.number.desc()).limit(PAGE + 1)))


def related_reports(db: Connection, row: Row) -> list[Row]:
    """The patient's other reports or, without a patient, the case's; each with its text."""
    if row.patient_key:
        own = [same_patient(row)]
    elif row.case:
        own = [reports.c.case == row.case, HAS_CASE]
    else:
        return []
    query = select(reports, texts.c.text).join(texts, CURRENT_TEXT)
    query = query.where(*own, reports.c.number != row.number)
    order = (reports.c.case == row.case).desc(), reports.c.day.desc()
    return list(db.execute(query.order_by(*order).limit(RELATED)))


def _named(name: str) -> ColumnElement[bool]:
    """As it was sent, or with what the desk added to tell it from another's."""
    bare = {name, name.rpartition("@")[0]} - {""}
    by_id = and_(reports.c.sent_id.in_(bare), or_(reports.c.id == name, reports.c.sent_id == name))
    return or_(by_id, reports.c.sent_id == name.upper(), of_patient(name))


def of_patient(name: str) -> ColumnElement[bool]:
    key = name.casefold()
    in_full = and_(reports.c.patient_key == key.rpartition("@")[0], reports.c.patient == name)
    return or_(reports.c.patient_key == key, in_full if "@" in name else false())


def same_patient(row: Row) -> ColumnElement[bool]:
    """For a report that has one. An authority tells patients apart, and letter case does not."""
    in_full = func.lower(reports.c.patient) == func.lower(row.patient)
    return and_(reports.c.patient_key == row.patient_key, in_full)


def _has_status(status: str) -> ColumnElement[bool]:
    if status == WAITING:
        return IS_WAITING
    if status == WITH_MANAGER:
        return reports.c.queue == Queue.MANAGER
    return and_(reports.c.state == status, reports.c.queue.is_(None))


def _has_word(db: Connection, word: str) -> ColumnElement[bool]:
    """The texts are scanned, since an index of words would outlive their erasure."""
    if db.dialect.name != "sqlite":
        return texts.c.text.icontains(word, autoescape=True)
    # SQLite's LIKE ignores the case of ASCII letters alone.
    forms = {word} if word.isascii() else {word, word.lower(), word.upper(), word.capitalize()}
    return or_(*(texts.c.text.contains(form, autoescape=True) for form in forms))
