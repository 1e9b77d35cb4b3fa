"""Train, predict, evaluate and explain."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import torch
import torch.distributed as dist

from demur.audit.evaluation import evaluate_sittings
from demur.base.errors import InputError
from demur.base.files import check_folder
from demur.base.writing import table_writer, write_json, write_table
from demur.classifier import predictions
from demur.classifier.classifier import Classifier, load
from demur.classifier.explanations import TOP_WORDS
from demur.classifier.model import MANIFEST
from demur.classifier.out_of_sample import Unseen
from demur.corpus.reader import ColumnNames
from demur.corpus.table import name_key
from demur.models.mtcnn.checkpoint import discard
from demur.models.mtcnn.device import choose_device
from demur.workflows.reports import Reports, labelled_reports, reports_for


def train(classifier: Classifier, data: Path, layout: ColumnNames, out: Path) -> list[str]:
    reports = Reports(data, layout)
    check_folder(out, marker=MANIFEST, inputs=reports.files)  # now, not after an hour's work
    resume = out.resolve().with_name(f".{out.resolve().name}.unfinished")
    with _torchrun(classifier.recipe.device) as rank:
        classifier.train(reports, reports.tasks, resume=resume, layout=layout)
    if rank:
        return []
    classifier.tune().model.save(out, reports.files)
    discard(resume)
    return [*reports.training_remarks(), *describe(classifier, out)]


def describe(classifier: Classifier, out: Path) -> list[str]:
    label = " (synthetic data)" if classifier.model.synthetic else ""
    outcomes = [f"  {name}: {outcome}" for name, outcome in classifier.outcomes.items()]
    return [f"Saved the model {classifier.model.id} in {out}{label}.", *outcomes]


def predict(
    model: Path,
    data: Path,
    layout: ColumnNames,
    out: Path,
    worklist: Path | None = None,
    keep: Sequence[str] = (),
    device: str = "auto",
) -> list[str]:
    classifier, keep = load(model, device), tuple(dict.fromkeys(keep))
    reports = reports_for(classifier.model, data, replace(layout, keep=keep))
    inputs, counts = (*reports.files, model), Counter[str]()
    if worklist and worklist.resolve() == out.resolve():
        raise InputError("The worklist and the codes need a file each.")
    listing = table_writer(worklist, inputs=inputs) if worklist else nullcontext()
    with table_writer(out, inputs=inputs) as write_codes, listing as write_list:
        for batch in reports:
            codes = classifier.predict(batch["text"], batch["id"])
            taken = set(map(name_key, [*codes, *(predictions.WORKLIST if worklist else ())]))
            if clash := [name for name in keep if name_key(name) in taken]:
                raise InputError(f"The column '{clash[0]}' can't be kept: an output has that name.")
            codes = pd.concat([batch[["id", *keep]], codes.drop(columns="id")], axis=1)
            write_codes(codes)
            if write_list:
                write_list(predictions.worklist(codes, classifier.tasks, keep))
            counts.update(codes[classifier.tasks].count().to_dict() | {"auto": codes["auto"].sum()})
    total = reports.log.read
    shares = ", ".join(f"{name} {count / total:.0%}" for name, count in counts.items())
    lines = [*reports.remarks(), f"Wrote {total:,} rows to {out}. Coded: {shares}."]
    if worklist:
        lines.append(f"{total - counts['auto']:,} of them need a person: see {worklist}.")
    elif idle := [task for task in classifier.tasks if not counts[task]]:
        lines.append(
            f"Where nothing is coded, see the columns {idle[0]}_reason and {idle[0]}_guess."
        )
    return lines


def evaluate(
    model: Path,
    data: Path,
    layout: ColumnNames,
    out: Path,
    by: Sequence[str] = (),
    device: str = "auto",
) -> list[str]:
    if out.suffix.lower() != ".json":
        raise InputError(f"{out} must end in .json.")
    classifier = load(model, device)
    reports = labelled_reports(classifier.model, data, replace(layout, keep=tuple(by)))
    figures = evaluate_sittings(Unseen(classifier, reports), by)
    write_json(figures, out, inputs=(*reports.files, model))
    return [*reports.remarks(), *table_one(figures)]


def explain(
    model: Path,
    data: Path,
    layout: ColumnNames,
    task: str | None,
    out: Path,
    target: str | None = None,
    top: int = TOP_WORDS,
    device: str = "auto",
) -> list[str]:
    classifier = load(model, device)
    reports = reports_for(classifier.model, data, layout)
    task, inputs = classifier.model.task_named(task), (*reports.files, model)
    explained = (
        (batch["id"], classifier.explain(batch["text"], task, target)) for batch in reports
    )
    if out.suffix.lower() == ".html":
        from demur.pages.explanations import write_explanations

        write_explanations(explained, classifier.model, task, out, top, inputs)
    elif out.suffix.lower() == ".parquet":
        tables = (
            pd.concat([ids, each.table(top)], axis=1).assign(model_id=classifier.model.id)
            for ids, each in explained
        )
        write_table(tables, out, inputs=inputs)
    else:
        raise InputError(f"{out} must end in .parquet or .html.")
    return [*reports.remarks(), f"Explained {task} for {reports.log.read:,} texts in {out}."]


def table_one(figures: dict[str, Any]) -> list[str]:
    """The paper's Table 1 and the audit, for a terminal."""
    lines = [_as_table(figures), "The baseline is the accuracy without abstaining."]
    for column, groups in figures["by"].items():
        lines += [f"\n{column}: {value}\n{_as_table(group)}" for value, group in groups.items()]
    if figures["synthetic"]:
        lines.append("These figures come from synthetic data.")
    if figures["cross_fitted"]:
        lines.append(
            f"{figures['cross_fitted']:,} training reports were cross-fitted; the audit omits them."
        )
    return lines + left_out(figures["left_out"])


def left_out(count: int) -> list[str]:
    return [f"Left out {count:,} texts that the model was trained on."] if count else []


def _as_table(figures: dict[str, Any]) -> str:
    table = pd.DataFrame(figures["tasks"] | {"auto": figures["overall"]}).T
    shares = table[["baseline_accuracy", "accuracy", "coverage"]].astype(float)
    shown = shares.map("{:.1%}".format, na_action="ignore").fillna("-")
    shown = shown.rename(columns={"baseline_accuracy": "baseline"})
    verdicts = table["verdict"].where(table["coded"] > 0, "nothing coded")
    return shown.assign(promise=verdicts).to_string()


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
