"""Planted causes on the demo, swapped labels and loadings on TCGA, and the remedies on both.

python -m benchmarks.causes [planted] [swaps] [remedies]
"""

import sys

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

from benchmarks.data import TASKS, benchmark_reports
from benchmarks.five_folds import table_row, trained
from demur.classifier.arguments import in_batches
from demur.classifier.out_of_sample import out_of_sample
from demur.corpus.lookups import read_hierarchy
from demur.corpus.synthetic import generate
from demur.diagnosis.cases import collect_cases, join_cases
from demur.diagnosis.causes import find_causes
from demur.diagnosis.diagnosis import Diagnosis
from demur.diagnosis.overview import diagnosis_overview
from demur.diagnosis.remedies import remedy_for

TASK, HIERARCHY = "histology", read_hierarchy()
DEMO_TASKS = [*TASKS[:4], "behavior"]


def demo():
    """Seeds that no threshold was chosen on."""
    train, test = (pd.concat(generate(n, seed)) for n, seed in ((4000, 101), (5000, 102)))
    return train, test, DEMO_TASKS, "demo"


def tcga():
    reports = benchmark_reports().assign(id=lambda table: table.patient_id)
    train, test = (
        reports[mask].reset_index(drop=True) for mask in (reports.fold != 0, reports.fold == 0)
    )
    return train, test, TASKS[:4], "fold0-tasks4-networks1"


def case_table(classifier, reports):
    """Also each report's probabilities, by the network that scored it."""
    model, parts = classifier.model, []
    p = np.zeros((len(reports), len(model.classes[TASK])))
    frames = in_batches(reports.assign(group=reports.patient_id))
    for batch in out_of_sample(model, frames, explaining=True):
        parts.append(collect_cases(model, batch, TASK, "site"))
        p[batch.reports.index] = batch.inference.scores.probabilities(model.task_index(TASK))
    return join_cases(model, parts), p


def planted():
    train, test, tasks, name = demo()
    found = find_causes(case_table(trained(train, tasks, name), test)[0], HIERARCHY)
    errors = found.assign(planted=test.planted_cause.fillna("none")).query("guess != label")
    named = errors.cause == errors.planted
    print(
        f"Synthetic: {len(errors)} errors; {named.mean():.1%} named correctly, "
        f"{named[errors.planted != 'none'].mean():.1%} of those with a planted cause"
    )
    print(named.groupby(errors.planted).agg(["mean", "size"]).round(3))


def swaps():
    from cleanlab.rank import get_label_quality_scores

    train, _, tasks, name = tcga()
    classifier, rng = trained(train, tasks, name), np.random.default_rng(1)
    swapped = rng.permutation(len(train)) < 0.05 * len(train)
    # Half take another report's label, and half any class, since "at random" can mean either.
    pools = (train[TASK].to_numpy(), train[TASK].unique().to_numpy())
    noisy, kind = train.copy(), rng.integers(2, size=len(train))
    for row in np.flatnonzero(swapped):
        noisy.loc[row, TASK] = rng.choice(pools[kind[row]][pools[kind[row]] != train[TASK][row]])
    cases, p = case_table(classifier, noisy)
    found = find_causes(cases, HIERARCHY)
    labels = pd.Index(classifier.model.classes[TASK]).get_indexer(noisy[TASK])
    scores = {"demur": found.suspicion.to_numpy()}
    for method in ("self_confidence", "normalized_margin"):
        scores[f"cleanlab {method}"] = -get_label_quality_scores(labels, p, method=method)
    for method, score in scores.items():
        subsets = (swapped | True, ~swapped | (kind == 0), ~swapped | (kind == 1))
        precisions = [
            f"{average_precision_score(swapped[rows], score[rows]):.3f}" for rows in subsets
        ]
        print(f"{method}: average precision on all, by frequency, uniform:", *precisions)
    seen = pd.MultiIndex.from_frame(noisy[["site", TASK]]).isin(
        pd.MultiIndex.from_frame(train[["site", TASK]])
    )
    noise = found.cause == "label_noise"
    print(
        f"Blatant swaps (a histology that the site never has): "
        f"{noise[~seen].mean():.1%} of {(~seen).sum()} named label_noise"
    )
    print(found.cause[~seen].value_counts().to_dict())
    unsure = ~swapped & found.cause.notna()
    print(
        f"Unswapped errors and abstentions: "
        f"{noise[unsure].mean():.1%} of {unsure.sum()} named label_noise",
        flush=True,
    )


def remedies():
    for train, test, tasks, name in (tcga(), demo()):
        baseline = trained(train, tasks, name)
        diagnosis = Diagnosis.of(case_table(baseline, train)[0], HIERARCHY)
        for cohort in diagnosis_overview(diagnosis, baseline.model).cohorts:
            print(f"{name}, leading loadings of {cohort.name}:", *list(cohort.loadings)[:6])
        variants = {
            "none": None,
            "drop": remedy_for(
                TASK,
                HIERARCHY,
                causes=diagnosis.cases,
                drop=["label_noise", "insufficient_information"],
            ),
            "credit": remedy_for(TASK, HIERARCHY, credit=0.3),
        }
        for variant, change in variants.items():
            classifier = trained(train, tasks, f"{name}-{variant}", change) if change else baseline
            result = table_row(classifier.predict(test.text), test, [TASK])[TASK]
            print(
                f"{name}, remedy {variant}: {result} "
                f"(held out: {classifier.outcomes[TASK].coverage:.3f})",
                flush=True,
            )


if __name__ == "__main__":
    for study in sys.argv[1:] or ["planted", "swaps", "remedies"]:
        {"planted": planted, "swaps": swaps, "remedies": remedies}[study]()
