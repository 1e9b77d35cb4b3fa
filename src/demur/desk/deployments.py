"""Which model the desk uses, and what it needs to know of one without loading it."""

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from sqlalchemy import Connection, Row, select

from demur.desk.code_lists import update_code_lists
from demur.desk.folder import Desk
from demur.desk.store.schema import deployments, models
from demur.oncology.code_column import dismissal_class
from demur.oncology.codes import code_key

if TYPE_CHECKING:
    from demur.classifier.model import Model

AUTO, SCREEN = "auto", "(screen)"  # the promises that are no task's


@dataclass(frozen=True)
class ModelDescription:
    id: str
    classes: dict[str, list[str]]
    promises: dict[str, float]  # by task, and under AUTO and SCREEN where the model has those
    required: list[str]  # the tasks that AUTO's promise is about
    columns: dict[str, str]
    synthetic: bool
    screen_task: str | None  # whose classes say whether a report is reportable

    @classmethod
    def of(cls, model: "Model") -> "ModelDescription":
        certificate, classes = model.require_certificate(), model.class_names
        promises = dict(certificate.promises)
        if whole := certificate.results.get(AUTO):
            promises[AUTO] = whole.promise
        if certificate.screening:
            promises[SCREEN] = certificate.screening.promise
        dismissal = dismissal_class(classes)
        screen_task = list(classes)[dismissal[0]] if dismissal else None
        required = np.array(list(classes))[certificate.policy.required].tolist()
        return cls(
            model.id, classes, promises, required, model.columns, model.synthetic, screen_task
        )

    @property
    def form_tasks(self) -> list[str]:
        """People answer the screen's task by coding a report, or by calling it not reportable."""
        return [task for task in self.classes if task != self.screen_task]

    def screen_labels(self, reportable: bool) -> dict[str, str]:
        if not (task := self.screen_task):
            return {}
        wanted = str(int(reportable))
        return {task: next(name for name in self.classes[task] if code_key(task, name) == wanted)}


def install(desk: Desk, model: "Model") -> ModelDescription:
    """Copy a model into the desk, where training again can't replace it."""
    from demur.classifier.storage import save_model  # here, since torch is slow to import

    description = ModelDescription.of(model)
    save_model(model, desk.model_folder(model.id))
    desk.model_folder(model.id).parent.chmod(0o700)
    return description


def deploy(
    db: Connection, model: ModelDescription, reason: str, fallback_id: str | None = None
) -> None:
    if not db.scalar(select(models.c.id).where(models.c.id == model.id)):
        db.execute(models.insert(), {"id": model.id, "description": vars(model)})
    row = {"model_id": model.id, "fallback_id": fallback_id, "at": time.time(), "reason": reason}
    db.execute(deployments.insert(), row)
    update_code_lists(db, model.classes)


def deployment_history(db: Connection) -> list[Row]:
    """The one in force comes first."""
    return list(db.execute(select(deployments).order_by(deployments.c.number.desc())))


def current_model(db: Connection) -> ModelDescription:
    return described_model(db, deployment_history(db)[0].model_id)


def described_model(db: Connection, model_id: str) -> ModelDescription:
    stored = db.execute(select(models.c.description).where(models.c.id == model_id)).scalar_one()
    return ModelDescription(**stored)
