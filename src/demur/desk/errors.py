"""The refusals that the web application tells apart."""

from demur.base.errors import InputError


class NotFoundError(InputError):
    """There is no such report, user or suspension."""


class ConflictError(InputError):
    """Someone else, or another tab, got there first. Nothing was changed."""


class StoreError(InputError):
    """The database failed, and the transaction was rolled back."""


class ThrottledError(InputError):
    """Too many sign-ins have failed."""
