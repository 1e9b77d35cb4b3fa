"""How often a certificate breaks its promise, when small networks really train on synthetic texts.

python -m benchmarks.simulation [--fits 200] [--seed 1000]
"""

import argparse
import multiprocessing
import os

import numpy as np
import pandas as pd

import demur
from demur.abstention.bound import lower_bound
from demur.abstention.settings import PROMISE

FRESH, WORDS, CUES, FILLER = 20_000, 16, 8, 300
GRID = {
    "size": (1500, 3000, 6000),
    "classes": (2, 5, 12),
    "noise": (0.0, 0.01, 0.02),  # the share of labels that are wrong at random
    "width": (8, 16, 32),
    "epochs": (1, 3, 8),
    "folds": (2, 3, 5),
}


def corpus(count, classes, noise, rng):
    """Each text has its own share of its class's cues, and some cues of any class."""
    labels = rng.choice(classes, count, p=(p := np.arange(1, classes + 1) ** -0.5) / p.sum())
    kind, shape = rng.random((count, WORDS)), (count, WORDS)
    own = labels[:, None] * CUES + rng.integers(CUES, size=shape)
    other = np.where(
        kind > 0.93,
        rng.integers(classes * CUES, size=shape),
        classes * CUES + rng.integers(FILLER, size=shape),
    )
    words = np.char.add("w", np.where(kind < rng.beta(2, 6, (count, 1)), own, other).astype(str))
    wrong = (labels + rng.integers(1, classes, count)) % classes
    return list(map(" ".join, words.tolist())), np.where(rng.random(count) < noise, wrong, labels)


def trial(seed, **fixed):
    """One fit at a random point of the grid, judged on fresh texts."""
    rng = np.random.default_rng(seed)
    point = {name: rng.choice(values).item() for name, values in GRID.items()} | fixed
    classifier = demur.Classifier(
        dim=point["width"],
        filters=point["width"],
        epochs=point["epochs"],
        folds=point["folds"],
        seed=seed,
        device="cpu",
    ).fit(*corpus(point["size"], point["classes"], point["noise"], rng))
    texts, labels = corpus(FRESH, point["classes"], point["noise"], rng)
    right = (classifier.predict(texts).label == labels).dropna()
    return point | {
        "coverage": len(right) / FRESH,
        "accuracy": right.mean() if len(right) else None,
    }


def summary(fits):
    broken = int((fits.accuracy < PROMISE).sum())
    return {
        "fits": len(fits),
        "broken": broken,
        "worst": fits.accuracy.min(),
        "coverage": fits.coverage.mean(),
        "over 5%": bool(lower_bound(broken, len(fits)) > 0.05),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fits", type=int, default=200, help="that code something")
    parser.add_argument("--seed", type=int, default=1000, help="the first")
    options, tried, coding = parser.parse_args(), 0, []
    os.environ["OMP_NUM_THREADS"] = os.environ["NUMBA_NUM_THREADS"] = "1"
    with multiprocessing.get_context("spawn").Pool() as pool:
        for fit in pool.imap(trial, range(options.seed, options.seed + 5 * options.fits)):
            tried += 1
            coding += [fit] * (fit["coverage"] > 0)
            if len(coding) == options.fits:
                break
    fits = pd.DataFrame(coding)
    slices = {f"{name} {value}": own for name in GRID for value, own in fits.groupby(name)}
    rows = {name: summary(own) for name, own in ({"all": fits} | slices).items()}
    print(f"{len(fits)} of {tried} fits code something.")
    print(pd.DataFrame(rows.values(), list(rows)).round(4).to_string())


if __name__ == "__main__":
    main()
