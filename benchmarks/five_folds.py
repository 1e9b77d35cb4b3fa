"""Train on four folds of the TCGA benchmark, predict the fifth, and pool the five.

python -m benchmarks.five_folds                          ours beside the other methods
python -m benchmarks.five_folds --without joint SVM      without the slowest
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd

import demur
from benchmarks import peers
from benchmarks.data import TASKS, benchmark_reports
from demur.classifier.arguments import as_reports, in_batches

CACHE = Path("work/networks")
REQUIRED = {"three required": ["site", "histology", "laterality"], "four required": TASKS[:4]}


def trained(reports, tasks, name, remedy=None, **settings):
    """A tuned classifier. Its networks are kept under `name`, and are not trained twice."""
    started = time.perf_counter()
    table = as_reports(reports.text, reports[tasks], reports.get("patient_id"), reports.get("case"))
    classifier = demur.Classifier(**settings)
    classifier.train(in_batches(table), tasks, remedy=remedy, resume=CACHE / name)
    print(f"{name}: trained or resumed in {time.perf_counter() - started:.0f} s", flush=True)
    return classifier.tune()


def softmax_threshold(classifier, test):
    """Our network, cut where held-out accuracy is 97.5%, with no bound and no gates."""
    held_out, codes = classifier.held_out, classifier.predict(test.text)
    for index, task in enumerate(classifier.tasks):
        known = held_out.labels[:, index] >= 0
        right = (held_out.guesses == held_out.labels)[known, index]
        cut = peers.point_threshold(held_out.probability[known, index], right)
        sure = classifier.probabilities(test.text, task).max(1) >= cut
        codes[task] = codes[f"{task}_guess"].where(sure)
    return codes.assign(auto=codes[classifier.tasks].notna().all(axis=1))


def table_row(codes, test, tasks):
    row, wrong = {}, np.zeros(len(test), bool)
    for task in tasks:
        known, coded = test[task].notna().to_numpy(), codes[task].notna().to_numpy()
        right = (codes[task] == test[task]).to_numpy(bool, na_value=False)
        row[task] = _cell(right[known], coded[known])
        wrong |= known & ~right
    return row | {"whole report": _cell(~wrong, codes.auto.to_numpy())}


def _cell(right, coded):
    return f"{right[coded].mean():.4f} @ {coded.mean():.3f}" if coded.any() else "codes nothing"


def worst_class(codes, test, task):
    """The lowest precision of a class with 20 or more coded reports."""
    scored = codes[task].notna() & test[task].notna()
    classes = (codes[task] == test[task])[scored].groupby(codes[task]).agg(["mean", "size"])
    worst = classes[classes["size"] >= 20].nsmallest(1, "mean")
    return "; ".join(
        f"{row['mean']:.3f} ({name}, {row['size']:.0f})" for name, row in worst.iterrows()
    )


def methods(train, test, fold, options):
    """Each method's name, and its codes for the `test` reports."""
    tasks, name = TASKS[: options.tasks], f"fold{fold}-tasks{options.tasks}"
    ours = trained(train, tasks, f"{name}-networks{options.networks}", networks=options.networks)
    yield "demur", ours.predict(test.text)
    without_holds = demur.Classifier.from_model(ours.model.with_holds("none", None))
    yield "holds off", without_holds.predict(test.text)
    yield "softmax threshold", softmax_threshold(ours, test)
    for row, required in REQUIRED.items():
        if set(required) < set(tasks):
            yield row, ours.tune(required=required).predict(test.text)
    if "joint" not in options.without:
        yield "joint mode", trained(train, tasks, f"{name}-joint", mode="joint").predict(test.text)
    if "SVM" not in options.without:
        yield "SVM, same bound", peers.tf_idf(train, test, tasks)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=5, help="how many of the five")
    parser.add_argument("--networks", type=int, default=1)
    parser.add_argument("--folds", type=int, nargs="+", default=range(5))
    parser.add_argument("--without", nargs="+", default=[], choices=["joint", "SVM"])
    options = parser.parse_args()
    reports, tasks, parts, tests = benchmark_reports(), TASKS[: options.tasks], {}, []
    for fold in options.folds:
        tests.append(reports[reports.fold == fold])
        for method, codes in methods(reports[reports.fold != fold], tests[-1], fold, options):
            parts.setdefault(method, []).append(codes)
    test = pd.concat(tests, ignore_index=True)
    pooled = {method: pd.concat(each, ignore_index=True) for method, each in parts.items()}
    rows = {
        method: table_row(codes, test, REQUIRED.get(method, tasks))
        for method, codes in pooled.items()
    }
    ours = pooled["demur"]
    rows["demur, never abstaining"] = {
        task: f"{(ours[f'{task}_guess'] == test[task])[test[task].notna()].mean():.3f}"
        for task in tasks
    }
    rows["demur, worst class"] = {task: worst_class(ours, test, task) for task in tasks}
    print(pd.DataFrame(rows).T.fillna("").to_string())


if __name__ == "__main__":
    main()
