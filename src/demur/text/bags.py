"""Reports as sparse rows over the vocabulary."""

from typing import NamedTuple

import numba
import numpy as np

from demur.base.kernels import kernel
from demur.base.threads import split_for_threads, thread_count
from demur.text.tokens import Tokens


class Bags(NamedTuple):
    """Compressed sparse rows, in the order that `scipy.sparse.csr_array` takes them."""

    values: np.ndarray
    words: np.ndarray
    offsets: np.ndarray


def sum_by_word(tokens: Tokens, values: np.ndarray, words: int) -> Bags:
    """Add up each report's token `values` by word, for the known words with ids below `words`."""
    shares = split_for_threads(tokens.offsets)
    return Bags(*_sum_by_word(tokens.ids, tokens.offsets, values, words, shares))


def count_words(tokens: Tokens, words: int) -> Bags:
    return sum_by_word(tokens, np.ones(len(tokens.ids), np.float32), words)


def largest(bags: Bags, top: int) -> Bags:
    """Each row's `top` entries by magnitude, largest first, without zeros."""
    thread_count()
    words, values = _largest(*bags, min(top, int(np.diff(bags.offsets).max(initial=0)) + 1))
    present = values != 0
    return Bags(values[present], words[present], np.append(0, present.sum(1).cumsum()))


@kernel(parallel=True)
def _sum_by_word(
    ids: np.ndarray, offsets: np.ndarray, values: np.ndarray, words: int, shares: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    sums, found = np.empty(len(ids) + 1, np.float32), np.empty(len(ids) + 1, np.int32)
    sizes = np.empty(len(offsets), np.int64)
    for share in numba.prange(len(shares) - 1):
        slots = np.full(words, -1)
        for row in range(shares[share], shares[share + 1]):
            start = end = offsets[row]
            for at in range(start, offsets[row + 1]):
                word = ids[at]
                if 0 < word < words:
                    # Without a branch: whether a word is new to a report cannot be predicted.
                    found[end], sums[end] = word, 0
                    slot = slots[word] if slots[word] >= start else end
                    slots[word] = slot
                    sums[slot] += values[at]
                    end += slot == end
            sizes[row + 1] = end - start
    sizes[0] = out = 0
    for row in range(len(offsets) - 1):  # close the gaps, in place
        for at in range(offsets[row], offsets[row] + sizes[row + 1]):
            found[out], sums[out] = found[at], sums[at]
            out += 1
        sizes[row + 1] = out
    return sums[:out], found[:out], sizes


@kernel(parallel=True)
def _largest(
    values: np.ndarray, words: np.ndarray, offsets: np.ndarray, top: int
) -> tuple[np.ndarray, np.ndarray]:
    chosen = np.zeros((len(offsets) - 1, top), np.int32)
    kept = np.zeros((len(offsets) - 1, top), np.float32)
    for row in numba.prange(len(offsets) - 1):
        for at in range(offsets[row], offsets[row + 1]):
            rank = top
            while rank and abs(values[at]) > abs(kept[row, rank - 1]):
                rank -= 1
                if rank + 1 < top:
                    chosen[row, rank + 1], kept[row, rank + 1] = chosen[row, rank], kept[row, rank]
            if rank < top:
                chosen[row, rank], kept[row, rank] = words[at], values[at]
    return chosen, kept
