"""Checking the model's answers against the codes that people gave blind."""

import time
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, Row, func, select

from demur.audit.sequential import RunningAudit
from demur.desk.code_lists import CANNOT_TELL
from demur.desk.deployments import AUTO, SCREEN, ModelDescription
from demur.desk.predictions import DRIFT, Prediction
from demur.desk.reports import Coding, StoredReport
from demur.desk.search import same_patient
from demur.desk.store.schema import checks, reports
from demur.desk.suspensions import SuspensionCause, last_lifted, suspend


class AuditRun(NamedTuple):
    """A promise's checks since it was last resumed."""

    audit: RunningAudit
    positions: np.ndarray  # (codes,) of the checks
    start: int  # the position before the first


def outcomes(model: ModelDescription, prediction: Prediction, coding: Coding) -> dict[str, bool]:
    """By promise, whether the model was right. Answers that a suspension withheld count too, so
    the manager can see a recovery; those withheld for drift were never promised.
    """
    if not coding.is_finished:
        return {}
    found = {}
    for task, code in prediction.own_codes().items():
        label = coding.codes[task].code if task in coding.codes else None
        if label != CANNOT_TELL and prediction.withheld.get(task) != DRIFT:
            found[task] = label == code  # any code is wrong for a report that is not reportable
    required = [found[task] for task in model.required if task in found]
    if prediction.auto and required and DRIFT not in prediction.withheld.values():
        found[AUTO] = all(required)
    if SCREEN in model.promises and coding.reportable:
        found[SCREEN] = not prediction.dismissed
    return {promise: right for promise, right in found.items() if promise in model.promises}


def record_checks(
    db: Connection, model: ModelDescription, report: StoredReport, settled_by: str | None = None
) -> None:
    """After any change to people's codes for a report of the blind sample."""
    found, row = outcomes(model, report.prediction, report.coding), report.row
    own = checks.c.report == row.number, checks.c.version == row.version
    stored = db.execute(select(checks).where(*own, checks.c.model_id == model.id))
    earlier = {each.promise: each for each in stored}
    counted = _counted_promises(db, model.id, row)
    for promise in [*found, *(earlier.keys() - found.keys())]:
        right, before = found.get(promise), earlier.get(promise)
        disputed = right is False and promise in model.classes and not settled_by
        values = {"is_right": right, "disputed": disputed, "settled_by": settled_by}
        if before:
            db.execute(checks.update().where(checks.c.number == before.number), values)
        else:
            position = None if promise in counted else _last_position(db, model.id, promise) + 1
            names = {"model_id": model.id, "promise": promise, "position": position}
            place = {"report": row.number, "version": row.version, "at": time.time()}
            db.execute(checks.insert(), names | place | values)
        if right is False:
            _suspend_if_disproved(db, model, promise)


def is_settled(db: Connection, report: StoredReport) -> bool:
    own = checks.c.report == report.number, checks.c.version == report.row.version
    return bool(db.scalar(select(func.count(checks.c.settled_by)).where(*own)))


def disputed_tasks(db: Connection, number: int) -> list[str]:
    return list(db.scalars(select(checks.c.promise).filter_by(report=number, disputed=True)))


def audit_run(db: Connection, model: ModelDescription, promise: str) -> AuditRun:
    """Only the checks that were not right are read, so a long audit stays quick."""
    start = last_lifted(db, model.id, SuspensionCause.AUDIT, promise)
    positions = np.arange(start + 1, _last_position(db, model.id, promise) + 1)
    own = select(checks.c.position).filter_by(model_id=model.id, promise=promise)
    wrong, void = (
        db.scalars(own.filter_by(is_right=outcome).where(checks.c.position > start)).all()
        for outcome in (False, None)
    )
    positions = positions[~np.isin(positions, void)]
    right = ~np.isin(positions, wrong)
    audit = RunningAudit(right, model.promises[promise], len(model.promises))
    return AuditRun(audit, positions, start)


def checks_at(db: Connection, model_id: str, promise: str, positions: list[int]) -> list[Row]:
    own = select(checks).filter_by(model_id=model_id, promise=promise)
    return list(db.execute(own.where(checks.c.position.in_(positions)).order_by("position")))


def _suspend_if_disproved(db: Connection, model: ModelDescription, promise: str) -> None:
    audit, positions, start = audit_run(db, model, promise)
    if not (breach := audit.breach()):
        return
    # The change came after the check before the first bad one, and reports are audited in about
    # the order in which they came.
    before = positions[breach.start - 1] if breach.start else start
    own = (
        checks.c.model_id == model.id,
        checks.c.promise == promise,
        checks.c.position >= int(before),
    )
    first_report = db.scalar(select(func.min(checks.c.report)).where(*own)) if before else 0
    stretch = audit.right[breach.start : breach.found + 1]
    evidence = (
        f"Of {len(stretch):,} successive answers in the blind audit, {stretch.sum():,} were right "
        f"({stretch.mean():.1%}). That disproves the promise of {audit.promise:.1%}."
    )
    suspend(db, model.id, SuspensionCause.AUDIT, promise, evidence, first_report or 0)


def _last_position(db: Connection, model_id: str, promise: str) -> int:
    own = checks.c.model_id == model_id, checks.c.promise == promise
    return db.scalar(select(func.max(checks.c.position)).where(*own)) or 0


def _counted_promises(db: Connection, model_id: str, row: Row) -> set[str]:
    """A patient's reports err together, so each patient counts once, as in the certificate."""
    own = same_patient(row) if row.patient_key else reports.c.number == row.number
    found = db.execute(
        select(checks).where(checks.c.report.in_(select(reports.c.number).where(own)))
    )
    return {each.promise for each in found if each.model_id == model_id and each.position}
