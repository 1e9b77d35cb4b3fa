"""Connections and transactions, alike on SQLite and PostgreSQL."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, IntegrityError

from demur.base.errors import InputError
from demur.desk.errors import StoreError
from demur.desk.store.locks import locked

REVISION = "0001"
CONNECTIONS = 16
_WRITERS_LOCK = 0x64656D7572  # any number that other users of the database don't take
_compact = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class Database:
    """Readers see one moment and never wait. Writers take turns, so each acts on what it read."""

    def __init__(self, url: URL, lock: Path) -> None:
        self.is_sqlite, self._lock = url.get_backend_name() == "sqlite", lock
        # Parameters are report text, which an error's message must not quote.
        self.engine = create_engine(
            url,
            hide_parameters=True,
            json_serializer=_compact,
            pool_size=CONNECTIONS,
            pool_use_lifo=True,
            pool_pre_ping=not self.is_sqlite,
        )
        if self.is_sqlite:
            event.listen(self.engine, "connect", _configure_sqlite)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        snapshot = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
        with _plain_errors(), self.engine.begin() as db:
            db.exec_driver_sql("BEGIN" if self.is_sqlite else snapshot)
            yield db

    @contextmanager
    def writing(self, sync: bool = True) -> Iterator[Connection]:
        """What the block wrote is on disk when it ends, or else none of it is.

        Without `sync` it outlives the process, but a power cut may take it until the next that has.
        """
        if self.is_sqlite:
            start = f"PRAGMA synchronous={'FULL' if sync else 'NORMAL'}", "BEGIN IMMEDIATE"
        else:
            start = (
                f"SET LOCAL synchronous_commit={'on' if sync else 'off'}",
                f"SELECT pg_advisory_xact_lock({_WRITERS_LOCK})",
            )
        # SQLite's own waiters poll, so a busy `add` would starve the coders. A lock's are woken.
        with _plain_errors(), self.engine.connect() as db, locked(self._lock), db.begin():
            for statement in start:
                db.exec_driver_sql(statement)
            yield db

    def checkpoint(self) -> None:
        """Left to itself, SQLite does this in some commit, while the other writers wait."""
        if self.is_sqlite:
            with _plain_errors(), self.engine.connect() as db:
                db.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)")

    def revision(self) -> str | None:
        """Of the schema; None if the database has no desk."""
        with self.reading() as db:
            if not self.engine.dialect.has_table(db, "alembic_version"):
                return None
            return db.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()

    def migrate(self, db: Connection) -> None:
        from alembic import command, config, util  # here, since it is slow to import

        settings = config.Config(attributes={"connection": db})
        settings.set_main_option("script_location", "demur.desk.store:migrations")
        try:
            command.upgrade(settings, "head")
        except util.CommandError:
            raise InputError("This desk was made by a newer release: upgrade demur.") from None

    def purge(self) -> bool:
        """Clear deleted rows out of the database's files. False if a long reader prevents it."""
        with _plain_errors(), self.engine.connect() as db:
            if not self.is_sqlite:
                db.execution_options(isolation_level="AUTOCOMMIT").exec_driver_sql("VACUUM")
                return True
            with locked(self._lock):
                return not db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()

    def close(self) -> None:
        self.engine.dispose()


def database_url(name: str | None, default: Path) -> URL:
    """An error never repeats the name, which may hold a password."""
    try:
        url = make_url(name) if name else URL.create("sqlite", database=str(default))
    except (ArgumentError, ValueError):
        url = URL.create("unknown")
    if url.get_backend_name() in ("postgresql", "postgres"):
        return url.set(drivername="postgresql+psycopg")
    if url.drivername == "sqlite" and url.database and url.database != ":memory:":
        return url.set(database=str(Path(url.database).resolve()))
    raise InputError("--database must look like postgresql://user@host/name or sqlite:///file.")


def _configure_sqlite(connection: sqlite3.Connection, _: Any) -> None:
    connection.isolation_level = None  # transactions are begun above, so that they cover reads too
    connection.execute("PRAGMA page_size=8192")  # a report of 2 KB would waste half a default page
    for pragma in ("journal_mode=WAL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except DBAPIError as error:
        # A violated constraint's message may quote the row.
        cause = "a constraint was violated" if isinstance(error, IntegrityError) else error.orig
        line = str(cause).partition("\n")[0].rstrip(".")
        raise StoreError(f"The database failed: {line}. What was saved before is safe.") from None
