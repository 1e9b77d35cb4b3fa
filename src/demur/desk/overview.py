"""The figures of the manager's page. Each query reads an index or a few rows."""

import datetime
import time
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from sqlalchemy import ColumnElement, Connection, Row, false, func, select

from demur.desk.auditing import audit_run, checks_at
from demur.desk.deployments import ModelDescription, current_model
from demur.desk.erasure import DAY
from demur.desk.queue import LEASE_SECONDS
from demur.desk.reports import FINISHED_BY_MODEL, StoredReport, with_answers
from demur.desk.store.schema import Queue, checks, codings, intake, notes, reports
from demur.desk.suspensions import SuspensionCause, active_suspensions

AGES = {"Under a day": 0, "1 to 7 days": 1, "7 to 30 days": 7, "Over 30 days": 30}
RECENT_DAYS, LISTED, PLOTTED = 30, 15, 60
PACE_REPORTS, FEWEST_TIMED = 1000, 5


@dataclass(frozen=True)
class Backlog:
    by_queue: dict[str, int]
    by_age: dict[str, int]
    oldest_seconds: float | None

    @property
    def total(self) -> int:
        return sum(self.by_queue.values())


@dataclass(frozen=True)
class Savings:
    reports: int
    automated: int  # finished by the model, and not in the blind sample
    pace: float | None  # the median seconds that a person takes for a report
    pace_is_blind: bool  # measured on reports coded without the model's help

    @property
    def share(self) -> float | None:
        return self.automated / self.reports if self.reports else None

    @property
    def hours(self) -> float | None:
        return None if self.pace is None else self.automated * self.pace / 3600


@dataclass(frozen=True)
class AuditPoint:
    at: float
    checked: int
    lower: float
    accuracy: float
    upper: float


@dataclass(frozen=True)
class PromiseState:
    name: str
    promise: float
    verdict: str
    suspended: bool
    history: list[AuditPoint]


@dataclass(frozen=True)
class Overview:
    model: ModelDescription
    backlog: Backlog
    savings: Savings
    promises: list[PromiseState]
    suspensions: list[Row]
    laboratories: list[Row]


def overview(db: Connection) -> Overview:
    model = current_model(db)
    active = active_suspensions(db, model.id)
    stopped = {each.promise for each in active if each.cause == SuspensionCause.AUDIT}
    promises = [promise_state(db, model, name, name in stopped) for name in model.promises]
    return Overview(model, backlog(db), _savings(db), promises, active, laboratories(db))


def backlog(db: Connection) -> Backlog:
    now = time.time()
    edges = [np.inf, *(now - days * DAY for days in list(AGES.values())[1:]), 0]
    arrived = reports.c.received_at
    counts = np.array(
        [
            [
                _count(db, reports.c.queue == queue, arrived <= newest, arrived > oldest)
                for newest, oldest in pairwise(edges)
            ]
            for queue in Queue
        ]
    )
    firsts = [db.scalar(select(func.min(arrived)).where(reports.c.queue == each)) for each in Queue]
    return Backlog(
        dict(zip(map(str, Queue), counts.sum(1).tolist(), strict=True)),
        dict(zip(AGES, counts.sum(0).tolist(), strict=True)),
        max((now - first for first in firsts if first), default=None),
    )


def promise_state(
    db: Connection, model: ModelDescription, name: str, suspended: bool
) -> PromiseState:
    audit, positions, _ = audit_run(db, model, name)
    count = len(positions)
    totals = np.unique(np.linspace(1, count, min(count, PLOTTED)).round().astype(int))
    times = [each.at for each in checks_at(db, model.id, name, positions[totals - 1].tolist())]
    columns = (each.tolist() for each in (totals, *audit.bounds(totals)))
    history = list(map(AuditPoint, times, *columns))
    return PromiseState(name, audit.promise, audit.verdict, suspended, history)


def record_since(db: Connection, suspension: Row) -> tuple[int, int]:
    """Of the answers audited since, how many were right and how many there are."""
    own = select(func.count().filter(checks.c.is_right), func.count(checks.c.is_right))
    own = own.filter_by(model_id=suspension.model_id, promise=suspension.promise)
    right, total = db.execute(own.where(checks.c.at > suspension.at)).one()
    return right, total


def laboratories(db: Connection) -> list[Row]:
    """What each has sent lately, and before that the share that was unfamiliar."""
    start = str(datetime.date.today() - datetime.timedelta(RECENT_DAYS))
    recent, before = intake.c.day > start, intake.c.day <= start
    names = ("reports", "automated", "unfamiliar", "drifted")
    sums = [func.sum(intake.c[name]).filter(recent).label(name) for name in names]
    usual = func.sum(intake.c.unfamiliar).filter(before) / func.sum(intake.c.reports).filter(before)
    query = select(intake.c.laboratory, *sums, usual.label("unfamiliar_before"))
    return list(db.execute(query.group_by("laboratory").having(sums[0] > 0).order_by("laboratory")))


def disagreements(db: Connection) -> tuple[int, list[tuple[StoredReport, list[str]]]]:
    """How many reports have one, and the oldest of them with their disputed tasks."""
    disputed = select(checks.c.report).filter_by(disputed=True).distinct()
    count = db.execute(select(func.count()).select_from(disputed.subquery())).scalar_one()
    tasks: dict[int, list[str]] = {
        x: [] for x in db.scalars(disputed.order_by("report").limit(LISTED))
    }
    for each in db.execute(
        select(checks).filter_by(disputed=True).where(checks.c.report.in_(tasks))
    ):
        tasks[each.report].append(each.promise)
    rows = db.execute(with_answers().where(reports.c.number.in_(tasks)).order_by(reports.c.number))
    return count, [(StoredReport.of(row), tasks[row.number]) for row in rows]


def questions(db: Connection) -> list[Row]:
    """The oldest, each with who asked. Its words are read on the report's page, which is logged."""
    asked = select(func.max(notes.c.number)).filter_by(kind="question")
    latest = asked.where(notes.c.report == reports.c.number).correlate(reports).scalar_subquery()
    query = select(*reports.c["number", "id"], *notes.c["user", "at"])
    query = query.join(notes, notes.c.number == latest).where(reports.c.queue == Queue.MANAGER)
    return list(db.execute(query.order_by(reports.c.received_at).limit(LISTED)))


def _savings(db: Connection) -> Savings:
    arrived = db.scalar(select(func.sum(intake.c.reports))) or 0
    finished = reports.c.state.in_(FINISHED_BY_MODEL), reports.c.sampled == false()
    latest = (
        select(*codings.c["seconds", "blind"]).order_by(codings.c.at.desc()).limit(PACE_REPORTS)
    )
    # Longer than a lease, it was a break and not work.
    timed = [row for row in db.execute(latest) if row.seconds and row.seconds < LEASE_SECONDS]
    blind = [row for row in timed if row.blind]
    measured = blind if len(blind) >= FEWEST_TIMED else timed
    pace = float(np.median([row.seconds for row in measured])) if measured else None
    return Savings(arrived, _count(db, *finished), pace, bool(blind) and measured is blind)


def _count(db: Connection, *conditions: ColumnElement[bool]) -> int:
    return db.execute(select(func.count()).select_from(reports).where(*conditions)).scalar_one()
