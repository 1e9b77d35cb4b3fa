"""A stored report: the model's answer, people's codes, and the state that follows from them."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, Select, and_, select

from demur.desk.errors import NotFoundError
from demur.desk.predictions import Prediction
from demur.desk.store.schema import Queue, State, codings, predictions, reports, texts

FINISHED_BY_MODEL = (State.AUTO, State.DISMISSED)


class HumanCode(NamedTuple):
    code: str  # or one of the BLANKS
    user: str
    at: float
    model_id: str  # that had scored the report
    suggestion_seen: bool


@dataclass(frozen=True)
class Coding:
    """People's answers for one version of a report's text."""

    reportable: bool | None = None  # None: no person has finished it
    codes: dict[str, HumanCode] = field(default_factory=dict)

    @classmethod
    def load(cls, stored: Mapping[str, Any] | None) -> "Coding":
        if not stored:
            return cls()
        codes = {task: HumanCode(*each) for task, each in stored["codes"].items()}
        return cls(stored["reportable"], codes)

    @property
    def is_finished(self) -> bool:
        return self.reportable is not None


@dataclass(frozen=True)
class StoredReport:
    row: Row  # of `reports`
    prediction: Prediction
    coding: Coding

    @classmethod
    def of(cls, row: Row) -> "StoredReport":
        """From a row of `with_answers`."""
        return cls(row, Prediction(*row.predicted), Coding.load(row.coded))

    @property
    def number(self) -> int:
        return self.row.number

    def machine_codes(self) -> dict[str, str]:
        """Those that no person has replaced."""
        if self.row.state == State.WITHDRAWN:
            return {}
        return _standing(self.prediction, self.coding)


def with_answers() -> Select:
    """Reports, each with the prediction and the coding that stand."""
    number = reports.c.number
    predicted = and_(predictions.c.report == number, predictions.c.revision == reports.c.prediction)
    coded = and_(codings.c.report == number, codings.c.revision == reports.c.coding)
    contents = predictions.c.content.label("predicted"), codings.c.content.label("coded")
    query = select(reports, *contents, predictions.c.at.label("predicted_at"))
    return query.join(predictions, predicted).outerjoin(codings, coded)


CURRENT_TEXT = and_(texts.c.report == reports.c.number, texts.c.version == reports.c.version)
_WITH_ANSWERS = with_answers()


def load_report(db: Connection, number: int) -> StoredReport:
    if row := db.execute(_WITH_ANSWERS.where(reports.c.number == number)).first():
        return StoredReport.of(row)
    raise NotFoundError("There is no such report. It may have been erased.")


def load_text(db: Connection, report: StoredReport) -> str | None:
    """None if it has been dropped."""
    own = texts.c.report == report.number, texts.c.version == report.row.version
    return db.scalar(select(texts.c.text).where(*own))


def status_columns(
    prediction: Prediction, coding: Coding, sampled: bool, corrected: bool
) -> dict[str, Any]:
    """The columns of `reports` that follow from its answers. A correction needs a person."""
    open_fields = prediction.open_fields()
    # A machine code that a person left standing may have been withheld since.
    finished = coding.reportable is False or (
        coding.is_finished and open_fields.keys() <= coding.codes.keys()
    )
    if finished:
        state = State.CODED if coding.reportable else State.NOT_REPORTABLE
    elif corrected or prediction.withheld:
        state = State.OPEN
    else:
        state = State.DISMISSED if prediction.dismissed else State.OPEN
        state = State.AUTO if prediction.auto else state
    queue = Queue.BLIND if sampled else Queue.ORDINARY if state is State.OPEN else None
    return {
        "model_id": prediction.model_id,
        "state": state.value,
        "queue": None if finished else queue and queue.value,
        "machine_codes": _lines(_standing(prediction, coding)),
        "open_fields": _lines(open_fields),
    }


def record_prediction(db: Connection, report: StoredReport, prediction: Prediction) -> None:
    """A new answer for the same text. A report that waits for a manager stays there."""
    row, now = report.row, time.time()
    revision = row.revision + 1
    entry = {"report": row.number, "revision": revision, "version": row.version, "at": now}
    db.execute(predictions.insert(), entry | {"content": prediction})
    status = status_columns(prediction, report.coding, row.sampled, row.version > 1)
    if row.queue == Queue.MANAGER:
        del status["queue"]
    update_report(db, row.number, revision=revision, prediction=revision, **status)


def update_report(db: Connection, number: int, **columns: Any) -> None:
    changed = columns | {"changed_at": time.time()}
    db.execute(reports.update().where(reports.c.number == number), changed)


def _standing(prediction: Prediction, coding: Coding) -> dict[str, str]:
    if coding.reportable is False:
        return {}
    return {task: code for task, code in prediction.codes().items() if task not in coding.codes}


def _lines(values: Mapping[str, str]) -> str:
    return "".join([f"\n{task}={value}" for task, value in values.items()]) + "\n"
