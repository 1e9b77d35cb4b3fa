"""Settings for a process that runs one command or stage, and ends."""

import atexit
import gc
import logging
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

_INTERRUPTED = b"Interrupted. If you run it again, training resumes from its last epoch.\n"
_clean_ups: list[Callable[[], object]] = []


def prepare() -> None:
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:  # as it is for a background job
        signal.signal(signal.SIGINT, _interrupted)
    progress = logging.getLogger("demur")
    progress.addHandler(logging.StreamHandler())
    progress.setLevel(logging.INFO)
    progress.propagate = False
    # Importing torch makes so many objects that garbage collection is a third of a short command.
    gc.set_threshold(100_000)
    atexit.register(_skip_last_collection)


@contextmanager
def on_interrupt(clean_up: Callable[[], object]) -> Iterator[None]:
    """Call this if Ctrl-C ends a prepared process inside the block."""
    _clean_ups.append(clean_up)
    try:
        yield
    finally:
        _clean_ups.remove(clean_up)


def describe(error: OSError) -> str:
    """One line for a failure of the machine. It omits the file's name, which may be an id."""
    return f"The system refused an operation: {os.strerror(error.errno or 0).lower()}."


def _interrupted(*_: object) -> None:
    """End at once. A KeyboardInterrupt inside torch's import, numba's compiler or Optuna would be
    printed as a traceback, or swallowed.
    """
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for clean_up in reversed(_clean_ups):
        with suppress(OSError):
            clean_up()
    clear_line = b"\r\x1b[K" * os.isatty(2)
    with suppress(OSError):
        os.write(2, clear_line + _INTERRUPTED)
    os._exit(1)


def _skip_last_collection() -> None:
    if "triton" not in sys.modules:  # which would report its uncollected objects as leaks
        gc.freeze()
