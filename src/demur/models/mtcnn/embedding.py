"""Word vectors learnt from the training text: the SVD of positive pointwise mutual information."""

import numpy as np
import torch

from demur.base.kernels import kernel
from demur.text.corpus import Subset

WINDOW = 5
CONTEXTS = 2048  # the commonest words; the rest say little about their neighbours
MAX_TOKENS = 20_000_000
NOISE = 0.45


def cooccurrence_vectors(subset: Subset, dim: int, seed: int) -> torch.Tensor:
    """(words, dim) unit vectors, near each other for words that occur in the same contexts."""
    order = np.random.default_rng(seed).permutation(len(subset))
    within = subset.corpus.lengths[subset.rows[order]].cumsum() <= MAX_TOKENS
    tokens, words = subset.take(order[within]), len(subset.vocabulary)
    counts = torch.from_numpy(_count_pairs(tokens.ids, tokens.offsets, words, min(words, CONTEXTS)))
    context = counts.sum(0) ** 0.75  # smoothed, or rare contexts would dominate
    counts.div_(counts.sum(1, keepdim=True)).div_(context / context.sum())
    ppmi = counts.nan_to_num_(0).clamp_(min=1).log_()
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        left, values, _ = torch.svd_lowrank(ppmi, q=min(dim, ppmi.shape[1]), niter=2)
        # Noise separates words with the same contexts (left, right), and fills spare dimensions.
        vectors = torch.randn(words, dim) * NOISE / dim**0.5
    vectors[:, : len(values)] += torch.nn.functional.normalize(left * values.sqrt())
    return torch.nn.functional.normalize(vectors)


@kernel()
def _count_pairs(ids: np.ndarray, offsets: np.ndarray, words: int, contexts: int) -> np.ndarray:
    counts = np.zeros((words, contexts), np.float32)
    for report in range(len(offsets) - 1):
        start, stop = offsets[report], offsets[report + 1]
        for p in range(start, stop):
            for q in range(max(start, p - WINDOW), min(stop, p + WINDOW + 1)):
                if q != p and ids[q] < contexts:
                    counts[ids[p], ids[q]] += 1
    return counts
