"""Values kept on disk until every file has been read."""

import pickle
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from demur.base.errors import InputError


class Spool:
    """Its file has no name, so no other program can find it and it goes with the process."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._end, self._at_end = file, 0, True

    def put(self, value: object) -> int:
        """The position at which to `get` it."""
        position = self._end
        try:
            if not self._at_end:
                self._file.seek(position)
            self._end += self._file.write(pickle.dumps(value))
        except OSError:
            raise InputError(
                f"The messages don't fit in {tempfile.gettempdir()}: set TMPDIR to a larger disk."
            ) from None
        self._at_end = True
        return position

    def get(self, position: int) -> Any:
        self._at_end = False
        self._file.seek(position)
        return pickle.load(self._file)


@contextmanager
def open_spool() -> Iterator[Spool]:
    with tempfile.TemporaryFile() as file:
        yield Spool(file)
