"""MLflow's database and artifacts, in `mlruns/` of the project, wherever that has been moved."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

NAME = "demur"  # of the experiment and of the registered model
_PATH_COLUMNS = {
    "experiments": ["artifact_location"],
    "runs": ["artifact_uri"],
    "logged_models": ["artifact_location"],
    "model_versions": ["storage_location", "source"],
}


def folder() -> Path:
    # An experiment that DVC runs in a temporary copy still belongs to the project.
    return Path(os.environ.get("DVC_ROOT", "."), "mlruns").resolve()


def open_store() -> str:
    """Make the store ready, and return its tracking address."""
    database = folder() / "mlflow.db"
    database.parent.mkdir(exist_ok=True)
    link = folder().with_name("mlflow.db")  # where a plain `mlflow ui` looks
    if not os.path.lexists(link):
        link.symlink_to("mlruns/mlflow.db")
    if database.exists():
        _follow_move(database)
    return f"sqlite:///{database}"


def artifacts() -> str:
    return (folder() / "artifacts").as_uri()


def _follow_move(database: Path) -> None:
    """MLflow stores absolute paths, which a moved project leaves behind."""
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        found = connection.execute(
            "SELECT artifact_location FROM experiments WHERE name = ?", [NAME]
        ).fetchone()
        if found is None or found[0] == artifacts():
            return
        for table, columns in _PATH_COLUMNS.items():
            for column in columns:
                connection.execute(
                    f"UPDATE {table} SET {column} = replace({column}, ?, ?)",
                    [found[0], artifacts()],
                )
