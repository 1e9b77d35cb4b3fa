"""Who works on which report. A lease gives a report to one person, until they fall idle."""

import time

from sqlalchemy import Connection, Exists, Row, delete, exists, func, select

from demur.desk.errors import ConflictError
from demur.desk.folder import Desk
from demur.desk.reports import StoredReport, load_report
from demur.desk.search import IS_WAITING, ReportFilter
from demur.desk.store.schema import Queue, State, codings, leases, reports, skips
from demur.desk.suspensions import withhold_suspended

LEASE_SECONDS = 15 * 60
BLIND_EVERY = 4  # reports, while both queues have some: the audit must not wait for the backlog
_CANDIDATES = 40  # more than there are coders who ask at one moment


def next_report(desk: Desk, user: str, only: ReportFilter | None = None) -> int | None:
    """The number of the report that this person now holds; None if none is left for them."""
    while True:
        # A filter may scan the whole queue, so the search is made before taking the writers' lock.
        with desk.reading() as db:
            candidates = _candidates(db, user, only or ReportFilter())
        if not candidates:
            return None
        with desk.writing(sync=False) as db:
            still_free = select(*reports.c["number", "queue"]).where(
                reports.c.number.in_(candidates), ~_is_held_by_another(user)
            )
            queues: dict[int, str | None] = dict(db.execute(still_free).all())
            for number in candidates:
                if queues.get(number) in (Queue.ORDINARY, Queue.BLIND):
                    take(db, load_report(db, number), user)
                    return number


def take(db: Connection, report: StoredReport, user: str) -> None:
    """A person holds one report at a time, so this gives back any other."""
    if report.row.state == State.WITHDRAWN:
        raise ConflictError("The laboratory has withdrawn this report.")
    now, lease = time.time(), lease_of(db, report.number)
    if lease and lease.user != user and lease.until > now:
        raise ConflictError(f"{lease.user} is working on this report.")
    since = lease.since if lease and lease.user == user else now
    db.execute(delete(leases).where((leases.c.user == user) | (leases.c.report == report.number)))
    held = {"report": report.number, "user": user, "since": since, "until": now + LEASE_SECONDS}
    db.execute(leases.insert(), held)
    withhold_suspended(db, report)


def lease_of(db: Connection, number: int) -> Row | None:
    """One that has run out is its holder's until someone else takes the report."""
    return db.execute(select(leases).where(leases.c.report == number)).first()


def renew(db: Connection, number: int, user: str) -> bool:
    own = leases.update().where(leases.c.report == number, leases.c.user == user)
    return bool(db.execute(own, {"until": time.time() + LEASE_SECONDS}).rowcount)


def release(db: Connection, user: str, number: int | None = None) -> None:
    own = [leases.c.user == user, *[leases.c.report == number] * (number is not None)]
    db.execute(delete(leases).where(*own))


def skip(db: Connection, report: StoredReport, user: str) -> None:
    """It goes to the others, and comes back to this person only when they ask."""
    release(db, user, report.number)
    db.execute(delete(skips).filter_by(report=report.number, user=user))
    if report.row.queue:
        db.execute(skips.insert(), {"report": report.number, "user": user})


def count_waiting(db: Connection) -> int:
    return db.scalar(select(func.count()).where(IS_WAITING)) or 0


def count_skipped(db: Connection, user: str) -> int:
    return db.scalar(select(func.count()).where(skips.c.user == user)) or 0


def forget_skips(db: Connection, user: str) -> None:
    db.execute(delete(skips).where(skips.c.user == user))


def _candidates(db: Connection, user: str, only: ReportFilter) -> list[int]:
    """The one that they hold already, or else the oldest that are free."""
    waiting = select(reports.c.number).where(*only.conditions(db))
    held = db.scalar(select(leases.c.report).where(leases.c.user == user))
    if held and db.scalar(waiting.where(reports.c.number == held, IS_WAITING)):
        return [held]
    is_skipped = exists().where(skips.c.report == reports.c.number, skips.c.user == user)
    free = waiting.where(~_is_held_by_another(user), ~is_skipped)
    oldest = free.order_by(reports.c.received_at, reports.c.number).limit(_CANDIDATES)
    order = (Queue.ORDINARY, Queue.BLIND)
    for queue in reversed(order) if _blind_is_due(db, user) else order:
        if found := list(db.scalars(oldest.where(reports.c.queue == queue))):
            return found
    return []


def _blind_is_due(db: Connection, user: str) -> bool:
    latest = select(codings.c.blind).where(codings.c.user == user).order_by(codings.c.at.desc())
    return db.scalars(latest.limit(BLIND_EVERY - 1)).all() == [False] * (BLIND_EVERY - 1)


def _is_held_by_another(user: str) -> Exists:
    own = leases.c.report == reports.c.number
    return exists().where(own, leases.c.user != user, leases.c.until > time.time())
