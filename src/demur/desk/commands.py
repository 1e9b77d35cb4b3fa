"""The work of `demur desk`'s commands. Each imports what it needs, since torch is slow to load."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from demur.base.errors import InputError
from demur.corpus.column_names import ColumnNames
from demur.desk import accounts
from demur.desk.accounts import Role, TokenKind
from demur.desk.folder import Desk
from demur.desk.settings import DeskSettings

if TYPE_CHECKING:
    from demur.desk.adding import AddResult
    from demur.desk.promotion import PromotionResult


def init(
    folder: Path, model: Path, database: str | None, names: Sequence[Path], audit_share: float
) -> str:
    from demur.desk.creation import create_desk

    create_desk(folder, model, database, names, DeskSettings(audit_share))
    return f"Made a desk in {folder}. Next: demur desk user {folder} NAME --role manager"


def add(
    folder: Path, data: Sequence[Path], columns: ColumnNames, user: str | None = None
) -> "AddResult":
    with Desk.open(folder) as desk:
        from demur.desk.adding import add_reports

        return add_reports(desk, data, columns, user)


def yield_to_coders() -> None:
    """Lower this process's priority, since people wait for the server and nobody waits for it."""
    os.nice(10)


def user(
    folder: Path,
    name: str,
    role: str | None,
    disable: bool,
    token: bool,
    ask_password: Callable[[], str],
) -> str:
    """A password is asked for a new user, and for an old one if nothing else is to change."""
    with Desk.open(folder) as desk:
        with desk.reading() as db:
            known = accounts.find_user(db, name)
        wants_password = not (disable or token or (known and role))
        hashed = accounts.hash_password(ask_password()) if wants_password else None
        with desk.writing() as db:
            if known or disable:
                accounts.change_user(db, name, role=role, password_hash=hashed, active=not disable)
            else:
                accounts.add_user(db, name, role or (Role.MANAGER if token else Role.CODER), hashed)
            found = accounts.find_user(db, name)
            assert found
            if not token:
                return f"{found.name} is {'disabled' if disable else f'a {found.role}'}."
            if found.role != Role.MANAGER or disable:
                raise InputError("Only an active manager can have a token for the API.")
            return accounts.issue_token(db, found.name, TokenKind.API)


def export(folder: Path, out: Path, training: bool, user: str | None = None) -> str:
    with Desk.open(folder) as desk:
        from demur.desk.export import export_codes, export_training

        count = (export_training if training else export_codes)(desk, out, user)
    return f"Wrote {count:,} rows to {out}."


def promote(
    folder: Path, model: Path, data: Sequence[Path], columns: ColumnNames
) -> "PromotionResult":
    with Desk.open(folder) as desk:
        from demur.desk.promotion import promote

        return promote(desk, model, data, columns)


def rollback(
    folder: Path, user: str | None = None, leaving: str | None = None
) -> "PromotionResult":
    with Desk.open(folder) as desk:
        from demur.desk.promotion import roll_back

        return roll_back(desk, user, leaving)


def copy(source: Path, target: Path, database: str | None = None) -> str:
    """For `backup` and `restore`."""
    with Desk.open(source) as desk:
        from demur.desk.backup import copy_desk

        return f"Copied a desk of {copy_desk(desk, target, database):,} reports to {target}."
