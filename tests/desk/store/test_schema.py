"""The stored format, and backups."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from demur.base.errors import InputError
from demur.desk import coding
from demur.desk.backup import copy_desk
from demur.desk.errors import StoreError
from demur.desk.folder import Desk
from demur.desk.store import schema
from demur.desk.store.database import REVISION
from tests.desk.office import ANN, Office, hl7

HERE = Path(__file__).parent


def test_the_migrations_build_the_schema_that_the_code_expects(office):
    with office.desk.reading() as db:
        assert compare_metadata(MigrationContext.configure(db), schema.metadata) == []
    assert office.desk.database.revision() == REVISION


def test_a_desk_of_the_first_schema_still_works(tmp_path, model, classifier):
    """Never edit the fixture: every later release must open it."""
    (folder := tmp_path / "desk").mkdir()
    (folder / "desk.json").write_text('{"database": null}')
    with closing(sqlite3.connect(folder / "desk.db")) as connection:
        connection.executescript((HERE / "schema_0001.sql").read_text())
    office = Office(tmp_path, Desk.open(folder))
    expected = pd.read_csv(HERE / "schema_0001.csv", dtype=str, keep_default_na=False)
    pd.testing.assert_frame_equal(office.export()[list(expected)], expected)
    office.desk.model_folder("").mkdir()
    office.desk.model_folder(expected.model_id[0]).symlink_to(model)
    office.add(hl7(("35265-8", "a later addendum"), sent="20250101"))
    assert "stored words" in office.rows(schema.texts)[1].text


def test_a_desk_of_a_later_release_is_refused(office):
    with office.desk.writing() as db:
        db.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(InputError, match="newer release"):
        Desk.open(office.desk.folder)


def test_the_database_refuses_to_overwrite_history(office, fresh):
    office.add(fresh[:20])
    office.finish()
    with pytest.raises(StoreError), office.desk.writing() as db:
        db.execute(schema.codings.update(), {"user": "bob"})
    assert {row.user for row in office.rows(schema.codings)} == {"ann"}


def test_a_backup_restores_every_row_and_goes_on_working(office, fresh, run, tmp_path, request):
    office.set(audit_share=0.3)
    office.add(fresh[:60])
    office.add(hl7(("22637-3", "refund")))
    office.finish()
    office.do(coding.add_note, 1, ANN, "a note")
    before = office.dump()
    run("desk", "backup", office.desk.folder, "--out", tmp_path / "backup")
    options = (
        []
        if office.desk.database.is_sqlite
        else ["--database", request.getfixturevalue("postgres")()]
    )
    run("desk", "restore", tmp_path / "backup", tmp_path / "restored", *options)
    with Desk.open(tmp_path / "restored") as desk:
        restored = Office(tmp_path, desk)
        assert restored.dump() == before
        restored.add(fresh[50:90])
        restored.finish()
        assert len(restored.export()) == 91
        with pytest.raises(InputError, match="already holds a desk"):
            copy_desk(office.desk, tmp_path / "third", desk.url.render_as_string(False))
