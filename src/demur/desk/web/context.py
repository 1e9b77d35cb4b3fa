"""What every view needs: the desk, the user, and numbers from a request."""

from typing import cast

from flask import abort, current_app, g, request
from werkzeug.local import LocalProxy

from demur.desk.accounts import User
from demur.desk.folder import Desk

LARGEST_NUMBER = 2**31 - 1  # of PostgreSQL's integers
NUMBER = f"<int(max={LARGEST_NUMBER}):number>"
UPLOAD_BYTES, FORM_BYTES = 200_000_000, 100_000

desk = cast(Desk, LocalProxy(lambda: current_app.extensions["desk"]))
user = cast(User, LocalProxy(lambda: g.user))


def number_argument(name: str) -> int | None:
    """From the query or the form."""
    number = request.values.get(name, type=int)
    if number is not None and not 0 <= number <= LARGEST_NUMBER:
        abort(400)
    return number
