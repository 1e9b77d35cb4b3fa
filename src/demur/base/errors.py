"""The error for input that the user can correct."""


class InputError(ValueError):
    """A file, column or setting is wrong.

    The message is one line that names the cause. It never quotes report text or ids,
    because messages end up in logs.
    """
