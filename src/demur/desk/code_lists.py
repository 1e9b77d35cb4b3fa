"""The codes that a coder can choose from, and their names."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from sqlalchemy import Connection, func, select

from demur.base.errors import InputError
from demur.corpus.labels import spellings
from demur.corpus.lookups import read_rows
from demur.desk.store.schema import code_names
from demur.desk.store.values import NAMES, get_value
from demur.oncology.code_lists import NameTable, code_list, is_well_formed

NO_CODE, CANNOT_TELL = "(no code applies)", "(can't tell)"
BLANKS = (NO_CODE, CANNOT_TELL)


def read_name_tables(paths: Iterable[Path]) -> list[NameTable]:
    tables = (read_rows(path, ("code", "name"), ("task",)) for path in paths)
    return [[row for row in table if row["code"]] for table in tables]


def update_code_lists(db: Connection, classes: Mapping[str, Sequence[str]]) -> None:
    """From a model's classes and the desk's tables of names. No code is ever taken away."""
    tables = get_value(db, NAMES)
    for task, own in classes.items():
        codes = all_codes(db, task) | code_list(task, own, tables)
        db.execute(code_names.delete().where(code_names.c.task == task))
        rows = [{"task": task, "code": code, "name": name} for code, name in codes.items()]
        db.execute(code_names.insert(), rows)


def all_codes(db: Connection, task: str) -> dict[str, str]:
    query = select(code_names.c.code, code_names.c.name).where(code_names.c.task == task)
    return dict(db.execute(query.order_by(code_names.c.code)).all())


def count_codes(db: Connection) -> int:
    return db.execute(select(func.count()).select_from(code_names)).scalar_one()


def names_of(db: Connection, codes: Iterable[str]) -> dict[tuple[str, str], str]:
    """By task and code."""
    rows = db.execute(select(code_names).where(code_names.c.code.in_(set(codes))))
    return {(task, code): name for task, code, name in rows}


def accept_code(db: Connection, task: str, classes: Sequence[str], typed: str, is_new: bool) -> str:
    """What a coder typed, spelt as the model spells it. A word that is no known code may be a
    slip, so it is taken only if they say that it `is_new`.
    """
    if typed in BLANKS or typed in classes:
        return typed
    known = all_codes(db, task)
    code = spellings({typed: 1}, task, [*classes, *known])[typed] if typed.isprintable() else None
    if code in known:
        return code
    well_formed = code and is_well_formed(task, classes, code)
    if code is None or well_formed is False or not (well_formed or is_new):
        raise InputError(f"That is not a code for {task}: choose one from its list.")
    db.execute(code_names.insert(), {"task": task, "code": code, "name": ""})
    return code
