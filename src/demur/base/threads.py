"""How the numba kernels divide their work."""

import numba
import numpy as np


def match_torch_threads() -> int:
    """Give numba as many threads as torch has, and return that number.

    Left alone it takes every core and raises torch's count too, whatever OMP_NUM_THREADS says.
    Under `torchrun` the processes then spin against each other, at a tenth of the speed.
    """
    import torch  # here, so that checking settings does not wait for it

    wanted = torch.get_num_threads()
    numba.set_num_threads(min(wanted, numba.config.NUMBA_NUM_THREADS))
    if torch.get_num_threads() != wanted:
        torch.set_num_threads(wanted)
    return wanted


def split_for_threads(offsets: np.ndarray) -> np.ndarray:
    """Cut ragged rows into a run of about equal length for each thread. Returns the cuts' rows."""
    parts, length = match_torch_threads(), offsets[-1] - offsets[0]
    cuts = np.searchsorted(offsets, offsets[0] + np.arange(parts + 1) * length // parts)
    cuts[-1] = len(offsets) - 1
    return cuts
