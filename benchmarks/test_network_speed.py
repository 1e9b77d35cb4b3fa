"""The lookup path against dense PyTorch and Captum, from token ids, on the benchmark's text.

Each floor is about 0.6 of the ratio measured, so that a twofold slowdown breaks it.
"""

import itertools

import numpy as np
import pandas as pd
import pytest
import torch

from benchmarks.dense import DenseMtcnn, padded
from demur.examples import Examples, in_batches
from demur.network.gradinp import gradinp
from demur.network.mtcnn import Ensemble
from demur.network.recipe import Recipe
from demur.network.tokens import select_words
from demur.network.training import Learner, Targets

TASKS = ["site", "subsite", "histology", "laterality"]
DENSE_BATCH = 8  # where dense prediction is fastest on a CPU


@pytest.fixture(scope="module")
def learner(public_data):
    reports = pd.read_parquet(public_data / "tcga" / "benchmark.parquet")
    examples = Examples.gather(in_batches(reports), TASKS, None)
    recipe = Recipe()
    sample = select_words(
        examples.tokens, examples.words, examples.rows, examples.patients, recipe.min_patients
    )
    return Learner(sample, Targets(examples.labels, examples.sizes), recipe, seed=0)


def sorted_batches(sample, size, count):
    """Batches spread evenly through the reports sorted by length, which hardly need padding."""
    order = np.argsort(sample.corpus.lengths[sample.rows])
    middles = (np.arange(count) + 0.5) / count * len(order)
    return [order[int(middle) - size // 2 :][:size] for middle in middles]


@pytest.fixture(scope="module")
def workload(learner):
    """All the reports for us and a sample for the dense model, with the ratio of their tokens."""
    sample = learner.sample
    tokens = sample.take(np.arange(len(sample)))
    batches = [sample.take(rows) for rows in sorted_batches(sample, DENSE_BATCH, 16)]
    dense_ids = [padded(batch, learner.device)[0] for batch in batches]
    scale = len(tokens.ids) / sum(len(batch.ids) for batch in batches)
    return (
        Ensemble(sample.vocabulary, [learner.network]),
        tokens,
        DenseMtcnn(learner.network),
        dense_ids,
        scale,
    )


def test_prediction(speedup, workload):
    network, tokens, dense, dense_ids, scale = workload

    def theirs():
        with torch.inference_mode():
            return [dense(ids) for ids in dense_ids]

    assert speedup(lambda: network.logits(tokens), theirs, scale=scale) >= 85


def test_gradinp(speedup, workload):
    network, tokens, dense, dense_ids, scale = workload

    def ours():
        passes = network.passes(tokens, with_parts=True)
        return [gradinp(network, done, done.logits.argmax(1)).cpu() for _, done in passes]

    def theirs():
        return [dense.captum_gradinp(ids, 0).cpu() for ids in dense_ids]

    assert speedup(ours, theirs, scale=scale) >= 125


@pytest.mark.parametrize(("size", "floor"), [(64, 28), (128, 38)])
def test_training_step(speedup, learner, size, floor):
    sample, dense = learner.sample, DenseMtcnn(learner.network)
    optimiser = torch.optim.AdamW(dense.parameters(), fused=True)
    batches = sorted_batches(sample, size, 3)
    dense_ids = [padded(sample.take(rows), learner.device)[0] for rows in batches]
    labels = torch.tensor(learner.targets.labels[sample.rows], device=learner.device).long()
    # We train on shuffled batches, which hold more distinct words than sorted ones would.
    shuffled = np.random.default_rng(0).permutation(len(sample))[: 24 * size].reshape(24, size)
    scale = len(sample.take(shuffled.ravel()).ids) / len(sample.take(np.concatenate(batches)).ids)

    def theirs():
        for ids, rows in zip(dense_ids, batches, strict=True):
            logits = dense(ids, dropout=learner.recipe.dropout).split(learner.sizes, 1)
            pairs = zip(logits, labels[rows].T, strict=True)
            sum(
                torch.nn.functional.cross_entropy(*pair, ignore_index=-1) for pair in pairs
            ).backward()
            optimiser.step()
            optimiser.zero_grad()

    def ours():
        return list(map(learner.step, shuffled, itertools.repeat(0.1)))

    assert speedup(ours, theirs, rounds=3, scale=scale) >= floor
