"""How many threads the kernels use, and how they divide their work."""

import os
import sys

import numba
import numpy as np

_forked = False


def in_forked_child() -> bool:
    """OpenMP's threads do not survive a fork: numba would kill the child, and torch would hang."""
    return _forked


def thread_count() -> int:
    """Give numba as many threads as torch has, and return that number.

    Left alone it takes every core and raises torch's count too, whatever OMP_NUM_THREADS says.
    Under `torchrun` the processes then spin against each other, at a tenth of the speed.
    """
    torch = sys.modules.get("torch")  # checking a file does not wait for its import
    if _forked:
        return 1
    if not torch:
        return numba.get_num_threads()
    wanted = torch.get_num_threads()
    numba.set_num_threads(min(wanted, numba.config.NUMBA_NUM_THREADS))
    if torch.get_num_threads() != wanted:
        torch.set_num_threads(wanted)
    return wanted


def split_for_threads(offsets: np.ndarray) -> np.ndarray:
    """Cut ragged rows into a run of about equal length for each thread. Returns the cuts' rows."""
    parts, length = thread_count(), offsets[-1] - offsets[0]
    cuts = np.searchsorted(offsets, offsets[0] + np.arange(parts + 1) * length // parts)
    cuts[-1] = len(offsets) - 1
    return cuts


def _after_fork() -> None:
    global _forked
    _forked = True
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)


os.register_at_fork(after_in_child=_after_fork)
