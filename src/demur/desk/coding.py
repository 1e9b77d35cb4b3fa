"""What people do to a report: code it, undo that, add a note, or ask a manager."""

import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

from sqlalchemy import Connection, delete, select

from demur.base.errors import InputError
from demur.desk import queue
from demur.desk.accounts import User
from demur.desk.auditing import disputed_tasks, is_settled, record_checks
from demur.desk.code_lists import accept_code
from demur.desk.deployments import ModelDescription, described_model
from demur.desk.errors import ConflictError
from demur.desk.predictions import NOT_APPLICABLE
from demur.desk.reports import (
    Coding,
    HumanCode,
    StoredReport,
    load_report,
    status_columns,
    update_report,
)
from demur.desk.store.schema import Queue, codings, notes, skips

LONGEST_NOTE = 2000
UNDO_DEPTH = 20
STALE = "This report has changed since the page was loaded, so nothing was saved. Here it is now."


class NoteKind(StrEnum):
    NOTE = "note"
    QUESTION = "question"
    ANSWER = "answer"


@dataclass(frozen=True)
class Submission:
    revision: int  # of the report, as the form showed it
    reportable: bool = True
    codes: Mapping[str, str] = field(
        default_factory=dict
    )  # a field that is left out stays as it is
    new: Collection[str] = ()  # the tasks whose codes the coder says are new


def is_blind(report: StoredReport, user: User) -> bool:
    """A coder never sees the model's answer for the sample, since they might code it again."""
    return report.row.sampled and not (user.is_manager and report.coding.is_finished)


def required_tasks(
    db: Connection, model: ModelDescription, report: StoredReport, user: User
) -> list[str]:
    """Those that must be answered for the report to be saved as coded."""
    disputed = disputed_tasks(db, report.number) if report.row.sampled and user.is_manager else []

    def is_open(task: str) -> bool:
        return report.row.sampled or report.prediction.reason(task) not in (None, NOT_APPLICABLE)

    return [
        task
        for task in model.form_tasks
        if task in disputed or (task not in report.coding.codes and is_open(task))
    ]


def save(db: Connection, number: int, user: User, submission: Submission) -> None:
    report = load_report(db, number)
    model, blind = described_model(db, report.prediction.model_id), is_blind(report, user)
    if report.row.revision != submission.revision:
        if _is_repeat(db, model, report, user, submission):
            return
        raise ConflictError(STALE)
    if blind and is_settled(db, report):
        raise ConflictError("A manager has settled this report: ask them to change it.")
    lease = queue.lease_of(db, number)
    queue.take(db, report, user.name)
    if load_report(db, number).row.revision != submission.revision:
        raise ConflictError("A code of this report has just been suspended: please code it too.")
    given = _accepted(db, model, submission)
    missing = [task for task in required_tasks(db, model, report, user) if task not in given]
    if submission.reportable and missing:
        raise InputError(f"Choose a code for {', '.join(missing)}.")
    now, kept = time.time(), report.coding.codes if submission.reportable else {}
    codes = {task: HumanCode(x, user.name, now, model.id, not blind) for task, x in given.items()}
    is_timed = lease and lease.user == user.name and not report.coding.is_finished
    seconds = now - lease.since if lease and is_timed else None
    coding = Coding(submission.reportable, kept | codes)
    _record(db, model, report, coding, user, seconds=seconds)
    queue.release(db, user.name)
    db.execute(delete(skips).where(skips.c.report == number))


