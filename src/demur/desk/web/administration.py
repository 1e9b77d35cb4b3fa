"""The manager's other pages: files, users, privacy and the logs."""

from collections.abc import Iterator
from contextlib import contextmanager

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy import Row

from demur.base.errors import InputError
from demur.desk import accounts, erasure, history
from demur.desk.settings import DeskSettings
from demur.desk.store.values import SETTINGS, get_settings, log_event, set_value
from demur.desk.web import jobs
from demur.desk.web.context import UPLOAD_BYTES, desk, number_argument, user

pages = Blueprint("administration", __name__, url_prefix="/manager")


@pages.get("/files")
def files() -> str:
    return render_template("files.html", megabytes=UPLOAD_BYTES // 10**6, formats=jobs.FORMATS)


@pages.post("/upload")
def upload() -> ResponseReturnValue:
    with _refusals_flashed():
        if not (file := request.files.get("file")):
            raise InputError("Choose a file first.")
        for line in str(jobs.add_upload(file.stream, request.form)).splitlines():
            flash(line)
    return _to("files")


@pages.post("/export")
def export() -> ResponseReturnValue:
    with _refusals_flashed():
        return jobs.send_export(request.form["format"], request.form["content"] == "training")
    return _to("files")


@pages.get("/users")
def users() -> str:
    with desk.reading() as db:
        everyone = accounts.all_users(db)
    return render_template("users.html", users=everyone, shortest=accounts.SHORTEST_PASSWORD)


@pages.post("/users")
def add_user() -> ResponseReturnValue:
    with _refusals_flashed():
        form = request.form
        hashed = accounts.hash_password(form["password"])
        with desk.writing() as db:
            added = accounts.add_user(db, form["name"], form["role"], hashed, user.name)
        flash(f"{added.name} can sign in now.")
    return _to("users")


@pages.post("/users/change")
def change_user() -> ResponseReturnValue:
    with _refusals_flashed():
        form = request.form
        hashed = accounts.hash_password(form["password"]) if "password" in form else None
        active = form["active"] == "yes" if "active" in form else None
        with desk.writing() as db:
            role = form.get("role")
            accounts.change_user(
                db, form["name"], user.name, role=role, password_hash=hashed, active=active
            )
        flash("The user is changed, and must sign in again.")
    return _to("users")


@pages.get("/settings")
def settings() -> str:
    with desk.reading() as db:
        return render_template("settings.html", settings=get_settings(db))


@pages.post("/settings")
def change_settings() -> ResponseReturnValue:
    with _refusals_flashed():
        days = request.form["keep_texts"].strip()
        try:
            share, days_kept = float(request.form["percent"]) / 100, int(days) if days else None
        except ValueError:
            raise InputError("The share must be a number, and the days a whole one.") from None
        chosen = DeskSettings(share, days_kept)
        with desk.writing() as db:
            set_value(db, SETTINGS, vars(chosen))
            kept = f"for {days_kept:,} days" if days_kept else "without limit"
            log_event(db, user.name, f"Set the blind sample to {share:.1%}, and texts kept {kept}.")
        dropped = erasure.drop_old_texts(desk)
        flash("Saved." + f" The texts of {dropped:,} reports are dropped." * bool(dropped))
    return _to("settings")


@pages.post("/erase")
def find_patient() -> str:
    with desk.reading() as db:
        rows = erasure.reports_to_erase(db, request.form["patient"])
    patients: dict[object, list[Row]] = {}
    for row in rows:
        patients.setdefault(row.patient.casefold() or row.number, []).append(row)
    return render_template("erase.html", patients=list(patients.values()))


@pages.post("/erase/confirm")
def erase() -> ResponseReturnValue:
    with _refusals_flashed():
        is_purged = erasure.erase(desk, number_argument("report") or 0, user.name)
        late = " The database's log still holds some of it, until a running export or backup ends."
        flash(
            "The patient is erased. Earlier backups and exports still hold them."
            + late * (not is_purged)
        )
    return _to("settings")


@pages.get("/log")
def log() -> str:
    name, report = request.args.get("user", "").replace("\0", ""), number_argument("report")
    with desk.reading() as db:
        return render_template(
            "log.html",
            reads=history.latest_reads(db, name, report, number_argument("before")),
            events=history.latest_events(db),
            users=accounts.all_users(db),
            name=name,
            report=report,
            page=history.LISTED,
        )


@contextmanager
def _refusals_flashed() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        flash(str(error), "problem")


def _to(page: str) -> ResponseReturnValue:
    return redirect(url_for(f".{page}"), 303)
