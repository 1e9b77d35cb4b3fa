"""The one error that users can mend."""


class InputError(ValueError):
    """A file, column or setting is wrong.

    The message is one plain sentence that names the cause. It never quotes report text or ids,
    because messages end up in logs.
    """