def undo(db: Connection, user: User) -> int:
    """Take back this person's last save that still stands, and give them its report."""
    latest = select(codings).where(codings.c.user == user.name).order_by(codings.c.at.desc())
    entries = db.execute(latest.limit(2 * UNDO_DEPTH)).all()
    undone = {(each.report, each.revision - 1) for each in entries if each.is_undo}
    saves = (x for x in entries if not x.is_undo and (x.report, x.revision) not in undone)
    if (last := next(saves, None)) is None:
        raise ConflictError("There is nothing to undo.")
    report = load_report(db, last.report)
    if (report.row.coding, report.row.revision) != (last.revision, last.revision):
        raise ConflictError("The last report that you saved has changed since: find it by Search.")
    if report.row.queue == Queue.MANAGER:
        raise ConflictError("The last report that you saved has gone to the managers since.")
    if report.row.sampled and not is_blind(report, user):  # a second answer would pass for blind
        raise ConflictError("You can now see the model's codes for it: change it through Search.")
    earlier = select(codings.c.content).filter_by(report=last.report, version=last.version)
    earlier = earlier.where(codings.c.revision < last.revision).order_by(codings.c.revision.desc())
    model = described_model(db, report.prediction.model_id)
    _record(db, model, report, Coding.load(db.scalar(earlier.limit(1))), user, is_undo=True)
    queue.take(db, load_report(db, last.report), user.name)
    return last.report


def add_note(
    db: Connection, number: int, user: User, text: str, kind: NoteKind = NoteKind.NOTE
) -> None:
    load_report(db, number)
    text = text.replace("\0", " ").replace("\r\n", "\n").strip()
    if not 0 < len(text) <= LONGEST_NOTE:
        raise InputError(f"Write the {kind} first, in at most {LONGEST_NOTE:,} characters.")
    entry = {"report": number, "at": time.time(), "user": user.name}
    db.execute(notes.insert(), entry | {"kind": kind, "text": text})


def ask_manager(db: Connection, number: int, user: User, question: str) -> None:
    queue.take(db, load_report(db, number), user.name)
    add_note(db, number, user, question, NoteKind.QUESTION)
    update_report(db, number, queue=Queue.MANAGER)
    queue.release(db, user.name)


def answer(db: Connection, number: int, user: User, text: str) -> None:
    """The report goes back to where it was, with the answer beside it."""
    report = load_report(db, number)
    if report.row.queue != Queue.MANAGER:
        raise ConflictError("This question has been dealt with already.")
    add_note(db, number, user, text, NoteKind.ANSWER)
    update_report(db, number, **_status(report))
    queue.release(db, user.name, number)


def _accepted(db: Connection, model: ModelDescription, submission: Submission) -> dict[str, str]:
    codes = {
        task: accept_code(db, task, model.classes[task], typed, task in submission.new)
        for task in model.form_tasks
        if submission.reportable and (typed := submission.codes.get(task, "").strip())
    }
    return codes | model.screen_labels(submission.reportable)


def _is_repeat(
    db: Connection, model: ModelDescription, report: StoredReport, user: User, sent: Submission
) -> bool:
    """Whether this very form has been saved, and is sent again by a reload or a double click."""
    if not report.row.revision == report.row.coding == sent.revision + 1:
        return False
    last = select(codings.c.user).filter_by(report=report.number, revision=report.row.coding)
    standing = {task: each.code for task, each in report.coding.codes.items()}
    same = report.coding.reportable == sent.reportable and db.scalar(last) == user.name
    return same and _accepted(db, model, sent).items() <= standing.items()


def _record(
    db: Connection,
    model: ModelDescription,
    report: StoredReport,
    coding: Coding,
    user: User,
    is_undo: bool = False,
    seconds: float | None = None,
) -> None:
    row, blind, revision = report.row, is_blind(report, user), report.row.revision + 1
    entry = {"report": row.number, "revision": revision, "version": row.version, "at": time.time()}
    act = {"user": user.name, "is_undo": is_undo, "blind": blind, "seconds": seconds}
    db.execute(codings.insert(), entry | act | {"content": vars(coding)})
    changed = replace(report, coding=coding)
    update_report(db, row.number, revision=revision, coding=revision, **_status(changed))
    if row.sampled:
        record_checks(db, model, changed, None if blind or is_undo else user.name)


def _status(report: StoredReport) -> dict[str, object]:
    row = report.row
    return status_columns(report.prediction, report.coding, row.sampled, row.version > 1)
