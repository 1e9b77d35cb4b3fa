"""Every command, Python call and stage, on few and many reports, short and long.

python -m benchmarks.interfaces [peers] [holds] [commands] [calls] [stages]

The reports are a TCGA test fold, repeated to make up the numbers, and whole or cut to 20 words.
"""

import statistics
import sys
import tempfile
import timeit
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from ruamel.yaml import YAML

import demur
from benchmarks.causes import tcga
from benchmarks.dense import DenseMtcnn, padded
from benchmarks.five_folds import trained
from benchmarks.processes import command, cost
from demur.classifier.inference import Inference
from demur.pipeline.project import init_project
from demur.text.tokeniser import as_texts

COUNTS = (1, 1000, 100_000)
COMMANDS = {
    "check": "check data.csv",
    "predict": "predict model data.csv --out codes.csv",
    "explain": "explain model data.csv --task histology --out words.parquet",
    "evaluate": "evaluate model data.csv --out audit.json",
    "diagnose": "diagnose model data.csv --task histology --out causes",
    "topology": "topology model data.csv --task site --out graph",
    "report": "report model data.csv --out report.html",
}


def prepare(folder):
    """Save the model in the folder, and return it with the test fold."""
    train, test, tasks, name = tcga()
    trained(train, tasks, name).save(folder / "model")
    return demur.load(folder / "model"), test[["id", "text", *tasks]]


def inputs(test):
    short = test.assign(text=test.text.str.split().str[:20].str.join(" "))
    for (length, reports), count in product({"short": short, "long": test}.items(), COUNTS):
        yield (length, count), repeated(reports, count)


def repeated(reports, count):
    return reports.iloc[np.arange(count) % len(reports)].reset_index(drop=True)


def peers(folder):
    """Whole commands on 100,000 reports, against the dense model's arithmetic alone."""
    classifier, test = prepare(folder)
    reports = repeated(test, COUNTS[-1])
    reports[["id", "text"]].to_csv(folder / "data.csv", index=False)
    tokens = Inference.of(classifier.model, as_texts(test.text)).tokens
    batches = np.argsort(tokens.lengths)[: len(tokens) // 8 * 8].reshape(-1, 8)[2::5]
    dense = DenseMtcnn(classifier.model.predictor.network.members[0])
    ids = [padded(tokens.take(rows))[0] for rows in batches]
    scale = len(reports) * tokens.lengths.mean() / tokens.lengths[batches].sum()
    theirs = {
        "predict": torch.inference_mode()(lambda: [dense(each) for each in ids]),
        "explain": lambda: [dense.captum_gradinp(each, 0) for each in ids],
    }
    for name, work in theirs.items():
        pairs = [(seconds(work) * scale, command(COMMANDS[name], folder)[0]) for _ in range(5)]
        print(name, *(f"{slow / fast:.0f}" for slow, fast in pairs), "times as fast", flush=True)

    def one(text):
        return classifier.predict([text]), classifier.explain([text], "histology")[0].words()

    times = [seconds(partial(one, text)) for text in test.text]
    print(f"One report predicted and explained: {1000 * statistics.median(times):.1f} ms")
    print("--help:", command("--help"))


def holds(folder):
    """What the holds add to `demur predict` on 100,000 reports."""
    repeated(prepare(folder)[1], COUNTS[-1]).to_csv(folder / "data.csv", index=False)
    lines = COMMANDS["predict"], COMMANDS["predict"] + " --holds none"
    for _ in range(5):
        on, off = (command(line, folder).seconds for line in lines)
        print(f"{on:.1f} s with holds, {off:.1f} s without: {on / off:.2f}", flush=True)


def commands(folder):
    table = {}
    for key, reports in inputs(prepare(folder)[1]):
        reports.to_csv(folder / "data.csv", index=False)
        table[key] = {name: command(line, folder).seconds for name, line in COMMANDS.items()}
    print(pd.DataFrame(table).round(1).to_string())


def calls(folder):
    (classifier, test), table = prepare(folder), {}
    for key, reports in inputs(test):
        work = {
            "predict": partial(classifier.predict, reports.text),
            "explain": partial(classifier.explain, reports.text, "histology"),
            "evaluate": partial(demur.evaluate, classifier, reports.text, reports.iloc[:, 2:]),
            "load": partial(demur.load, folder / "model"),
        }
        rounds = 1 if len(reports) == COUNTS[-1] else 5
        table[key] = {name: seconds(call, rounds) for name, call in work.items()}
    print(pd.DataFrame(table).round(4).to_string())


def stages(folder):
    """On the demo, whose reports are distinct however many there are."""
    table, yaml, project = {}, YAML(), folder / "project"
    init_project(project)
    params = yaml.load(project / "params.yaml")
    for params["ingest"]["demo_reports"] in (1000, 100_000):
        params["gate"]["min_coverage"] = 0.0  # a thousand reports prove little
        yaml.dump(params, project / "params.yaml")
        table[params["ingest"]["demo_reports"]] = {
            name: str(cost("./run.sh", "stage", name, folder=project))
            for name in yaml.load(project / "dvc.yaml")["stages"]
        }
    print(pd.DataFrame(table).to_string())


def seconds(work, rounds=1):
    return statistics.median(timeit.repeat(work, number=1, repeat=rounds))


if __name__ == "__main__":
    studies = {study.__name__: study for study in (peers, holds, commands, calls, stages)}
    for name in sys.argv[1:] or studies:
        with tempfile.TemporaryDirectory() as scratch:
            studies[name](Path(scratch))
