"""A caller's column, from whichever library, as Python's values."""

from collections.abc import Iterable
from typing import Any

from demur.base.errors import InputError


def as_list(values: Any, name: str) -> list:
    """Iterating over an Arrow array gives its own scalars, whose null is not None."""
    if not isinstance(values, Iterable):
        raise InputError(f"{name} must be a sequence, not {type(values).__name__}.")
    return [value.as_py() if hasattr(value, "as_py") else value for value in values]
