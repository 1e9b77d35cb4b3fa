"""Signing in and out, and the check that comes before every other page."""

import time

from flask import Blueprint, abort, flash, g, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from demur.base.errors import InputError
from demur.desk import accounts, queue
from demur.desk.accounts import TokenKind, User
from demur.desk.errors import ThrottledError
from demur.desk.web.context import UPLOAD_BYTES, desk, user

pages = Blueprint("sign_in", __name__)

_PUBLIC = (None, "static", "sign_in.form", "sign_in.submit", "sign_in.link")
_FOR_CODERS = ("sign_in", "coder")  # any other blueprint is for managers
_UPLOADS = ("administration.upload", "api.add")
_USE_IS_NOTED_EVERY = 60  # seconds


def require_user() -> ResponseReturnValue | None:
    if request.endpoint in _PUBLIC:
        return None
    is_api, bearer = request.blueprint == "api", request.authorization
    secret = (bearer and bearer.token) if is_api else session.get("token")
    with desk.reading() as db:
        token = accounts.find_token(
            db, secret or "", TokenKind.API if is_api else TokenKind.BROWSER
        )
    if token is None and is_api:
        abort(401, "Send a valid token, as in Authorization: Bearer TOKEN.")
    if token is None:
        if session.pop("token", None):
            flash("You have been signed out. What you saved is safe.")
        return redirect(url_for("sign_in.form"), 303)
    g.token, g.user = token, User(token.user, token.role)
    if request.blueprint not in _FOR_CODERS and not user.is_manager:
        abort(403, "This page is for managers.")
    if request.endpoint in _UPLOADS:
        request.max_content_length = UPLOAD_BYTES
    if time.time() - token.used_at > _USE_IS_NOTED_EVERY:
        with desk.writing() as db:
            accounts.update_token(db, token)
    return None


@pages.get("/sign-in")
def form() -> str:
    return render_template("sign_in.html", problem=None)


@pages.post("/sign-in")
def submit() -> ResponseReturnValue:
    try:
        known = accounts.authenticate(
            desk, request.form["name"], request.form["password"], _address()
        )
    except ThrottledError as error:
        return render_template("sign_in.html", problem=str(error)), 429
    if known is None:
        return render_template("sign_in.html", problem="The name or the password is wrong."), 401
    return _begin(known.name)


@pages.get("/sign-in/<secret>")
def link(secret: str) -> ResponseReturnValue:
    with desk.writing() as db:
        if not (token := accounts.find_token(db, secret, TokenKind.LINK)):
            abort(404, "This link has been used, or has expired.")
        accounts.revoke_token(db, token)
    return _begin(token.user)


@pages.post("/sign-out")
def sign_out() -> ResponseReturnValue:
    with desk.writing() as db:
        accounts.revoke_token(db, g.token)
        queue.release(db, user.name)
    session.clear()
    return redirect(url_for(".form"), 303)


@pages.get("/password")
def password_form() -> str:
    return render_template("password.html", shortest=accounts.SHORTEST_PASSWORD)


@pages.post("/password")
def change_password() -> ResponseReturnValue:
    try:
        hashed = accounts.hash_password(request.form["new"])
        if not accounts.authenticate(desk, user.name, request.form["old"], _address()):
            raise InputError("The present password is wrong.")
    except InputError as error:
        flash(str(error), "problem")
        return redirect(url_for(".password_form"), 303)
    with desk.writing() as db:
        accounts.change_user(db, user.name, user.name, password_hash=hashed)
    response = _begin(user.name)
    flash("Your password is changed.")
    return response


def _begin(name: str) -> ResponseReturnValue:
    session.clear()
    with desk.writing() as db:
        session["token"] = accounts.issue_token(db, name, TokenKind.BROWSER)
    return redirect(url_for("coder.home"), 303)


def _address() -> str:
    return request.remote_addr or ""
