"""dtm against GUDHI and pynndescent, and Mapper against plain kmapper."""

import numpy as np
import pytest
import torch
from gudhi.point_cloud.dtm import DistanceToMeasure

from benchmarks.data import benchmark_reports, training_subset
from benchmarks.plain_mapper import as_sets, covers, plain_graph
from demur.models.mtcnn.embedding import cooccurrence_vectors
from demur.topology.dtm import dtm
from demur.topology.mapper import mapper_graph

MASS, SAMPLED = 0.05, 100_000


@pytest.fixture(scope="module")
def breast():
    """Vectors and counts of a sample of the breast reports' words, as many as GUDHI can take."""
    reports = benchmark_reports()
    subset = training_subset(reports, ["site"])[1]
    ids = subset.encode(np.flatnonzero(reports.site == "C50")).ids
    words, counts = np.unique(
        np.random.default_rng(0).choice(ids[ids > 0], SAMPLED, False), return_counts=True
    )
    return cooccurrence_vectors(subset, 300, seed=0)[words], torch.tensor(counts)


def test_dtm(speedup, breast, device):
    vectors, counts = breast
    expanded, some = vectors.repeat_interleave(counts, 0).numpy(), slice(None, None, 4)
    gudhi = DistanceToMeasure(int(MASS * SAMPLED), implementation="sklearn", algorithm="brute").fit(
        expanded
    )
    points, found = vectors.to(device), {}
    ratio = speedup(
        lambda: found.update(ours=dtm(points[some], points, counts[None], [MASS])),
        lambda: found.update(theirs=gudhi.transform(vectors[some].numpy())),
    )
    np.testing.assert_allclose(found["ours"].ravel(), found["theirs"] ** 2, atol=1e-5)
    assert ratio >= 20


@pytest.mark.study
def test_dtm_against_pynndescent(speedup, breast, device):
    from pynndescent import NNDescent

    vectors, counts = breast
    index = NNDescent(
        vectors.repeat_interleave(counts, 0).numpy(), random_state=0
    )  # built for free
    points, some = vectors.to(device), slice(None, None, 4)
    ratio = speedup(
        lambda: dtm(points[some], points, counts[None], [MASS]),
        lambda: (index.query(vectors[some].numpy(), int(MASS * SAMPLED))[1] ** 2).mean(1),
        rounds=2,
    )
    assert ratio >= 20


def test_mapper(speedup, device):
    """Synthetic points: 10,000 reports in 20 classes, a twentieth of them mistaken for the next."""
    rng, classes = np.random.default_rng(0), 20
    true = rng.choice(classes, 10_000, p=(weights := 1 / np.arange(1, classes + 1)) / weights.sum())
    predicted = (true + (rng.random(len(true)) < 0.05)) % classes
    lens = rng.normal(size=(len(true), 3)) + 4 * rng.normal(size=(classes, 3))[true]
    (ours, plain), found = covers(lens, classes, 5), {}
    ratio = speedup(
        lambda: found.update(
            ours=mapper_graph(lens, lens, true, predicted, scale=(1.0, ours), device=device)
        ),
        lambda: found.update(theirs=plain_graph(lens, lens, true, predicted, 1.0, plain)),
        rounds=3,
    )
    assert as_sets(found["ours"]) == found["theirs"]
    assert ratio >= 50
