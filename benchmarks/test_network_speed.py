"""The lookup path against dense PyTorch and Captum, from token ids, on the benchmark's text.

Each floor is about 0.6 of the ratio measured, so that a twofold slowdown breaks it.
"""

import itertools

import numpy as np
import pandas as pd
import pytest
import torch

from benchmarks.dense import DenseMtcnn, padded
from demur.classifier.training_set import TrainingSet, in_batches
from demur.models.mtcnn.gradinp import gradinp
from demur.models.mtcnn.network import Ensemble
from demur.models.mtcnn.settings import TrainingSettings
from demur.models.mtcnn.training import Targets, Trainer
from demur.text.tokens import select_words

TASKS = ["site", "subsite", "histology", "laterality"]
DENSE_BATCH = 8  # where dense prediction is fastest on a CPU


@pytest.fixture(scope="module")
def trainer(public_data):
    reports = pd.read_parquet(public_data / "tcga" / "benchmark.parquet")
    training_set = TrainingSet.gather(in_batches(reports), TASKS, None)
    recipe = TrainingSettings()
    subset = select_words(
        training_set.tokens,
        training_set.words,
        training_set.rows,
        training_set.patients,
        recipe.min_patients,
    )
    return Trainer(subset, Targets(training_set.labels, training_set.sizes), recipe, seed=0)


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
        Ensemble(subset.vocabulary, [trainer.network]),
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
            logits = dense(ids, dropout=trainer.recipe.dropout).split(trainer.sizes, 1)
            pairs = zip(logits, labels[rows].T, strict=True)
            sum(
                torch.nn.functional.cross_entropy(*pair, ignore_index=-1) for pair in pairs
            ).backward()
            optimiser.step()
            optimiser.zero_grad()

    def ours():
        return list(map(trainer.step, shuffled, itertools.repeat(0.1)))

    assert speedup(ours, theirs, rounds=3, scale=scale) >= floor
