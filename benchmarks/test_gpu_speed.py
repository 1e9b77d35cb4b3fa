"""The paper's sizes on a GPU, against dense bf16. The tokens are synthetic, drawn by Zipf's law."""

import numpy as np
import pytest
import torch

from benchmarks.dense import DenseMtcnn, padded
from demur.classifier.settings import TrainingSettings
from demur.classifier.training_set import TrainingSet
from demur.corpus.synthetic import generate
from demur.models.mtcnn.ensemble import Ensemble
from demur.models.mtcnn.gradinp import gradinp
from demur.models.mtcnn.settings import NetworkSettings
from demur.models.mtcnn.training import Targets, Trainer, TrainingState, train
from demur.text.corpus import Subset, select_words
from demur.text.tokens import Tokens, Vocabulary

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
WORDS, LENGTH, REPORTS, BATCH = 178_000, 3000, 16384, 256
CORPUS, TASKS = 1_036_784, ["site", "subsite", "histology", "laterality", "behavior"]


@pytest.fixture(scope="module")
def trainer():
    rng, weights = np.random.default_rng(0), 1 / np.arange(1, WORDS + 1)
    ids = rng.choice(WORDS, REPORTS * LENGTH, p=weights / weights.sum()).astype(np.int32)
    vocabulary = Vocabulary(list(map(str, range(WORDS))), np.arange(WORDS, dtype=np.uint64))
    tokens = Tokens(ids, LENGTH * np.arange(REPORTS + 1))
    subset = Subset(tokens, np.arange(REPORTS), vocabulary, np.arange(WORDS, dtype=np.int32))
    return Trainer(
        subset, Targets(rng.integers(599, size=(REPORTS, 1)), [599]), NetworkSettings(), seed=0
    )


def on_h100():
    """Only ratios hold from one card to another."""
    return "H100" in torch.cuda.get_device_name()


def dense_bf16(trainer):
    ids = padded(trainer.subset.take(np.arange(BATCH)), trainer.device)[0]
    return DenseMtcnn(trainer.network).bfloat16(), ids


def test_gradinp(speedup, benchmark, trainer):
    network = Ensemble(trainer.subset.vocabulary, [trainer.network], trainer.sizes)
    dense, ids = dense_bf16(trainer)

    def ours():
        for batch in network.batches(trainer.subset.corpus, with_parts=True):
            forward = network.forward(batch, with_parts=True)
            gradinp(network, forward, 0, forward.scores.logits[0].argmax(1))

    assert speedup(ours, lambda: dense.captum_gradinp(ids, 0), scale=REPORTS / BATCH) >= 30
    benchmark.extra_info["reports a second"] = rate = REPORTS / benchmark.stats.stats.median
    assert rate >= 200_000 or not on_h100()


def test_training_step(speedup, trainer):
    dense, ids = dense_bf16(trainer)
    optimiser = torch.optim.AdamW(dense.parameters(), fused=True)

    def theirs():
        torch.nn.functional.cross_entropy(dense(ids, dropout=0.5), ids[:, 0] % 599).backward()
        optimiser.step()
        optimiser.zero_grad()

    assert speedup(lambda: trainer.step(np.arange(BATCH), 0.1), theirs) >= 8


def test_an_epoch_over_the_papers_corpus(benchmark):
    data = TrainingSet.read(generate(CORPUS), TASKS, None)
    settings, progress = TrainingSettings(epochs=1).sized_for(CORPUS), TrainingState(alphas=None)
    subset = select_words(data.corpus, data.rows, data.patients, settings.min_patients)
    given = (subset, Targets(data.labels, data.class_counts), settings, 0, progress)
    benchmark.pedantic(train, given, rounds=1)
    assert np.isfinite(progress.epochs[0]["loss"])
    assert benchmark.stats.stats.max <= 30 or not on_h100()
