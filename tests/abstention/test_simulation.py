"""A seeded part of `benchmarks/simulation.py`."""

import pytest

from benchmarks.simulation import trial


@pytest.mark.slow
def test_briefly_trained_networks_keep_the_promise():
    """A network that is refitted on all the folds breaks it in most of these."""
    fixed = {"size": 3000, "width": 16, "epochs": 3, "classes": 5, "noise": 0.0}
    fits = [trial(seed, folds=2 + seed % 2, **fixed) for seed in range(12)]
    accuracies = [fit["accuracy"] for fit in fits if fit["coverage"]]
    assert len(accuracies) >= 8
    assert sum(accuracy < 0.97 for accuracy in accuracies) <= 2  # 5% gives more once in fifty
    assert min(accuracies) > 0.95
