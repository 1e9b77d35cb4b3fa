"""A backup is a desk of its own on SQLite, so it can be restored to either database."""

import shutil
from pathlib import Path

from sqlalchemy import Connection, func, select

from demur.desk.creation import new_desk
from demur.desk.folder import Desk
from demur.desk.store import schema

_BATCH = 2000
_TRANSIENT = (schema.tokens, schema.leases, schema.failed_sign_ins)


def copy_desk(source: Desk, folder: Path, database: str | None = None) -> int:
    """As of one moment, while people go on working. Returns the number of reports."""
    with new_desk(folder, database) as copy, source.reading() as old, copy.writing() as new:
        copy.database.migrate(new)
        for table in schema.metadata.sorted_tables:
            if table not in _TRANSIENT:
                rows = old.execute(select(table).execution_options(yield_per=_BATCH)).mappings()
                for batch in rows.partitions():
                    new.execute(table.insert(), list(map(dict, batch)))
        if not copy.database.is_sqlite:
            _advance_sequences(new)
        for model_id in old.scalars(select(schema.models.c.id)):
            shutil.copytree(source.model_folder(model_id), copy.model_folder(model_id))
        return new.execute(select(func.count()).select_from(schema.reports)).scalar_one()


def _advance_sequences(db: Connection) -> None:
    """PostgreSQL does not move a sequence past numbers that were inserted as they were."""
    for table in schema.metadata.sorted_tables:
        if (column := table.autoincrement_column) is not None:
            sequence = func.pg_get_serial_sequence(table.name, column.name)
            db.execute(select(func.setval(sequence, func.max(column))))
