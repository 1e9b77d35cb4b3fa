"""The desk's codes as files: all of them for the registry, and people's alone for training."""

import datetime
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from sqlalchemy import Connection, Row, Select

from demur.base.writing import table_writer
from demur.corpus.column_names import CASE, DATE, LABORATORY, ROLES, TEACH_ONLY
from demur.corpus.table import BATCH_ROWS
from demur.desk.code_lists import BLANKS, CANNOT_TELL
from demur.desk.deployments import ModelDescription, current_model
from demur.desk.folder import Desk
from demur.desk.predictions import NOT_APPLICABLE, NOT_REPORTABLE
from demur.desk.reports import CURRENT_TEXT, FINISHED_BY_MODEL, StoredReport, with_answers
from demur.desk.store.schema import State, reports, texts
from demur.desk.store.values import log_event
from demur.desk.suspensions import active_suspensions, promises_in_doubt
from demur.workflows.outputs import codes_writer, is_xml

MODEL = "(model)"  # in place of a user's name
_PARTS = ("", "_guess", "_confidence", "_alternatives", "_reason")
_PROVENANCE = ("_by", "_at", "_model", "_suggestion_seen")
_DETAILS = (ROLES["group"], DATE, LABORATORY, "state", "in_doubt")
_TUMOURS = (State.OPEN, State.AUTO, State.CODED)


def export_codes(desk: Desk, out: Path, user: str | None = None) -> int:
    """`predict`'s columns, and each code's source. NAACCR XML has only what may be a tumour."""
    count, for_registry = 0, is_xml(out)
    with desk.reading() as db:
        model, active = current_model(db), active_suspensions(db)
        query = with_answers().where(*[reports.c.state.in_(_TUMOURS)] * for_registry)
        with codes_writer(out, model.classes, ()) as write:
            for rows in _batches(db, query):
                records = [code_record(StoredReport.of(row), model, active) for row in rows]
                frame = _frame(records, _code_columns(model))
                # There, `auto` says that a record needs no review.
                write(frame.assign(auto=frame["state"] != State.OPEN) if for_registry else frame)
                count += len(rows)
    with desk.writing() as db:
        log_event(db, user, f"Exported the codes of {count:,} reports.")
    return count


def export_training(
    desk: Desk, out: Path, user: str | None = None, only_sample: bool = False
) -> int:
    """Texts with people's codes, under the headings that the model was trained with.

    The blind sample is drawn from all arrivals, and people code every field of it, so it is a
    random sample. The other reports came to people because of what the model said: `teach_only`.
    """
    count = 0
    with desk.reading() as db, table_writer(out) as write:
        model = current_model(db)
        query = with_answers().add_columns(texts.c.text).join(texts, CURRENT_TEXT)
        query = query.where(reports.c.coding.is_not(None), texts.c.text.is_not(None))
        for rows in _batches(db, query.where(*[reports.c.sampled] * only_sample)):
            records = list(filter(None, (_training_record(model, row) for row in rows)))
            write(_frame(records, _training_columns(model)))
            count += len(records)
    with desk.writing() as db:
        log_event(db, user, f"Exported the texts of {count:,} reports, with people's codes.")
    return count


def code_record(
    report: StoredReport, model: ModelDescription, active: Sequence[Row]
) -> dict[str, Any]:
    row, prediction, machine = report.row, report.prediction, report.machine_codes()
    record: dict[str, Any] = {"id": row.id}
    for task in model.classes:
        guess, *others = prediction.suggestions(task)
        code, reason = machine.get(task), None
        source: tuple[Any, ...] = (None,) * len(_PROVENANCE)
        if human := report.coding.codes.get(task):
            code = None if human.code in BLANKS else human.code
            source = human.user, _timestamp(human.at), human.model_id, human.suggestion_seen
        elif code:
            source = MODEL, _timestamp(row.predicted_at), prediction.model_id, None
        if code is None:
            reason = _why_blank(report, task)
        values = code, guess, prediction.confidence(task), "; ".join(others), reason, *source
        record |= zip((task + end for end in (*_PARTS, *_PROVENANCE)), values, strict=True)
    doubts = "; ".join(promises_in_doubt(report, active)) if active else ""
    details = row.patient, row.date, row.laboratory, row.state, doubts
    record |= {"auto": row.state in FINISHED_BY_MODEL, "model_id": prediction.model_id}
    return record | {name: value or None for name, value in zip(_DETAILS, details, strict=True)}


def _why_blank(report: StoredReport, task: str) -> str | None:
    if report.row.state == State.WITHDRAWN:
        return State.WITHDRAWN.value
    if report.coding.reportable is False:
        return NOT_REPORTABLE
    if human := report.coding.codes.get(task):
        return "can't tell" if human.code == CANNOT_TELL else NOT_APPLICABLE
    return report.prediction.reason(task)


def _code_columns(model: ModelDescription) -> dict[str, str]:
    """Each with its type. `predict`'s come first, in its order."""
    own = [task + end for task in model.classes for end in _PARTS]
    sources = [task + end for task in model.classes for end in _PROVENANCE]
    types = dict.fromkeys(["id", *own, "auto", "model_id", *_DETAILS, *sources], "string")
    types |= {f"{task}_confidence": "float64" for task in model.classes}
    return (
        types | {f"{task}_suggestion_seen": "boolean" for task in model.classes} | {"auto": "bool"}
    )


def _training_columns(model: ModelDescription) -> dict[str, str]:
    roles = ROLES | model.columns
    details = [name for name in (DATE, LABORATORY) if name not in model.classes]
    return dict.fromkeys([*roles.values(), *details, *model.classes, TEACH_ONLY], "string")


def _training_record(model: ModelDescription, row: Row) -> dict[str, Any] | None:
    codes = StoredReport.of(row).coding.codes
    if not (labels := {task: x.code for task, x in codes.items() if x.code not in BLANKS}):
        return None
    values = {"id": row.id, "text": row.text, "group": row.patient, CASE: row.case}
    record = {name: values[role] or None for role, name in (ROLES | model.columns).items()}
    record |= {DATE: row.date or None, LABORATORY: row.laboratory or None}
    record |= dict.fromkeys(model.classes) | labels
    return record | {TEACH_ONLY: "no" if row.sampled else "yes"}


def _batches(db: Connection, query: Select) -> Iterator[Sequence[Row]]:
    """There is always one, so that an empty desk's file has its header."""
    last, ordered = 0, query.order_by(reports.c.number).limit(BATCH_ROWS)
    while True:
        yield (rows := db.execute(ordered.where(reports.c.number > last)).all())
        if len(rows) < BATCH_ROWS:
            return
        last = rows[-1].number


def _frame(records: list[dict[str, Any]], types: dict[str, str]) -> pd.DataFrame:
    return pd.DataFrame(records, columns=list(types), dtype=object).astype(types)


def _timestamp(at: float) -> str:
    return datetime.datetime.fromtimestamp(int(at), datetime.UTC).isoformat()
