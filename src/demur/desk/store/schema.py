"""The tables. This is a stored format: every change needs a migration.

Times are seconds since 1970. `predictions`, `codings`, `notes` and `reads` are history: triggers
refuse to update them, and only erasure and retention delete from them.
"""

from enum import StrEnum
from typing import Any

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    literal_column,
)


class State(StrEnum):
    OPEN = "open"
    AUTO = "auto"
    DISMISSED = "dismissed"  # by the model
    CODED = "coded"
    NOT_REPORTABLE = "not reportable"  # says a person
    WITHDRAWN = "withdrawn"


class Queue(StrEnum):
    """Where a report waits. One in the blind sample waits even if the model has finished it."""

    ORDINARY = "ordinary"
    BLIND = "blind"
    MANAGER = "manager"


def _required(name: str, kind: Any, **options: Any) -> Column:
    return Column(name, kind, nullable=False, **options)


def _serial() -> Column:
    return Column("number", Integer, primary_key=True)


def _report(**options: Any) -> Column:
    return Column("report", ForeignKey("reports.number", ondelete="CASCADE"), **options)


def _user(name: str = "user", **options: Any) -> Column:
    return Column(name, ForeignKey("users.name"), **options)


metadata = MetaData()

settings = Table(
    "settings", metadata, Column("name", Text, primary_key=True), _required("value", JSON)
)

users = Table(
    "users",
    metadata,
    Column("name", Text, primary_key=True),
    _required("role", Text),
    Column("password_hash", Text),  # null: no password signs them in
    _required("active", Boolean),
)

tokens = Table(
    "tokens",
    metadata,
    Column("digest", Text, primary_key=True),
    _required("kind", Text),
    _user(nullable=False),
    _required("issued_at", Double),
    _required("used_at", Double),
    Column("search", JSON),  # here, so that its words are in no URL or cookie
    Column("queue_filter", JSON),
)

failed_sign_ins = Table(
    "failed_sign_ins",
    metadata,
    _serial(),
    _required("name_digest", Text),  # people type passwords into the field for names
    _required("address", Text),
    _required("at", Double),
)

models = Table(
    "models", metadata, Column("id", Text, primary_key=True), _required("description", JSON)
)

deployments = Table(
    "deployments",
    metadata,
    _serial(),
    Column("model_id", ForeignKey("models.id"), nullable=False),
    Column("fallback_id", ForeignKey("models.id")),  # what a rollback returns to
    _required("at", Double),
    _required("reason", Text),
)

code_names = Table(
    "code_names",
    metadata,
    Column("task", Text, primary_key=True),
    Column("code", Text, primary_key=True),
    _required("name", Text),
)

reports = Table(
    "reports",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
    _required("id", Text),  # unique on this desk
    _required("sent_id", Text),
    _required("patient", Text),  # blank if unknown, like the next five
    _required("patient_key", Text),
    _required("authority", Text),
    _required("case", Text),
    _required("laboratory", Text),
    _required("date", Text),
    _required("day", Text),  # of `date` or else of arrival, as 2024-01-31
    _required("received_at", Double),
    _required("changed_at", Double),
    _required("sampled", Boolean),  # drawn on arrival, whatever the model said
    _required("version", Integer),  # of the text
    _required("revision", Integer),  # counts every change, so that a stale form is noticed
    _required("prediction", Integer),  # the revision of the one that stands
    Column("coding", Integer),  # likewise
    _required("model_id", Text),
    _required("state", Text),
    Column("queue", Text),
    _required("machine_codes", Text),  # lines of task=code, for filters
    _required("open_fields", Text),  # lines of task=reason
    Index("reports_by_id", "sent_id"),
    Index("reports_by_patient", "patient_key"),
    Index("reports_by_queue", "queue", "received_at", "number"),
    Index("reports_by_state", "state", "sampled"),
)
# Most reports have no case, and stay out of this index.
HAS_CASE = reports.c.case > literal_column("''")
Index("reports_by_case", reports.c.case, sqlite_where=HAS_CASE, postgresql_where=HAS_CASE)

texts = Table(
    "texts",
    metadata,
    _report(primary_key=True),
    Column("version", Integer, primary_key=True),
    _required("at", Double),
    _required("digest", Text),
    Column("text", Text),  # null once it is dropped
)

messages = Table(
    "messages",
    metadata,
    _report(primary_key=True),
    Column("digest", Text, primary_key=True),
    _required("position", Integer),  # in the order of arrival
    Column("content", JSON(none_as_null=True)),  # null once it is dropped
)

predictions = Table(
    "predictions",
    metadata,
    _report(primary_key=True),
    Column("revision", Integer, primary_key=True),
    _required("version", Integer),
    _required("at", Double),
    _required("content", JSON),
)

codings = Table(
    "codings",
    metadata,
    _report(primary_key=True),
    Column("revision", Integer, primary_key=True),
    _required("version", Integer),
    _required("at", Double),
    _user(nullable=False),
    _required("is_undo", Boolean),
    _required("blind", Boolean),
    Column("seconds", Double),
    _required("content", JSON),  # all of people's codes as they then stood
    Index("codings_by_user", "user", "at"),
    Index("codings_by_time", "at"),
)

notes = Table(
    "notes",
    metadata,
    _serial(),
    _report(nullable=False, index=True),
    _required("at", Double),
    _user(nullable=False),
    _required("kind", Text),
    _required("text", Text),
)

leases = Table(
    "leases",
    metadata,
    _report(primary_key=True),
    _user(nullable=False, unique=True),
    _required("since", Double),
    _required("until", Double),
)

skips = Table("skips", metadata, _report(primary_key=True), _user(primary_key=True))

checks = Table(
    "checks",
    metadata,
    _serial(),
    _required("model_id", Text),
    _required("promise", Text),
    _required("report", Integer, index=True),  # an erased report still counts
    _required("version", Integer),
    _required("at", Double),
    Column("position", Integer),  # among this promise's; null if its patient already counts
    Column("is_right", Boolean),  # null: no verdict, as after an undo
    _required("disputed", Boolean),
    _user("settled_by"),
    UniqueConstraint("model_id", "promise", "position", name="checks_in_order"),
    Index("checks_by_outcome", "model_id", "promise", "is_right", "position"),
    Index("checks_in_dispute", "disputed", "report"),
)

suspensions = Table(
    "suspensions",
    metadata,
    _serial(),
    _required("model_id", Text),
    _required("cause", Text),
    _required("promise", Text),
    Column("code", Text),  # null: every class
    Column("laboratory", Text),  # null: every laboratory
    _required("evidence", Text),
    _required("first_report", Integer),  # codes are in doubt from this one on
    _required("at", Double),
    Column("lifted_at", Double),
    _user("lifted_by"),
    Column("lifted_because", Text),
    Column("lifted_after", Integer),  # the last check's position or, for drift, the last report
)

intake = Table(
    "intake",
    metadata,
    Column("day", Text, primary_key=True),
    Column("laboratory", Text, primary_key=True),
    _required("reports", Integer),
    _required("automated", Integer),
    _required("unfamiliar", Integer),
    _required("drifted", Integer),
)

reads = Table(
    "reads",
    metadata,
    _serial(),
    _required("report", Integer, index=True),  # it outlives an erased report
    _user(nullable=False, index=True),
    _required("at", Double),
)

events = Table(
    "events",
    metadata,
    _serial(),
    _required("at", Double),
    _user(),  # null: the command line
    _required("what", Text),
)

erasures = Table("erasures", metadata, Column("digest", Text, primary_key=True))
