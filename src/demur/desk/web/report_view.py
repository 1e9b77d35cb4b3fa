"""What a report's page may show to one person. For a blind one, nothing comes from the model."""

import time
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Connection, Row

from demur.abstention.decisions import Reason
from demur.desk import history
from demur.desk.accounts import User
from demur.desk.auditing import disputed_tasks
from demur.desk.code_lists import BLANKS, count_codes, names_of
from demur.desk.coding import is_blind, required_tasks
from demur.desk.deployments import ModelDescription, described_model
from demur.desk.queue import lease_of
from demur.desk.reports import StoredReport, load_text, with_answers
from demur.desk.search import related_reports
from demur.desk.store.schema import Queue, State, reports

# The second set is for a field whose codes begin with those digits.
_DIGIT_KEYS, _OTHER_KEYS = "123", ",.;"
_WITHOUT_SUGGESTIONS = (Reason.EMPTY_TEXT.text,)


class Suggestion(NamedTuple):
    key: str
    code: str
    source: str = ""  # where two people or a person and the model disagree


@dataclass(frozen=True)
class FormField:
    task: str
    required: bool
    standing: str | None  # the code that stays if the field is left empty
    standing_by: str | None  # a user; None: the model
    reason: str | None
    suggestions: list[Suggestion]
    disputed: bool


@dataclass(frozen=True)
class ReportView:
    row: Row
    text: str | None
    blind: bool
    is_mine: bool
    holder: str | None  # someone else, who is working on it
    not_reportable: bool  # says a person
    dismissal_disputed: bool
    fields: list[FormField]
    names: dict[tuple[str, str], str]  # by task and code
    code_lists: str  # changes when they do, so that a browser may keep them
    related: list[tuple[Row, dict[str, str]]]  # each with the codes that stand
    notes: list[Row]
    history: list[history.HistoryEntry]
    earlier_texts: list[Row]
    model: ModelDescription

    @property
    def first_task(self) -> str | None:
        """Whose evidence is shown at first."""
        open_tasks = [each.task for each in self.fields if each.required]
        return next(iter(open_tasks or self.model.form_tasks), None)

    @property
    def is_withdrawn(self) -> bool:
        return self.row.state == State.WITHDRAWN

    @property
    def is_asked(self) -> bool:
        return self.row.queue == Queue.MANAGER


def view_of(db: Connection, report: StoredReport, user: User) -> ReportView:
    model, blind = described_model(db, report.prediction.model_id), is_blind(report, user)
    lease, required = lease_of(db, report.number), required_tasks(db, model, report, user)
    disputed = [] if blind else disputed_tasks(db, report.number)
    fields = [
        _field(model, report, task, task in required, task in disputed, blind)
        for task in model.form_tasks
    ]
    related = related_reports(db, report.row)
    codes = {} if blind else _codes_of(db, related)
    shown = [
        x for each in fields for x in (each.standing, *(s.code for s in each.suggestions)) if x
    ]
    is_mine = bool(lease and lease.user == user.name)
    return ReportView(
        row=report.row,
        text=load_text(db, report),
        blind=blind,
        is_mine=is_mine,
        holder=lease.user if lease and not is_mine and lease.until > time.time() else None,
        not_reportable=report.coding.reportable is False,
        dismissal_disputed=model.screen_task in disputed,
        fields=fields,
        names=names_of(db, shown),
        code_lists=f"{model.id}-{count_codes(db)}",
        related=[(row, codes.get(row.number, {})) for row in related],
        notes=history.notes_of(db, report.number),
        history=history.history_of(db, report, user.name, blind),
        earlier_texts=history.earlier_texts(db, report),
        model=model,
    )


def _field(
    model: ModelDescription,
    report: StoredReport,
    task: str,
    required: bool,
    disputed: bool,
    blind: bool,
) -> FormField:
    human, prediction = report.coding.codes.get(task), report.prediction
    standing, by = (human.code, human.user) if human else (None, None)
    if blind:
        return FormField(task, required, standing, by, None, [], False)
    begins_with_key = any(name.startswith(tuple(_DIGIT_KEYS)) for name in model.classes[task])
    keys, reason = _OTHER_KEYS if begins_with_key else _DIGIT_KEYS, prediction.reason(task)
    choices = [
        (code, "") for code in prediction.suggestions(task) if reason not in _WITHOUT_SUGGESTIONS
    ]
    if disputed:
        choices = [*[(standing or "", by or "")] * bool(human), (choices[0][0], "the model")]
    suggestions = [Suggestion(key, *choice) for key, choice in zip(keys, choices, strict=False)]
    standing = None if required else standing or report.machine_codes().get(task)
    return FormField(task, required, standing, by, reason, suggestions, disputed)


def _codes_of(db: Connection, related: list[Row]) -> dict[int, dict[str, str]]:
    """Those of the blind sample are left out."""
    numbers, found = [row.number for row in related if not row.sampled], {}
    for row in db.execute(with_answers().where(reports.c.number.in_(numbers))) if numbers else ():
        report = StoredReport.of(row)
        people = {task: x.code for task, x in report.coding.codes.items() if x.code not in BLANKS}
        found[row.number] = report.machine_codes() | people
    return found
