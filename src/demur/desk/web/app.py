"""The Flask application, and what holds for every request."""

import logging
import time
import traceback

from flask import Flask, Response, g, jsonify, render_template, request
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import CSRFError, CSRFProtect
from jinja2 import StrictUndefined
from werkzeug.exceptions import HTTPException, SecurityError

from demur.base import process
from demur.base.errors import InputError
from demur.desk.errors import ConflictError, NotFoundError, StoreError, ThrottledError
from demur.desk.folder import Desk
from demur.desk.web import administration, api, coder, manager, sign_in, wording
from demur.desk.web.context import FORM_BYTES, UPLOAD_BYTES
from demur.desk.web.evidence import EvidenceFinder
from demur.pages.rendering import TEMPLATES

LOCAL_HOSTS = ["127.0.0.1", "localhost", "[::1]"]
_STATUSES = {NotFoundError: 404, ConflictError: 409, ThrottledError: 429, StoreError: 503}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}
_log = logging.getLogger("demur.desk")


def create_app(desk: Desk, tls: bool = False) -> Flask:
    app = Flask(__name__, template_folder="templates", static_folder="static")
    app.config.update(
        SECRET_KEY=desk.secret_key(),
        SESSION_COOKIE_NAME=f"desk-{desk.digest('cookie')[:8]}",  # cookies ignore the port
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_COOKIE_SECURE=tls,
        WTF_CSRF_TIME_LIMIT=None,  # the sign-in has the limits
        MAX_CONTENT_LENGTH=FORM_BYTES,
        # Without TLS, another's page could reach this one under a name of its own.
        TRUSTED_HOSTS=None if tls else LOCAL_HOSTS,
    )
    app.extensions |= {"desk": desk, "evidence": EvidenceFinder(desk)}
    app.json.sort_keys = False  # type: ignore[attr-defined]
    _set_up_templates(app)
    # In this order: a body is read, by the check for CSRF, only once its sender is known.
    app.before_request(_start_timer)
    app.before_request(sign_in.require_user)
    CSRFProtect(app).exempt(api.pages)  # the API takes no cookie
    for module in (sign_in, coder, manager, administration, api):
        app.register_blueprint(module.pages)
    app.after_request(_finish)
    app.register_error_handler(Exception, _error_page)
    return app


def _set_up_templates(app: Flask) -> None:
    templates = app.jinja_env
    templates.undefined, templates.trim_blocks, templates.lstrip_blocks = (
        StrictUndefined,
        True,
        True,
    )
    templates.filters |= {name: TEMPLATES.filters[name] for name in ("percent", "count")}
    templates.filters |= wording.FILTERS
    templates.globals |= {name: TEMPLATES.globals[name] for name in ("highlight", "in_context")}


def _start_timer() -> None:
    g.started = time.perf_counter()


def _finish(response: Response) -> Response:
    response.headers.update(_HEADERS)
    if request.is_secure:
        response.headers["Strict-Transport-Security"] = "max-age=31536000"
    if request.endpoint != "static":
        response.headers["Cache-Control"] = "no-store"
        # The route and not the address, since anything can be typed into an address.
        milliseconds = 1000 * (time.perf_counter() - g.get("started", time.perf_counter()))
        _log.info(
            "%s %d %.0f ms", request.endpoint or "(no page)", response.status_code, milliseconds
        )
    return response


def _error_page(error: Exception) -> ResponseReturnValue:
    status, message = _describe(error)
    if isinstance(error, SecurityError):  # no address can be built for a foreign host
        return Response("This desk answers to localhost only.", status, mimetype="text/plain")
    if request.path.startswith(f"{api.pages.url_prefix}/"):
        return jsonify(error=message), status
    return render_template("error.html", message=message, status=status), status


def _describe(error: Exception) -> tuple[int, str]:
    if isinstance(error, InputError):
        return _STATUSES.get(type(error), 400), str(error)
    if isinstance(error, CSRFError):
        return 400, "This form has expired, so nothing was changed. Reload its page."
    if isinstance(error, HTTPException):
        if error.code == 413:
            return 413, f"That is too large. A file may have {UPLOAD_BYTES // 10**6} MB at most."
        return error.code or 500, error.description or ""
    if isinstance(error, OSError):
        return 503, process.describe(error)
    # Where it failed, but not its message, which may quote a report.
    frames = "".join(traceback.format_tb(error.__traceback__))
    _log.error("%s in %s\n%s", type(error).__name__, request.endpoint, frames)
    return 500, "The desk failed, and its log says where. What was saved before is safe."
