"""The papers' sizes, on synthetic reports, and where approximate search starts to pay.

python -m benchmarks.scale [million] [topology] [neighbours]
"""

import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path

import pandas as pd
import torch

from benchmarks.causes import demo
from benchmarks.five_folds import trained
from benchmarks.processes import command
from demur.base import neighbours as search


def million(folder):
    for count in (100_000, 1_036_784):
        for line in (
            f"demo {count} --out data.parquet",
            "check data.parquet",
            "train data.parquet --epochs 1 --out model",
            "predict model data.parquet --out codes.parquet",
            "explain model data.parquet --task histology --out words.parquet",
        ):
            print(f"{count:,} {line.split()[0]}: {command(line, folder)}", flush=True)
        print(f"{pd.read_parquet(folder / 'codes.parquet').auto.mean():.1%} pass whole")


def topology(folder):
    train, _, tasks, name = demo()
    trained(train, tasks, name).save(folder / "model")
    command("demo 236519 --out data.parquet", folder)
    print("topology:", command("topology model data.parquet --task site --out graph", folder))


def neighbours(folder):
    """Each point's 10 nearest, in 100 dimensions: exact, then by pynndescent."""
    for count in (2000, 20_000, 60_000):  # the first compiles
        points = torch.randn(count, 10) @ torch.randn(10, 100)
        for search.APPROXIMATE_FROM in (count + 1, count):
            seconds = timeit.timeit(partial(search.nearest, points, points, 10), number=1)
            print(count, f"{seconds:.1f} s", flush=True)


if __name__ == "__main__":
    studies = {study.__name__: study for study in (million, topology, neighbours)}
    for name in sys.argv[1:] or studies:
        with tempfile.TemporaryDirectory() as scratch:
            studies[name](Path(scratch))
