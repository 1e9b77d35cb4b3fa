"""Alembic's entry point. `Database.migrate` supplies the connection and its transaction."""

from alembic import context

from demur.desk.store.schema import metadata

context.configure(context.config.attributes["connection"], target_metadata=metadata)
context.run_migrations()
