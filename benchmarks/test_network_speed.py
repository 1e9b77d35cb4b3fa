"""The lookup path against dense PyTorch and Captum, from token ids, on the benchmark's text.

Each floor is about 0.6 of the ratio measured, so that a twofold slowdown breaks it.
"""

import itertools

import numpy as np
import pytest
import torch

from benchmarks.data import TASKS, benchmark_reports, training_subset
from benchmarks.dense import DenseMtcnn, padded
from demur.models.mtcnn.ensemble import Ensemble
from demur.models.mtcnn.gradinp import gradinp
from demur.models.mtcnn.settings import NetworkSettings
from demur.models.mtcnn.training import Targets, Trainer

DENSE_BATCH = 8  # where dense prediction is fastest on a CPU


@pytest.fixture(scope="module")
def trainer():
    data, subset = training_subset(benchmark_reports(), TASKS[:4])
    return Trainer(subset, Targets(data.labels, data.class_counts), NetworkSettings(), seed=0)


def sorted_batches(subset, size, count):
    """Batches spread evenly through the reports sorted by length, which hardly need padding."""
    order = np.argsort(subset.corpus.lengths[subset.rows])
    middles = (np.arange(count) + 0.5) / count * len(order)
    return [order[int(middle) - size // 2 :][:size] for middle in middles]


@pytest.fixture(scope="module")
def workload(trainer):
    """All the reports for us and a sample for the dense model, with the ratio of their tokens."""
    subset = trainer.subset
    tokens = subset.take(np.arange(len(subset)))
    batches = [subset.take(rows) for rows in sorted_batches(subset, DENSE_BATCH, 16)]
    dense_ids = [padded(batch, trainer.device)[0] for batch in batches]
    scale = len(tokens.ids) / sum(len(batch.ids) for batch in batches)
    return (
        Ensemble(subset.vocabulary, [trainer.network], trainer.sizes),
        tokens,
        DenseMtcnn(trainer.network),
        dense_ids,
        scale,
    )


def test_prediction(speedup, workload):
    network, tokens, dense, dense_ids, scale = workload

    def theirs():
        with torch.inference_mode():
            return [dense(ids) for ids in dense_ids]

    def ours():
        return [network.score(batch).logits[0].cpu() for batch in network.batches(tokens)]

    assert speedup(ours, theirs, scale=scale) >= 85


def test_gradinp(speedup, workload):
    network, tokens, dense, dense_ids, scale = workload

    def ours():
        passes = (network.forward(batch, True) for batch in network.batches(tokens, True))
        return [gradinp(network, each, 0, each.scores.logits[0].argmax(1)).cpu() for each in passes]

    def theirs():
        return [dense.captum_gradinp(ids, 0).cpu() for ids in dense_ids]

    assert speedup(ours, theirs, scale=scale) >= 125


@pytest.mark.parametrize(("size", "floor"), [(64, 28), (128, 38)])
def test_training_step(speedup, trainer, size, floor):
    subset, dense = trainer.subset, DenseMtcnn(trainer.network)
    optimiser = torch.optim.AdamW(dense.parameters(), fused=True)
    batches = sorted_batches(subset, size, 3)
    dense_ids = [padded(subset.take(rows), trainer.device)[0] for rows in batches]
    labels = torch.tensor(trainer.targets.labels[subset.rows], device=trainer.device).long()
    # We train on shuffled batches, which hold more distinct words than sorted ones would.
    shuffled = np.random.default_rng(0).permutation(len(subset))[: 24 * size].reshape(24, size)
    scale = len(subset.take(shuffled.ravel()).ids) / len(subset.take(np.concatenate(batches)).ids)

    def theirs():
        for ids, rows in zip(dense_ids, batches, strict=True):
            logits = dense(ids, dropout=trainer.settings.dropout).split(trainer.sizes, 1)
            pairs = zip(logits, labels[rows].T, strict=True)
            sum(
                torch.nn.functional.cross_entropy(*pair, ignore_index=-1) for pair in pairs
            ).backward()
            optimiser.step()
            optimiser.zero_grad()

    def ours():
        return list(map(trainer.step, shuffled, itertools.repeat(0.1)))

    assert speedup(ours, theirs, rounds=3, scale=scale) >= floor
