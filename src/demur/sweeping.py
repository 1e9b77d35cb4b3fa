"""Python's garbage collector, in a process that runs one command and ends."""

import atexit
import gc
import sys


def sweep_rarely() -> None:
    """Importing torch makes so many objects that sweeping them takes a third of a short command."""
    gc.set_threshold(100_000)
    atexit.register(_skip_last_sweep)


def _skip_last_sweep() -> None:
    if "triton" not in sys.modules:  # which would report its unswept objects as leaks
        gc.freeze()
