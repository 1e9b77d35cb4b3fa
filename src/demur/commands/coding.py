"""Train, predict, evaluate and explain."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import torch
import torch.distributed as dist

from demur.classifier import Classifier, load
from demur.commands.data import Reports
from demur.corpus.reader import Layout
from demur.errors import InputError
from demur.evaluation import evaluate_sittings
from demur.explanations import TOP_WORDS
from demur.files import check_folder
from demur.model import MANIFEST
from demur.network.checkpoint import discard
from demur.network.device import choose_device
from demur.unseen import Unseen
from demur.writing import write_json, write_table


def train(classifier: Classifier, data: Path, layout: Layout, out: Path) -> list[str]:
    reports = Reports(data, layout)
    check_folder(out, marker=MANIFEST, inputs=reports.files)  # now, not after an hour's work
    resume = out.resolve().with_name(f".{out.resolve().name}.unfinished")
    with _torchrun(classifier.recipe.device) as rank:
        classifier.train(reports, reports.tasks, resume=resume, group=layout.group)
    if rank:
        return []
    classifier.tune().model.save(out, reports.files)
    discard(resume)
    return [*reports.training_remarks(), *describe(classifier, out)]


def describe(classifier: Classifier, out: Path) -> list[str]:
    label = " (synthetic data)" if classifier.model.synthetic else ""
    outcomes = [f"  {name}: {outcome}" for name, outcome in classifier.outcomes.items()]
    return [f"Saved the model {classifier.model.id} in {out}{label}.", *outcomes]


def predict(model: Path, data: Path, layout: Layout, out: Path, device: str = "auto") -> list[str]:
    classifier, reports = load(model, device), Reports(data, replace(layout, tasks=()))
    counts: Counter[str] = Counter()

    def batches() -> Iterator[pd.DataFrame]:
        for batch in reports:
            codes = classifier.predict(batch["text"], batch["id"])
            counts.update(
                codes[classifier.tasks].count().to_dict() | {"auto": int(codes["auto"].sum())}
            )
            yield codes

    write_table(batches(), out, inputs=(*reports.files, model))
    shares = ", ".join(
        f"{name} {count / reports.ledger.read:.0%}" for name, count in counts.items()
    )
    return [*reports.remarks(), f"Wrote {reports.ledger.read:,} reports to {out}. Coded: {shares}."]


def evaluate(
    model: Path, data: Path, layout: Layout, out: Path, by: Sequence[str] = (), device: str = "auto"
) -> list[str]:
    if out.suffix.lower() != ".json":
        raise InputError(f"{out} must end in .json.")
    classifier = load(model, device)
    reports = labelled_reports(classifier, data, replace(layout, keep=tuple(by)))
    figures = evaluate_sittings(Unseen(classifier, reports), by)
    write_json(figures, out, inputs=(*reports.files, model))
    return [*reports.remarks(), *table_one(figures)]


def explain(
    model: Path,
    data: Path,
    layout: Layout,
    task: str,
    out: Path,
    target: str | None = None,
    top: int = TOP_WORDS,
    device: str = "auto",
) -> list[str]:
    classifier, reports = load(model, device), Reports(data, replace(layout, tasks=()))
    inputs = (*reports.files, model)
    explained = (
        (batch["id"], classifier.explain(batch["text"], task, target)) for batch in reports
    )
    if out.suffix.lower() == ".html":
        from demur.report.local import write_explanations

        write_explanations(explained, classifier.model, task, out, top, inputs)
    elif out.suffix.lower() == ".parquet":
        tables = (
            pd.concat([ids.reset_index(drop=True), each.table(top)], axis=1).assign(
                model_id=classifier.model.id
            )
            for ids, each in explained
        )
        write_table(tables, out, inputs=inputs)
    else:
        raise InputError(f"{out} must end in .parquet or .html.")
    return [*reports.remarks(), f"Explained {task} for {reports.ledger.read:,} reports in {out}."]


def labelled_reports(classifier: Classifier, data: Path, layout: Layout, *also: str) -> Reports:
    """The reports, with their labels for whichever of the model's tasks they have."""
    layout = replace(layout, tasks=(*classifier.tasks, *also))
    if classifier.model.group and not layout.group:
        with suppress(InputError):  # the column that grouped the training reports, if these have it
            return Reports(data, replace(layout, group=classifier.model.group), optional_tasks=True)
    return Reports(data, layout, optional_tasks=True)


def table_one(figures: dict[str, Any]) -> list[str]:
    """The paper's Table 1 and the audit, for a terminal."""
    table = pd.DataFrame.from_dict(
        figures["tasks"] | {"overall": figures["overall"]}, orient="index"
    )
    shares = table[["baseline_accuracy", "accuracy", "coverage"]].astype(float)
    shown = shares.map("{:.1%}".format, na_action="ignore").fillna("-")
    shown = shown.rename(columns={"baseline_accuracy": "never abstaining"})
    lines = [shown.assign(promise=table["verdict"]).to_string()]
    if figures["synthetic"]:
        lines.append("These figures come from synthetic data.")
    if figures["cross_fitted"]:
        lines.append(
            f"{figures['cross_fitted']:,} training reports were cross-fitted; the audit omits them."
        )
    if figures["left_out"]:
        lines.append(f"{figures['left_out']:,} training reports were left out.")
    return lines


@contextmanager
def _torchrun(device: str) -> Iterator[int]:
    """Join the other processes, if `torchrun` started this one. Yields its rank."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield 0
        return
    on_gpu = choose_device(device).type == "cuda"
    if on_gpu:
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    dist.init_process_group("nccl" if on_gpu else "gloo")
    try:
        yield dist.get_rank()
    finally:
        dist.destroy_process_group()
