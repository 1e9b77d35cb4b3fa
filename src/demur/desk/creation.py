"""Making a new desk."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from demur.base.errors import InputError
from demur.base.files import replacing_folder
from demur.classifier.storage import load_model
from demur.corpus.synthetic.names import demo_names
from demur.desk.code_lists import read_name_tables
from demur.desk.deployments import deploy, install
from demur.desk.folder import MARKER, Desk
from demur.desk.settings import DeskSettings
from demur.desk.store.values import LAST_REPORT, NAMES, SALT, SETTINGS, set_value


def create_desk(
    folder: Path,
    model: Path,
    database: str | None = None,
    names: Sequence[Path] = (),
    settings: DeskSettings | None = None,
) -> None:
    loaded, tables = load_model(model), read_name_tables(names)
    if loaded.synthetic and not tables:
        tables = [demo_names()]
    with new_desk(folder, database) as desk:
        description = install(desk, loaded)
        with desk.writing() as db:
            desk.database.migrate(db)
            set_value(db, SALT, secrets.token_hex(16))
            set_value(db, SETTINGS, vars(settings or DeskSettings()))
            set_value(db, NAMES, tables)
            set_value(db, LAST_REPORT, 0)
            deploy(db, description, "The desk's first model.")


@contextmanager
def new_desk(folder: Path, database: str | None) -> Iterator[Desk]:
    """A desk with an empty database, which appears at `folder` if the block succeeds."""
    if (folder / MARKER).exists():
        raise InputError(f"{folder} is a desk already: name a new folder.")
    with replacing_folder(folder, marker=MARKER) as draft, Desk(draft, database) as desk:
        desk.prepare()
        yield desk
        desk.write_marker()
