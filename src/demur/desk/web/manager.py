"""The manager's page, and the suspensions and models behind it."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy import func, select

from demur.desk import commands, overview, suspensions
from demur.desk.deployments import deployment_history
from demur.desk.search import PAGE, find_reports
from demur.desk.store.schema import reports
from demur.desk.store.values import get_settings
from demur.desk.web.chart import audit_chart
from demur.desk.web.context import NUMBER, desk, number_argument, user
from demur.desk.web.jobs import in_own_process

pages = Blueprint("manager", __name__, url_prefix="/manager")


@pages.get("")
def overview_page() -> str:
    with desk.reading() as db:
        found = overview.overview(db)
        return render_template(
            "overview.html",
            found=found,
            disagreements=overview.disagreements(db),
            questions=overview.questions(db),
            deployments=deployment_history(db),
            earlier=[x for x in suspensions.active_suspensions(db) if x not in found.suspensions],
            settings=get_settings(db),
            recent_days=overview.RECENT_DAYS,
            audit_chart=audit_chart,
        )


@pages.get(f"/suspensions/{NUMBER}")
def suspension(number: int) -> str:
    with desk.reading() as db:
        row = suspensions.load_suspension(db, number)
        # A report of the blind sample is on its way to a person, and its code must stay unseen.
        doubted = suspensions.in_doubt(row), ~reports.c.sampled
        return render_template(
            "suspension.html",
            suspension=row,
            count=db.scalar(select(func.count()).select_from(reports).where(*doubted)),
            rows=find_reports(db, *doubted, before=number_argument("before")),
            page=PAGE,
            since=overview.record_since(db, row),
        )


@pages.post(f"/suspensions/{NUMBER}/recall")
def recall(number: int) -> ResponseReturnValue:
    flash(f"{suspensions.recall(desk, number, user.name):,} reports are in the queue for people.")
    return redirect(url_for(".suspension", number=number), 303)


@pages.post(f"/suspensions/{NUMBER}/lift")
def lift(number: int) -> ResponseReturnValue:
    with desk.writing() as db:
        suspensions.lift(db, number, user.name, request.form["because"].replace("\0", " "))
    flash("Automatic coding has resumed, and its evidence is counted afresh.")
    return redirect(url_for(".overview_page"), 303)


@pages.post("/rollback")
def rollback() -> ResponseReturnValue:
    flash(str(in_own_process(commands.rollback, desk.folder, user.name, request.form["model"])))
    return redirect(url_for(".overview_page"), 303)
