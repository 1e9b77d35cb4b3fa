"""MLflow's database and artifacts, in `mlruns/` of the project, wherever that has been moved."""

import fcntl
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from demur.pipeline.paths import project_folder
from demur.pipeline.work import TrackedRun

# A tag of demur's experiments. Without it the UI opens on a page about tracing language models.
EXPERIMENT_KIND = ("mlflow.experimentKind", "custom_model_development")
_PATH_COLUMNS = {
    "experiments": ["artifact_location"],
    "runs": ["artifact_uri"],
    "logged_models": ["artifact_location"],
    "model_versions": ["storage_location", "source"],
}


def folder() -> Path:
    return (project_folder() / "mlruns").resolve()


def open_store() -> str:
    """Make the store ready, and return its tracking address."""
    from sqlalchemy import URL  # slow to import, and every run imports this module

    folder().mkdir(exist_ok=True)
    with suppress(FileExistsError):  # where a plain `mlflow ui` looks
        (project_folder() / "mlflow.db").symlink_to("mlruns/mlflow.db")
    if _has_tables():
        _follow_move()
    return URL.create("sqlite", database=str(_database())).render_as_string()


def artifacts() -> str:
    return (folder() / "artifacts").as_uri()


@contextmanager
def locked() -> Iterator[None]:
    """Parallel experiments take turns, since each creates what it finds missing."""
    folder().mkdir(exist_ok=True)
    with (folder() / "lock").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def has_run(name: str, run: TrackedRun) -> bool:
    """`Registry.has_run` without importing MLflow, because every run asks."""
    query = """
        SELECT 1 FROM model_versions JOIN runs ON run_uuid = run_id
        WHERE model_versions.name = ? AND version = ? AND run_id = ? AND lifecycle_stage = 'active'
    """
    with locked():
        return _has_tables() and bool(_select(query, name, int(run.version), run.run_id))


def _database() -> Path:
    return folder() / "mlflow.db"


def _connect() -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(_database(), timeout=60))


def _select(query: str, *values: object) -> list[object]:
    with _connect() as connection:
        return [row[0] for row in connection.execute(query, values)]


def _has_tables() -> bool:
    """A first run that was interrupted leaves only some, and MLflow then adds the rest."""
    tables = _select("SELECT name FROM sqlite_master") if _database().exists() else []
    return set(_PATH_COLUMNS) <= set(tables)


def _follow_move() -> None:
    """MLflow stores absolute paths, which a moved project leaves behind."""
    query = """
        SELECT artifact_location FROM experiments JOIN experiment_tags USING (experiment_id)
        WHERE key = ? AND value = ? AND artifact_location LIKE 'file:%/artifacts'
    """
    earlier = set(_select(query, *EXPERIMENT_KIND)) - {artifacts()}
    with _connect() as connection, connection:
        for location in earlier:
            for table, columns in _PATH_COLUMNS.items():
                for column in columns:
                    connection.execute(
                        f"UPDATE {table} SET {column} = replace({column}, ?, ?)",
                        [location, artifacts()],
                    )
