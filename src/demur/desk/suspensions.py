"""Stopping automatic coding where a promise is disproved or the reports have drifted."""

import time
from collections.abc import Sequence
from enum import StrEnum

from sqlalchemy import ColumnElement, Connection, Row, and_, func, select

from demur.base.errors import InputError
from demur.desk.deployments import AUTO, SCREEN
from demur.desk.errors import NotFoundError
from demur.desk.folder import Desk
from demur.desk.predictions import DRIFT, SUSPENDED, Prediction
from demur.desk.reports import StoredReport, record_prediction, with_answers
from demur.desk.store.schema import State, checks, reports, suspensions
from demur.desk.store.values import LAST_REPORT, get_value, log_event

_CHUNK = 50  # reports a transaction, so that coders don't wait


class SuspensionCause(StrEnum):
    AUDIT = "audit"
    DRIFT = "drift"


def active_suspensions(db: Connection, model_id: str | None = None) -> list[Row]:
    query = select(suspensions).where(suspensions.c.lifted_at.is_(None))
    rows = db.execute(query.order_by(suspensions.c.number))
    return [row for row in rows if model_id in (None, row.model_id)]


def load_suspension(db: Connection, number: int) -> Row:
    if row := db.execute(select(suspensions).where(suspensions.c.number == number)).first():
        return row
    raise NotFoundError("There is no such suspension.")


def suspend(
    db: Connection,
    model_id: str,
    cause: SuspensionCause,
    promise: str,
    evidence: str,
    first_report: int,
    code: str | None = None,
    laboratory: str | None = None,
) -> None:
    """Nothing changes if that is suspended already."""
    for each in active_suspensions(db, model_id):
        if (each.promise, each.code) == (promise, code) and each.laboratory in (None, laboratory):
            return
    scope = {"model_id": model_id, "promise": promise, "code": code, "laboratory": laboratory}
    why = {"cause": cause, "evidence": evidence, "first_report": first_report, "at": time.time()}
    db.execute(suspensions.insert(), scope | why)


def lift(db: Connection, number: int, user: str, because: str) -> None:
    """The evidence is counted afresh from here, or the old would suspend it again at once."""
    row = load_suspension(db, number)
    if not because.strip():
        raise InputError("Say why it is safe to resume.")
    if row.lifted_at:
        return
    if row.cause == SuspensionCause.DRIFT:
        after = get_value(db, LAST_REPORT)
    else:
        own = checks.c.model_id == row.model_id, checks.c.promise == row.promise
        after = db.scalar(select(func.max(checks.c.position)).where(*own))
    lifted = {"lifted_by": user, "lifted_because": because.strip(), "lifted_after": after}
    own_row = suspensions.update().where(suspensions.c.number == number)
    db.execute(own_row, lifted | {"lifted_at": time.time()})
    log_event(db, user, f"Lifted suspension {number}.")


def last_lifted(
    db: Connection, model_id: str, cause: SuspensionCause, promise: str | None = None
) -> int:
    """`lifted_after` of the latest such suspension, or 0."""
    own = [suspensions.c.model_id == model_id, suspensions.c.cause == cause]
    own += [suspensions.c.promise == promise] if promise else []
    return db.scalar(select(func.max(suspensions.c.lifted_after)).where(*own)) or 0


def under_suspensions(prediction: Prediction, laboratory: str, active: Sequence[Row]) -> Prediction:
    withheld = {
        each.promise: DRIFT if each.cause == SuspensionCause.DRIFT else SUSPENDED
        for each in _covering(active, prediction, laboratory)
    }
    return prediction.without(withheld) if withheld else prediction


def withhold_suspended(db: Connection, report: StoredReport) -> None:
    """For a report that was scored before the suspension, and is about to be coded."""
    if report.row.sampled or report.coding.is_finished:  # in the sample, every field is open
        return
    active = active_suspensions(db, report.prediction.model_id)
    prediction = under_suspensions(report.prediction, report.row.laboratory, active)
    if prediction != report.prediction:
        record_prediction(db, report, prediction)


def promises_in_doubt(report: StoredReport, active: Sequence[Row]) -> list[str]:
    """Of the answers that stand. `in_doubt` is the same test in SQL."""
    state, standing = report.row.state, set(report.machine_codes())
    standing |= {AUTO} if state == State.AUTO else {SCREEN} if state == State.DISMISSED else set()
    doubted = (
        each.promise
        for each in _covering(active, report.prediction, report.row.laboratory)
        if report.number >= each.first_report
    )
    return sorted(standing.intersection(doubted))


def in_doubt(suspension: Row) -> ColumnElement[bool]:
    """The reports that still have an answer of the kind that was suspended."""
    promise, code = suspension.promise, suspension.code
    if promise in (AUTO, SCREEN):
        given = reports.c.state == (State.AUTO if promise == AUTO else State.DISMISSED)
    else:
        line = f"\n{promise}=" + (f"{code}\n" if code else "")
        given = reports.c.machine_codes.contains(line, autoescape=True)
    own = [reports.c.model_id == suspension.model_id, reports.c.number >= suspension.first_report]
    own += [reports.c.laboratory == suspension.laboratory] if suspension.laboratory else []
    return and_(given, *own)


def recall(desk: Desk, number: int, user: str) -> int:
    """Send the reports whose codes are in doubt to people. Returns how many."""
    with desk.reading() as db:
        suspension = load_suspension(db, number)
        numbers = list(db.scalars(select(reports.c.number).where(in_doubt(suspension))))
    for start in range(0, len(numbers), _CHUNK):
        chunk = reports.c.number.in_(numbers[start : start + _CHUNK])
        with desk.writing() as db:
            for row in db.execute(with_answers().where(chunk, in_doubt(suspension))).all():
                report = StoredReport.of(row)
                prediction = under_suspensions(report.prediction, row.laboratory, [suspension])
                record_prediction(db, report, prediction)
    with desk.writing() as db:
        log_event(db, user, f"Sent {len(numbers):,} reports of suspension {number} to people.")
    return len(numbers)


def _covering(active: Sequence[Row], prediction: Prediction, laboratory: str) -> list[Row]:
    """The suspensions that apply to one of this report's answers."""
    if not active:
        return []
    answers = prediction.own_codes()
    answers |= {AUTO: ""} if prediction.auto else {SCREEN: ""} if prediction.dismissed else {}
    return [
        each
        for each in active
        if (each.code is None or each.code == answers.get(each.promise))
        and each.promise in answers
        and each.laboratory in (None, laboratory)
        and each.model_id == prediction.model_id
    ]
