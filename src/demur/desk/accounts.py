"""Users, their passwords, and the tokens of their sign-ins."""

import hashlib
import re
import secrets
import time
from enum import StrEnum
from functools import cache
from typing import NamedTuple

from sqlalchemy import Connection, Row, delete, func, select
from werkzeug.security import check_password_hash, generate_password_hash

from demur.base.errors import InputError
from demur.desk.errors import NotFoundError, ThrottledError
from demur.desk.folder import Desk
from demur.desk.store.schema import failed_sign_ins, leases, tokens, users
from demur.desk.store.values import log_event

SHORTEST_PASSWORD, LONGEST_PASSWORD = 12, 1000
THROTTLE_SECONDS, TRIES_A_NAME, TRIES_AN_ADDRESS = 15 * 60, 5, 50
_NAME = re.compile(r"\w[\w.@'-]{0,63}")
_MINUTE, _HOUR, _YEAR = 60, 3600, 365 * 86400


class Role(StrEnum):
    CODER = "coder"
    MANAGER = "manager"


class TokenKind(StrEnum):
    BROWSER = "browser"
    API = "api"
    LINK = "link"  # signs a browser in, once


# The most seconds since a token was issued, and since it was last used.
LIFETIMES = {
    TokenKind.BROWSER: (12 * _HOUR, _HOUR),
    TokenKind.API: (_YEAR, _YEAR),
    TokenKind.LINK: (_HOUR, _HOUR),
}


class User(NamedTuple):
    name: str
    role: str

    @property
    def is_manager(self) -> bool:
        return self.role == Role.MANAGER


def all_users(db: Connection) -> list[Row]:
    return list(db.execute(select(*users.c["name", "role", "active"]).order_by(users.c.name)))


def find_user(db: Connection, name: str) -> Row | None:
    if not _NAME.fullmatch(name := name.strip().lower()):
        return None
    return db.execute(select(users).where(users.c.name == name)).first()


def hash_password(password: str) -> str:
    if not SHORTEST_PASSWORD <= len(password) <= LONGEST_PASSWORD:
        raise InputError(f"A password needs at least {SHORTEST_PASSWORD} characters.")
    return generate_password_hash(password, "scrypt")


def add_user(
    db: Connection, name: str, role: str, password_hash: str | None, by: str | None = None
) -> User:
    if not _NAME.fullmatch(name := name.strip().lower()):
        raise InputError("A user's name is one word of up to 64 letters, digits or . @ ' - _")
    if find_user(db, name):
        raise InputError(f"There is a user {name} already.")
    row = {"name": name, "role": _role(role), "password_hash": password_hash, "active": True}
    db.execute(users.insert(), row)
    log_event(db, by, f"Added the {role} {name}.")
    return User(name, role)


def change_user(
    db: Connection,
    name: str,
    by: str | None = None,
    *,
    role: str | None = None,
    password_hash: str | None = None,
    active: bool | None = None,
) -> None:
    """Any change ends their sign-ins. A user is never deleted, since the history names them."""
    if not (user := find_user(db, name)):
        raise NotFoundError("There is no such user.")
    asked = {"role": role and _role(role), "password_hash": password_hash, "active": active}
    changes = {key: x for key, x in asked.items() if x not in (None, getattr(user, key))}
    if not changes:
        return
    db.execute(users.update().where(users.c.name == user.name), changes)
    managers = select(users.c.name).filter_by(role=Role.MANAGER, active=True)
    if by and user.role == Role.MANAGER and not db.scalar(managers):
        raise InputError("The desk needs one manager at least.")
    for table in (tokens, leases):
        db.execute(delete(table).where(table.c.user == user.name))
    db.execute(delete(failed_sign_ins).filter_by(name_digest=_digest(user.name)))
    what = (f"{key} to {x}" if key != "password_hash" else "password" for key, x in changes.items())
    log_event(db, by, f"Changed the user {user.name}: {', '.join(what)}.")


def authenticate(desk: Desk, name: str, password: str, address: str) -> User | None:
    """An attempt counts as failed until it succeeds, so that many at once gain nothing."""
    attempt, now = {"name_digest": _digest(name.strip().lower()), "address": address}, time.time()
    with desk.writing() as db:
        db.execute(delete(failed_sign_ins).where(failed_sign_ins.c.at < now - THROTTLE_SECONDS))
        for (column, value), most in zip(
            attempt.items(), (TRIES_A_NAME, TRIES_AN_ADDRESS), strict=True
        ):
            tries = select(func.count()).where(failed_sign_ins.c[column] == value)
            if db.execute(tries).scalar_one() >= most:
                minutes = THROTTLE_SECONDS // _MINUTE
                raise ThrottledError(f"Too many attempts have failed: wait {minutes} minutes.")
        db.execute(failed_sign_ins.insert(), attempt | {"at": now})
        user = find_user(db, name)
    # An unknown name takes as long as a known one.
    is_right = check_password_hash((user and user.password_hash) or _unusable_hash(), password)
    if not (user and user.active and is_right):
        return None
    with desk.writing() as db:
        db.execute(delete(failed_sign_ins).filter_by(name_digest=attempt["name_digest"]))
    return User(user.name, user.role)


def issue_token(db: Connection, name: str, kind: TokenKind) -> str:
    """Only its digest is stored. A user has one token for the API, so a new one ends the old."""
    token, now = secrets.token_urlsafe(32), time.time()
    expired = tokens.c.issued_at < now - LIFETIMES[kind][0]
    replaced = (tokens.c.user == name) & (kind is not TokenKind.BROWSER)
    db.execute(delete(tokens).where(tokens.c.kind == kind, expired | replaced))
    row = {"digest": _digest(token), "kind": kind, "user": name, "issued_at": now, "used_at": now}
    db.execute(tokens.insert(), row)
    return token


def find_token(db: Connection, token: str, kind: TokenKind) -> Row | None:
    """With its user's role; None if it is unknown or has expired."""
    now, (longest, idle) = time.time(), LIFETIMES[kind]
    live = tokens.c.issued_at > now - longest, tokens.c.used_at > now - idle, users.c.active
    query = select(tokens, users.c.role).filter_by(digest=_digest(token), kind=kind)
    return db.execute(query.join(users).where(*live)).first()


def update_token(db: Connection, token: Row, **columns: object) -> None:
    own = tokens.update().where(tokens.c.digest == token.digest)
    db.execute(own, columns | {"used_at": time.time()})


def revoke_token(db: Connection, token: Row) -> None:
    db.execute(delete(tokens).where(tokens.c.digest == token.digest))


def _role(name: str) -> Role:
    if name not in list(Role):
        raise InputError(f"A role is {' or '.join(Role)}.")
    return Role(name)


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


@cache
def _unusable_hash() -> str:
    return hash_password(secrets.token_urlsafe(32))
