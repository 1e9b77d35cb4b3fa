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
    # Importing torch makes so many objects that sweeping them takes a third of a short command.
    gc.set_threshold(100_000)
    atexit.register(_skip_last_sweep)


def _skip_last_sweep() -> None:
    if "triton" not in sys.modules:  # which would report its unswept objects as leaks
        gc.freeze()
