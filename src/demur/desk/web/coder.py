"""The coder's pages: the queue, a report, and search."""

from flask import (
    Blueprint,
    abort,
    current_app,
    flash,
    g,
    jsonify,
    redirect,
    render_template,
    request,
    url_for,
)
from flask.typing import ResponseReturnValue
from sqlalchemy import select

from demur.base.errors import InputError
from demur.desk import accounts, coding, history, queue
from demur.desk.code_lists import BLANKS, all_codes
from demur.desk.deployments import current_model, described_model
from demur.desk.errors import ConflictError, StoreError
from demur.desk.reports import load_report, load_text
from demur.desk.search import PAGE, STATUSES, ReportFilter, find_reports
from demur.desk.store.schema import intake
from demur.desk.suspensions import withhold_suspended
from demur.desk.web.context import NUMBER, desk, number_argument, user
from demur.desk.web.evidence import TextMarks
from demur.desk.web.report_view import view_of
from demur.desk.web.wording import REASONS

pages = Blueprint("coder", __name__)

_CONFIRMATIONS = {
    "save": "Saved.",
    "not reportable": "Saved as not reportable.",
    "skip": "Skipped.",
    "ask": "Sent to the managers.",
    "answer": "Answered, and back in the queue.",
    "note": "Your note is added.",
    "take": None,
}


@pages.get("/")
def home() -> str:
    with desk.reading() as db:
        return render_template(
            "home.html",
            waiting=queue.count_waiting(db),
            skipped=queue.count_skipped(db, user.name),
            only=ReportFilter.of(g.token.queue_filter),
            latest=history.latest_codings(db, user.name),
        )


@pages.post("/next")
def next_report() -> ResponseReturnValue:
    number = queue.next_report(desk, user.name, ReportFilter.of(g.token.queue_filter))
    if number is None:
        flash("No report is left for you.")
        return redirect(url_for(".home"), 303)
    return _to_report(number)


@pages.post("/queue")
def choose_queue() -> ResponseReturnValue:
    """Work through the last search's reports, through all, or through the skipped ones again."""
    choice = request.form["choice"]
    with desk.writing() as db:
        if choice == "skipped":
            queue.forget_skips(db, user.name)
        else:
            only = g.token.search if choice == "search" else {}
            accounts.update_token(db, g.token, queue_filter=only)
    return redirect(url_for(".next_report"), 307)


@pages.post("/undo")
def undo() -> ResponseReturnValue:
    try:
        with desk.writing() as db:
            number = coding.undo(db, user)
    except ConflictError as error:
        flash(str(error), "problem")
        shown = number_argument("shown")
        return _to_report(shown) if shown else redirect(url_for(".home"), 303)
    flash("Your last save is taken back. The history below shows what you had chosen.")
    return _to_report(number)


@pages.get(f"/reports/{NUMBER}")
def report(number: int, problem: str | None = None) -> str:
    """With a `problem`, the form comes back as it was sent."""
    with desk.reading() as db:
        view = view_of(db, load_report(db, number), user)
    with desk.writing(sync=False) as db:
        history.log_reads(db, [number, *(row.number for row, _ in view.related)], user.name)
    marks = None
    if view.text and view.first_task and not view.blind:
        marks = _marks(view.model.id, view.text, view.first_task)
    sent = request.form if problem else {}
    return render_template(
        "report.html", view=view, marks=marks, problem=problem, sent=sent, blanks=BLANKS
    )


@pages.get(f"/reports/{NUMBER}/evidence/<int:index>")
def evidence(number: int, index: int) -> str:
    """The text again, marked for another field."""
    with desk.reading() as db:
        stored = load_report(db, number)
        model, text = described_model(db, stored.prediction.model_id), load_text(db, stored)
        if coding.is_blind(stored, user) or not text or index >= len(model.form_tasks):
            abort(404)
        is_logged = history.has_just_read(db, number, user.name)
    if not is_logged:
        with desk.writing() as db:
            history.log_reads(db, [number], user.name)
    marks = _marks(model.id, text, model.form_tasks[index])
    return render_template("evidence.html", text=text, marks=marks)


@pages.post(f"/reports/{NUMBER}")
def act(number: int) -> ResponseReturnValue:
    """One form has all the buttons, so that a refusal loses nothing that was typed."""
    action, note = request.form.get("action", "save"), request.form.get("note", "")
    if action not in _CONFIRMATIONS or (action == "answer" and not user.is_manager):
        abort(400)
    try:
        with desk.writing() as db:
            stored = load_report(db, number)
            if action == "ask":
                coding.ask_manager(db, number, user, note)
            elif action == "answer":
                coding.answer(db, number, user, note)
            elif action == "note" or note.strip():
                coding.add_note(db, number, user, note)
            if action in ("save", "not reportable"):
                tasks = described_model(db, stored.prediction.model_id).form_tasks
                coding.save(db, number, user, _submission(tasks, action == "save"))
            elif action == "skip":
                queue.skip(db, stored, user.name)
            elif action == "take":
                queue.take(db, stored, user.name)
    except StoreError:
        raise
    except InputError as error:
        return _refused(number, error)
    if confirmation := _CONFIRMATIONS[action]:
        flash(confirmation)
    if action in ("note", "take"):
        return _to_report(number)
    # The form says where its page was reached from, since a repeated one finds the report changed.
    after = request.form.get("after")
    if after == "overview":
        return redirect(url_for("manager.overview_page"), 303)
    return _to_report(number) if after == "stay" else next_report()


@pages.post(f"/reports/{NUMBER}/lease")
def renew_lease(number: int) -> ResponseReturnValue:
    with desk.writing(sync=False) as db:
        return jsonify(held=queue.renew(db, number, user.name))


@pages.get("/codes")
def codes() -> ResponseReturnValue:
    with desk.reading() as db:
        return jsonify(list(all_codes(db, request.args["task"].replace("\0", "")).items()))


@pages.get("/search")
def search() -> str:
    wanted, before = ReportFilter.of(g.token.search), number_argument("before")
    with desk.reading() as db:
        rows = find_reports(db, *wanted.conditions(db), before=before)
        laboratories = db.scalars(select(intake.c.laboratory).distinct().order_by("laboratory"))
        choices = {
            "laboratory": list(filter(None, laboratories)),
            "field": current_model(db).form_tasks,
            "reason": sorted(REASONS),
            "status": STATUSES,
        }
    return render_template("search.html", wanted=wanted, rows=rows, page=PAGE, choices=choices)


@pages.post("/search")
def set_search() -> ResponseReturnValue:
    wanted = ReportFilter() if "clear" in request.form else ReportFilter.of(request.form)
    with desk.writing() as db:
        accounts.update_token(db, g.token, search=vars(wanted))
    return redirect(url_for(".search"), 303)


def _submission(tasks: list[str], reportable: bool) -> coding.Submission:
    form = request.form
    typed = {task: form.get(f"code-{index}", "") for index, task in enumerate(tasks)}
    new = [task for index, task in enumerate(tasks) if form.get(f"new-{index}")]
    return coding.Submission(number_argument("revision") or 0, reportable, typed, new)


def _refused(number: int, error: InputError) -> ResponseReturnValue:
    if not isinstance(error, ConflictError):
        return report(number, str(error)), 422
    with desk.writing() as db:  # the refusal rolled this back, if it was the cause
        withhold_suspended(db, load_report(db, number))
    return report(number, str(error)), 409


def _marks(model_id: str, text: str, task: str) -> TextMarks:
    return current_app.extensions["evidence"].find(model_id, text, task)


def _to_report(number: int) -> ResponseReturnValue:
    return redirect(url_for(".report", number=number), 303)
