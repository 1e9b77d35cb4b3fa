"""How fast the pooling kernel reads its table, beside how fast this machine can read at all.

python -m benchmarks.bandwidth
"""

import timeit

import numba
import numpy as np
import torch

from benchmarks.causes import tcga
from benchmarks.five_folds import trained
from demur.classifier.inference import Inference
from demur.models.mtcnn import lookup
from demur.models.mtcnn.device import to_device
from demur.models.mtcnn.lanes import LANES, add, load, spread, store
from demur.text.tokeniser import as_texts

SIZES = {
    "first-level cache": 2**14,
    "second-level cache": 2**19,
    "third-level cache": 2**22,
    "memory": 2**29,
}


@numba.njit(parallel=True)
def read(shares, passes):
    """Each thread sums its own row, in enough lanes that no addition waits for another."""
    for thread in numba.prange(len(shares)):
        read_row(shares[thread], passes)


@numba.njit
def read_row(row, passes):
    a = b = c = d = e = f = g = h = spread(np.float32(0))
    for _ in range(passes):
        for at in range(0, len(row), 8 * LANES):
            a, b = add(a, load(row, at)), add(b, load(row, at + LANES))
            c, d = add(c, load(row, at + 2 * LANES)), add(d, load(row, at + 3 * LANES))
            e, f = add(e, load(row, at + 4 * LANES)), add(f, load(row, at + 5 * LANES))
            g, h = add(g, load(row, at + 6 * LANES)), add(h, load(row, at + 7 * LANES))
    store(row, 0, add(add(add(a, b), add(c, d)), add(add(e, f), add(g, h))))


def fastest(work):
    return min(timeit.repeat(work, number=1, repeat=9))


def main():
    for name, size in SIZES.items():
        shares, passes = torch.zeros(numba.get_num_threads(), size // 4).numpy(), 2**30 // size
        seconds = fastest(lambda shares=shares, passes=passes: read(shares, passes))
        print(f"{name}: {shares.nbytes * passes / seconds / 1e9:.0f} GB/s")
    train, test, tasks, name = tcga()
    classifier = trained(train, tasks, name)
    network = classifier.model.predictor.network.members[0]
    tokens = Inference.of(classifier.model, as_texts([*test.text, *train.text])).tokens
    table = list(lookup.build_table(network.embedding, network.taps))
    given = (table, *to_device(tokens, network.bias.device), network.bias.shape[1])
    seconds = fastest(lambda: lookup.pool(*given)) / len(tokens.ids)
    row = sum(slab[0].nbytes for slab in table)
    print(f"kernel: {row} bytes a token in {seconds * 1e9:.0f} ns, {row / seconds / 1e9:.0f} GB/s")


if __name__ == "__main__":
    main()
