"""JSON for the nightly job. It signs in with a manager's token."""

import time

from flask import Blueprint, Response, jsonify, request

from demur.base.errors import InputError
from demur.base.records import to_plain
from demur.desk.deployments import current_model
from demur.desk.export import code_record
from demur.desk.filing import Filed
from demur.desk.overview import overview
from demur.desk.reports import StoredReport, with_answers
from demur.desk.store.schema import reports
from demur.desk.store.values import log_event
from demur.desk.suspensions import active_suspensions
from demur.desk.web import jobs
from demur.desk.web.context import desk, number_argument, user

pages = Blueprint("api", __name__, url_prefix="/api")

PAGE = 1000
_SUSPENSION = ("number", "cause", "promise", "code", "laboratory", "evidence", "at")


@pages.post("/reports")
def add() -> Response:
    """The body is the file, or a form that has it as `file`."""
    is_form = request.mimetype == "multipart/form-data"
    content = request.files["file"].stream if is_form else request.stream
    result = jobs.add_upload(content, request.args)
    counts = {outcome.value: result.reports[outcome] for outcome in Filed}
    return jsonify(counts | {"notes": result.notes, "suspensions": result.suspensions})


@pages.get("/codes")
def codes() -> Response:
    """The export's rows, a page at a time."""
    try:
        since = float(request.args.get("since", 0))
    except ValueError:
        raise InputError("`since` must be the `as_of` of an earlier answer.") from None
    # No change is under way while this holds the writers' lock, so a later call misses none.
    with desk.writing() as db:
        as_of = time.time()
        log_event(db, user.name, "Read a page of codes through the API.")
    wanted = reports.c.number > (number_argument("after") or 0), reports.c.changed_at >= since
    with desk.reading() as db:
        model, active = current_model(db), active_suspensions(db)
        rows = db.execute(
            with_answers().where(*wanted).order_by(reports.c.number).limit(PAGE)
        ).all()
    return jsonify(
        reports=[code_record(StoredReport.of(row), model, active) for row in rows],
        after=rows[-1].number if len(rows) == PAGE else None,
        as_of=as_of,
    )


@pages.get("/export")
def export() -> Response:
    return jobs.send_export(request.args.get("format", "csv"), "training" in request.args)


@pages.get("/status")
def status() -> Response:
    with desk.reading() as db:
        found = overview(db)
    promises = {
        each.name: {"promise": each.promise, "verdict": each.verdict, "suspended": each.suspended}
        | (to_plain(each.history[-1]) if each.history else {"checked": 0})
        for each in found.promises
    }
    return jsonify(
        model_id=found.model.id,
        reports=found.savings.reports,
        automated=found.savings.automated,
        hours_saved=found.savings.hours,
        backlog=to_plain(found.backlog),
        promises=promises,
        suspensions=[
            {name: getattr(row, name) for name in _SUSPENSION} for row in found.suspensions
        ],
    )
