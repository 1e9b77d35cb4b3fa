"""Single values that the desk keeps under a name, and its log of events."""

import time
from typing import Any

from sqlalchemy import Connection, select

from demur.desk.settings import DeskSettings
from demur.desk.store.schema import events, settings

SETTINGS, SALT, NAMES, LAST_REPORT = "settings", "salt", "names", "last_report"


def get_value(db: Connection, name: str) -> Any:
    return db.scalar(select(settings.c.value).where(settings.c.name == name))


def set_value(db: Connection, name: str, value: Any) -> None:
    if not db.execute(settings.update().where(settings.c.name == name), {"value": value}).rowcount:
        db.execute(settings.insert(), {"name": name, "value": value})


def get_settings(db: Connection) -> DeskSettings:
    return DeskSettings.of(get_value(db, SETTINGS))


def log_event(db: Connection, user: str | None, what: str) -> None:
    """`what` holds no text and no id."""
    db.execute(events.insert(), {"at": time.time(), "user": user, "what": what})
