"""Putting a new model to work once it has been compared, and going back to the one before."""

import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from sqlalchemy import ColumnElement, exists, select

from demur.base.errors import InputError
from demur.classifier.classifier import load
from demur.classifier.storage import load_model
from demur.corpus.column_names import LABORATORY, ColumnNames
from demur.desk.deployments import (
    current_model,
    deploy,
    deployment_history,
    described_model,
    install,
)
from demur.desk.errors import ConflictError
from demur.desk.export import export_training
from demur.desk.folder import Desk
from demur.desk.predictions import predictions_of
from demur.desk.reports import CURRENT_TEXT, StoredReport, record_prediction, with_answers
from demur.desk.store.schema import State, leases, reports, texts
from demur.desk.store.values import log_event
from demur.desk.suspensions import active_suspensions, under_suspensions
from demur.workflows.compare import CompareResult, compare

FEWEST_COMPARED = 50  # with fewer reports, even a far worse model passes for "can't tell"
_READ, _WRITE = 4096, 50  # reports a transaction


@dataclass(frozen=True)
class PromotionResult:
    model_id: str  # in force
    comparison: CompareResult | None = None
    rescored: int = 0

    @property
    def failed(self) -> bool:
        return bool(self.comparison and self.comparison.failed)

    def __str__(self) -> str:
        outcome = f"The desk uses {self.model_id}, and rescored {self.rescored:,} open reports."
        if self.failed:
            outcome = f"The new model is not promoted: the desk keeps {self.model_id}."
        return f"{self.comparison}\n{outcome}" if self.comparison else outcome


def promote(
    desk: Desk, model: Path, data: Sequence[Path] = (), columns: ColumnNames = ColumnNames()
) -> PromotionResult:
    """Without `data`, the models are compared on the desk's blind sample.

    Naming the model that is in force finishes a rescoring that was interrupted.
    """
    with desk.exclusive():
        with desk.reading() as db:
            current = current_model(db)
        new, compared = load_model(model), None
        if new.id != current.id:
            if set(new.class_names) != set(current.classes):
                raise InputError(f"The new model must have the tasks {', '.join(current.classes)}.")
            compared = _compare(desk, current.id, model, data, columns)
            if compared.failed:
                return PromotionResult(current.id, compared)
            description = install(desk, new)
            reason = f"No worse than {current.id} on {compared.comparison.reports:,} reports."
            with desk.writing() as db:
                deploy(db, description, reason, fallback_id=current.id)
                log_event(db, None, f"Promoted the model {new.id}.")
        return PromotionResult(new.id, compared, _rescore(desk, new.id))


def roll_back(desk: Desk, user: str | None = None, leaving: str | None = None) -> PromotionResult:
    """To the model that the present one replaced. Its audit and suspensions come back with it.

    `leaving` names the present one, so that a form sent twice goes back only once.
    """
    with desk.exclusive():
        with desk.writing() as db:
            present, *earlier = deployment_history(db)
            if leaving not in (None, present.model_id):
                raise ConflictError(
                    f"The desk uses {present.model_id} by now: nothing was changed."
                )
            if (model_id := present.fallback_id) is None:
                raise InputError("This is the desk's first model: there is none to go back to.")
            fallback = next(each.fallback_id for each in earlier if each.model_id == model_id)
            reason = f"Rolled back from {present.model_id}."
            deploy(db, described_model(db, model_id), reason, fallback)
            log_event(db, user, f"Rolled back to the model {model_id}.")
        return PromotionResult(model_id, rescored=_rescore(desk, model_id))


def _compare(
    desk: Desk, current_id: str, model: Path, data: Sequence[Path], columns: ColumnNames
) -> CompareResult:
    with tempfile.TemporaryDirectory(prefix=".demur-", dir=desk.folder) as scratch:
        if not data:
            data, columns = [Path(scratch, "sample.parquet")], ColumnNames()
            if not export_training(desk, data[0], only_sample=True):
                raise InputError("Nobody has coded the blind sample yet: name labelled DATA.")
        result = compare(
            desk.model_folder(current_id), model, data, columns, Path(scratch, "c.json")
        )
    labelled = max(each.labelled for each in result.comparison.tasks.values())
    if labelled < FEWEST_COMPARED:
        raise InputError(
            f"Only {labelled} labelled reports are new to both models, and {FEWEST_COMPARED} are "
            "needed: name labelled DATA, or wait for more of the blind sample."
        )
    return result


def _rescore(desk: Desk, model_id: str) -> int:
    """The open reports, but for those that someone is working on. They get one drift check."""
    classifier, count = load(desk.model_folder(model_id)), 0
    is_stale = (
        (reports.c.state == State.OPEN)
        & (reports.c.model_id != model_id)
        & ~exists().where(leases.c.report == reports.c.number, leases.c.until > time.time())
    )
    for batch in classifier.feed(_frames(desk, is_stale)):
        numbers = batch.reports["number"].tolist()
        found = dict(zip(numbers, predictions_of(classifier.model, batch), strict=True))
        for start in range(0, len(numbers), _WRITE):
            chunk = reports.c.number.in_(numbers[start : start + _WRITE])
            with desk.writing(sync=False) as db:
                active = active_suspensions(db)
                for row in db.execute(with_answers().where(chunk, is_stale)).all():
                    prediction = under_suspensions(found[row.number], row.laboratory, active)
                    record_prediction(db, StoredReport.of(row), prediction)
                    count += 1
    return count


def _frames(desk: Desk, wanted: ColumnElement[bool]) -> Iterator[pd.DataFrame]:
    query = select(reports.c.number, reports.c.laboratory, texts.c.text).join(texts, CURRENT_TEXT)
    query = query.where(wanted, texts.c.text.is_not(None)).execution_options(yield_per=_READ)
    with desk.reading() as db:
        for batch in db.execute(query).partitions():
            yield pd.DataFrame(batch, columns=["number", LABORATORY, "text"])
