"""A desk's folder: its models, its locks, and its database or the address of one."""

import hashlib
import json
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Self

from demur.base.errors import InputError
from demur.base.writing import write_json
from demur.desk.errors import ConflictError
from demur.desk.store.database import REVISION, Database, database_url
from demur.desk.store.locks import locked
from demur.desk.store.values import SALT, get_value

MARKER, DATABASE, MODELS = "desk.json", "desk.db", "models"


class Desk:
    def __init__(self, folder: Path, database: str | None = None) -> None:
        self.folder, self._address = folder, database
        self.url = database_url(database, folder / DATABASE)
        self.database = Database(self.url, folder / "write.lock")
        self.reading, self.writing = self.database.reading, self.database.writing

    @classmethod
    def open(cls, folder: Path) -> Self:
        """An older schema is migrated."""
        try:
            desk = cls(folder, json.loads((folder / MARKER).read_bytes())["database"])
        except (FileNotFoundError, NotADirectoryError):
            raise InputError(f"{folder} is not a desk: make one with demur desk init.") from None
        except (ValueError, LookupError, TypeError):
            raise InputError(f"{folder / MARKER} is damaged: restore the desk.") from None
        absent = desk.database.is_sqlite and not Path(str(desk.url.database)).exists()
        if absent or (revision := desk.database.revision()) is None:
            raise InputError(f"The database of {folder} is missing or empty: restore the desk.")
        if revision != REVISION:
            with desk.writing() as db:
                desk.database.migrate(db)
        return desk

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

    def prepare(self) -> None:
        """Make the files of a new desk private, and refuse a database that has one already."""
        self.folder.chmod(0o700)
        if self.database.is_sqlite:
            Path(str(self.url.database)).touch(0o600)  # its log inherits the mode
        if self.database.revision():
            raise InputError("That database already holds a desk: name an empty one.")

    def write_marker(self) -> None:
        address = self._address and self.url.render_as_string(hide_password=False)
        write_json({"database": address}, self.folder / MARKER)

    def model_folder(self, model_id: str) -> Path:
        return self.folder / MODELS / model_id

    def secret_key(self) -> str:
        """It signs the cookies. A backup leaves it out."""
        path = self.folder / "secret.json"
        if not path.exists():
            write_json(secrets.token_hex(32), path)
        return json.loads(path.read_bytes())

    @cached_property
    def salt(self) -> bytes:
        with self.reading() as db:
            return bytes.fromhex(get_value(db, SALT))

    def digest(self, *parts: str) -> str:
        """It recognises a text or an id that is no longer stored."""
        content = "\0".join(parts).encode(errors="replace")
        return hashlib.sha256(self.salt + content).hexdigest()[:32]

    @contextmanager
    def exclusive(self, wait: bool = True) -> Iterator[None]:
        """For work of many transactions, such as adding, that other such work must not overlap."""
        with ExitStack() as stack:
            try:
                stack.enter_context(locked(self.folder / "job.lock", wait))
            except BlockingIOError:
                raise ConflictError("Reports are being added or rescored: try later.") from None
            yield
