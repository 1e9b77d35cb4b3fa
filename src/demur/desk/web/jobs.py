"""Long work that a page or the API asks for: adding, exporting and rescoring."""

import multiprocessing
import shutil
import tempfile
from collections.abc import Callable, Mapping
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeVar

from flask import Response, send_file

from demur.base.errors import InputError
from demur.corpus.column_names import ColumnNames
from demur.desk import commands
from demur.desk.errors import ConflictError, StoreError
from demur.desk.web.context import desk, user

if TYPE_CHECKING:
    from demur.desk.adding import AddResult

T = TypeVar("T")
_COLUMN_OPTIONS = ("text", "id", "group", "case", "encoding")
FORMATS, SCRATCH_PREFIX = ("csv", "xlsx", "parquet", "xml"), ".demur-transfer-"


def in_own_process(work: Callable[..., T], *arguments: Any) -> T:
    """In a thread, it would hold Python's lock and slow every coder."""
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, initializer=commands.yield_to_coders) as pool:
        try:
            return pool.submit(_with_plain_errors, work, *arguments).result()
        except BrokenExecutor:
            raise StoreError(
                "The work was stopped, perhaps for lack of memory: try again."
            ) from None


def add_upload(content: IO[bytes], options: Mapping[str, str]) -> "AddResult":
    """The file's own name may be a patient's, and is not used. Its content tells its format."""
    named: dict[str, Any] = {name: options.get(name) or None for name in _COLUMN_OPTIONS}
    columns = ColumnNames(**named)
    with tempfile.TemporaryDirectory(prefix=SCRATCH_PREFIX, dir=desk.folder) as scratch:
        path = Path(scratch, "upload")
        with path.open("wb") as file:
            shutil.copyfileobj(content, file)
        try:
            return in_own_process(commands.add, desk.folder, [path], columns, user.name)
        except InputError as error:
            raise _without_path(error, path) from None


def send_export(suffix: str, training: bool) -> Response:
    if suffix not in FORMATS:
        raise InputError(f"The format must be one of {', '.join(FORMATS)}.")
    with tempfile.TemporaryDirectory(prefix=SCRATCH_PREFIX, dir=desk.folder) as scratch:
        path = Path(scratch, f"{'training' if training else 'codes'}.{suffix}")
        try:
            in_own_process(commands.export, desk.folder, path, training, user.name)
        except InputError as error:
            raise _without_path(error, path) from None
        # It is open, so it can be sent after its name is gone.
        return send_file(path.open("rb"), as_attachment=True, download_name=path.name)


def _with_plain_errors(work: Callable[..., T], *arguments: Any) -> T:
    """Some of the readers' errors take several arguments, and can't be unpickled."""
    try:
        return work(*arguments)
    except (ConflictError, StoreError):
        raise
    except InputError as error:
        raise InputError(str(error)) from None


def _without_path(error: InputError, path: Path) -> InputError:
    message = str(error).replace(str(path), "the file")
    return type(error)(message[:1].upper() + message[1:])
