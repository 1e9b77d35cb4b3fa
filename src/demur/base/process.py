"""Settings for a process that runs one command or stage, and ends."""

import atexit
import gc
import logging
import sys


def prepare() -> None:
    progress = logging.getLogger("demur")
    progress.addHandler(logging.StreamHandler())
    progress.setLevel(logging.INFO)
    progress.propagate = False
    # Importing torch makes so many objects that garbage collection is a third of a short command.
    gc.set_threshold(100_000)
    atexit.register(_skip_last_collection)


def _skip_last_collection() -> None:
    if "triton" not in sys.modules:  # which would report its uncollected objects as leaks
        gc.freeze()
