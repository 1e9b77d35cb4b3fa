"""Whole commands, start-up included: against the dense model, and at the papers' sizes.

python -m benchmarks.commands [doors] [topology] [scale] [neighbours]
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from benchmarks.causes import demo, tcga
from benchmarks.dense import DenseMtcnn, padded
from benchmarks.five_folds import trained
from demur import neighbours as search
from demur.diagnosis.casebook import Clerk
from demur.diagnosis.findings import Diagnosis
from demur.diagnosis.hierarchy import Hierarchy
from demur.examples import in_batches
from demur.network.tokeniser import as_texts
from demur.unseen import Unseen


def command(*arguments):
    """Run it, print its time and peak memory (never less than ours), and return the time."""
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "demur", *map(str, arguments)], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    assert status == 0
    print(
        *(Path(str(word)).name for word in arguments),
        f": {seconds:.2f} s, {usage.ru_maxrss / 2**20:.2f} GB",
        flush=True,
    )
    return seconds


def doors(folder):
    """The test fold's reports, repeated to make up the numbers."""
    train, test, tasks, name = tcga()
    classifier, model = trained(train, tasks, name), folder / "model"
    classifier.save(model)
    tokens = classifier.tokenise(as_texts(test.text))[1]
    batches = np.argsort(tokens.lengths)[: len(tokens) // 8 * 8].reshape(-1, 8)[2::5]
    dense = DenseMtcnn(classifier.model.predictor.network.members[0])
    ids = [padded(tokens.take(rows))[0] for rows in batches]
    per_report = tokens.lengths.mean() / tokens.lengths[batches].sum()
    with torch.inference_mode():
        forward = min(timeit.repeat(lambda: [dense(each) for each in ids], number=1, repeat=3))
    captum = min(
        timeit.repeat(lambda: [dense.captum_gradinp(each, 0) for each in ids], number=1, repeat=2)
    )
    command("--help")
    for count in (1, 1000, 100_000):
        data = folder / f"{count}.csv"
        test[["id", "text"]].iloc[np.arange(count) % len(test)].to_csv(data, index=False)
        predict = command("predict", model, data, "--out", folder / "codes.csv")
        explain = command(
            "explain", model, data, "--task", "histology", "--out", folder / "words.parquet"
        )
    print(
        f"predict {forward * per_report * count / predict:.0f} times dense, "
        f"explain {captum * per_report * count / explain:.0f} times Captum"
    )

    def one(text):
        return timeit.timeit(
            lambda: (classifier.predict([text]), classifier.explain([text], "histology")[0]),
            number=1,
        )

    print(
        "One report predicted and explained: "
        f"{1000 * statistics.median(map(one, test.text[:200])):.1f} ms"
    )
    many = test.iloc[np.arange(13_000) % len(test)].reset_index(drop=True)
    started = time.perf_counter()
    clerk = Clerk(classifier, "histology")
    for sitting in Unseen(classifier, in_batches(many)):
        clerk.add(sitting)
    Diagnosis.of(clerk.casebook(), Hierarchy.load())
    print(f"13,000 reports from text to causes and PCA: {time.perf_counter() - started:.1f} s")
    many.to_parquet(folder / "13000.parquet")
    command(
        "diagnose",
        model,
        folder / "13000.parquet",
        "--task",
        "histology",
        "--out",
        folder / "causes",
    )


def topology(folder):
    train, _, tasks, name = demo()
    trained(train, tasks, name).save(folder / "model")
    command("demo", 236_519, "--out", folder / "236519.parquet")
    command(
        "topology",
        folder / "model",
        folder / "236519.parquet",
        "--task",
        "site",
        "--out",
        folder / "graph",
    )


def scale(folder):
    for count in (100_000, 1_036_784):
        data, model = folder / f"{count}.parquet", folder / "model"
        command("demo", count, "--out", data)
        command("check", data)
        command("train", data, "--epochs", 1, "--out", model)
        command("predict", model, data, "--out", folder / "codes.parquet")
        command("explain", model, data, "--task", "histology", "--out", folder / "words.parquet")
        print(pd.read_parquet(folder / "codes.parquet", columns=["auto"]).auto.mean(), "pass whole")


def neighbours(folder):
    """Each point's 10 nearest, in 100 dimensions: exact, then by pynndescent."""
    for count in (2000, 20_000, 60_000):  # the first compiles
        points = torch.randn(count, 10) @ torch.randn(10, 100)
        for search.APPROXIMATE_FROM in (count + 1, count):
            print(
                count,
                f"{timeit.timeit(lambda p=points: search.nearest(p, p, 10), number=1):.1f} s",
                flush=True,
            )


if __name__ == "__main__":
    for study in sys.argv[1:] or ["doors"]:
        with tempfile.TemporaryDirectory() as scratch:
            {"doors": doors, "topology": topology, "scale": scale, "neighbours": neighbours}[study](
                Path(scratch)
            )
