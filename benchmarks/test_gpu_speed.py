"""The paper's sizes on a GPU, against dense bf16. The tokens are synthetic, drawn by Zipf's law."""

import numpy as np
import pytest
import torch

from benchmarks.dense import DenseMtcnn, padded
from demur.corpus.synthetic import generate
from demur.examples import Examples
from demur.network.gradinp import gradinp
from demur.network.mtcnn import Ensemble
from demur.network.recipe import Recipe
from demur.network.tokens import Sample, Tokens, Vocabulary, select_words
from demur.network.training import Learner, Progress, Targets, train

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
WORDS, LENGTH, REPORTS, BATCH = 178_000, 3000, 16384, 256
CORPUS, TASKS = 1_036_784, ["site", "subsite", "histology", "laterality", "behavior"]


@pytest.fixture(scope="module")
def learner():
    rng, weights = np.random.default_rng(0), 1 / np.arange(1, WORDS + 1)
    ids = rng.choice(WORDS, REPORTS * LENGTH, p=weights / weights.sum()).astype(np.int32)
    vocabulary = Vocabulary(list(map(str, range(WORDS))), np.arange(WORDS, dtype=np.uint64))
    tokens = Tokens(ids, LENGTH * np.arange(REPORTS + 1))
    sample = Sample(tokens, np.arange(REPORTS), vocabulary, np.arange(WORDS, dtype=np.int32))
    return Learner(sample, Targets(rng.integers(599, size=(REPORTS, 1)), [599]), Recipe(), seed=0)


def on_h100():
    """Only ratios hold from one card to another."""
    return "H100" in torch.cuda.get_device_name()


def dense_bf16(learner):
    ids = padded(learner.sample.take(np.arange(BATCH)), learner.device)[0]
    return DenseMtcnn(learner.network).bfloat16(), ids


def test_gradinp(speedup, benchmark, learner):
    network = Ensemble(learner.sample.vocabulary, [learner.network])
    dense, ids = dense_bf16(learner)

    def ours():
        for _, done in network.passes(learner.sample.corpus, with_parts=True):
            gradinp(network, done, done.logits.argmax(1))

    assert speedup(ours, lambda: dense.captum_gradinp(ids, 0), scale=REPORTS / BATCH) >= 30
    benchmark.extra_info["reports a second"] = rate = REPORTS / benchmark.stats.stats.median
    assert rate >= 200_000 or not on_h100()


def test_training_step(speedup, learner):
    dense, ids = dense_bf16(learner)
    optimiser = torch.optim.AdamW(dense.parameters(), fused=True)

    def theirs():
        torch.nn.functional.cross_entropy(dense(ids, dropout=0.5), ids[:, 0] % 599).backward()
        optimiser.step()
        optimiser.zero_grad()

    assert speedup(lambda: learner.step(np.arange(BATCH), 0.1), theirs) >= 8


def test_an_epoch_over_the_papers_corpus(benchmark):
    examples, recipe = (
        Examples.gather(generate(CORPUS), TASKS, None),
        Recipe(epochs=1).sized_for(CORPUS),
    )
    sample = select_words(
        examples.tokens, examples.words, examples.rows, examples.patients, recipe.min_patients
    )
    progress = Progress(alphas=None)
    given = (sample, Targets(examples.labels, examples.sizes), recipe, 0, progress)
    benchmark.pedantic(train, given, rounds=1)
    assert np.isfinite(progress.epochs[0]["loss"])
    assert benchmark.stats.stats.max <= 30 or not on_h100()
