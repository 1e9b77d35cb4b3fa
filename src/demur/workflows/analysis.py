"""Diagnose, topology and report."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from demur.audit.evaluation import Scorecard
from demur.base.errors import InputError
from demur.base.files import replacing_folder
from demur.base.writing import write_json, write_table
from demur.classifier.classifier import load
from demur.classifier.out_of_sample import Unseen
from demur.corpus.lookups import read_names
from demur.corpus.reader import ColumnNames
from demur.diagnosis.ale import Cohorts
from demur.diagnosis.cases import Clerk
from demur.diagnosis.diagnosis import Diagnosis
from demur.diagnosis.overview import findings
from demur.oncology.hierarchy import Hierarchy
from demur.pages.report import Texts, rows_shown, write_report
from demur.workflows.coding import left_out
from demur.workflows.reports import labelled_reports, reports_for


def diagnose(
    model: Path,
    data: Path,
    layout: ColumnNames,
    task: str | None,
    out: Path,
    hierarchy: str | None = None,
    cohorts: Cohorts = Cohorts(),
    device: str = "auto",
) -> list[str]:
    classifier, relatives = load(model, device), Hierarchy.load(hierarchy)
    reports = labelled_reports(classifier.model, data, layout, "site")
    clerk = Clerk(classifier, task, cohorts.site)
    unseen = Unseen(classifier, reports, explaining=True)
    with replacing_folder(out, marker="causes.csv", inputs=(*reports.files, model)) as draft:
        for batch in unseen:
            clerk.add(batch)
        diagnosis = Diagnosis.of(clerk.casebook(), relatives, cohorts)
        diagnosis.write_tables(draft)
        found = findings(diagnosis)
        found["synthetic"] = classifier.model.synthetic
        write_json(found, draft / "findings.json", indent=None)
    counts = [f"  {row['cause']}: {row['reports']:,}" for row in found["causes"]]
    return [
        *reports.remarks(),
        *left_out(unseen.left_out),
        *found["notes"],
        f"Wrote the worklist {out / 'causes.csv'}:",
        *counts,
    ]


def topology(
    model: Path,
    data: Path,
    layout: ColumnNames,
    task: str | None,
    out: Path,
    query: Path | None = None,
    distinct: bool = False,
    device: str = "auto",
) -> list[str]:
    from demur.topology import overview as shapes
    from demur.topology.model_atlas import ModelAtlas

    classifier = load(model, device)
    reports = labelled_reports(classifier.model, data, layout)
    queries = query and reports_for(classifier.model, query, ColumnNames(usual=layout.named()))
    inputs = (*reports.files, model, *filter(None, [query]))
    with replacing_folder(out, marker="graph.json", inputs=inputs) as draft:
        model_atlas = ModelAtlas.of(classifier, reports, task, distinct)
        write_json(model_atlas.node_link(), draft / "graph.json", indent=None)
        accurate, inaccurate = (model_atlas.keywords("word", r) for r in ("accurate", "inaccurate"))
        stand_ins = inaccurate[~inaccurate["label"].isin(accurate["label"])]
        write_table([pd.concat([accurate, stand_ins])], draft / "keywords.csv")
        write_table([inaccurate], draft / "inaccurate.csv")
        write_table([model_atlas.keywords("phrase")], draft / "phrases.csv")
        placed = [each for batch in queries or () for each in model_atlas.place(batch)]
        write_json(placed, draft / "query.json")
        write_json(shapes.findings(model_atlas), draft / "findings.json", indent=None)
    size = (
        f"{len(model_atlas.atlas.nodes):,} nodes and {len(model_atlas.atlas.graph.edges):,} edges"
    )
    return [
        *reports.remarks(),
        *model_atlas.notes(),
        f"Wrote a graph of {size}, and its keywords, to {out}.",
    ]


def report(
    model: Path,
    data: Path,
    layout: ColumnNames,
    out: Path,
    task: str | None = None,
    hierarchy: str | None = None,
    names: Sequence[Path] = (),
    by: Sequence[str] = (),
    no_text: bool = False,
    device: str = "auto",
) -> list[str]:
    from demur.topology import overview as shapes
    from demur.topology.model_atlas import ModelAtlas

    if out.suffix.lower() != ".html":
        raise InputError(f"{out} must end in .html.")
    classifier, relatives, namer = load(model, device), Hierarchy.load(hierarchy), read_names(names)
    reports = labelled_reports(classifier.model, data, replace(layout, keep=tuple(by)), "site")
    unseen, scorecard = Unseen(classifier, reports, explaining=True), Scorecard(classifier)
    sizes = {
        name: len(own) for name, own in classifier.model.classes.items() if name in reports.tasks
    }
    clerk = Clerk(classifier, task or default_task(sizes, "histology"))
    for batch in unseen:
        scorecard.add(batch)
        clerk.add(batch)
    evaluation = scorecard.figures(by) | {"left_out": unseen.left_out}
    diagnosis = findings(Diagnosis.of(clerk.casebook(), relatives))
    shape = shapes.findings(ModelAtlas.of(classifier, reports, task or default_task(sizes, "site")))
    texts = None
    if not no_text:
        found = texts_of(reports, set.union(*rows_shown(diagnosis, shape)))
        texts = Texts(diagnosis=found, topology=found)
    write_report(out, evaluation, diagnosis, shape, texts, namer, (*reports.files, model, *names))
    return [*reports.remarks(), f"Wrote {out}." + ("" if no_text else " It holds texts from DATA.")]


def default_task(sizes: Mapping[str, int], preferred: str) -> str:
    """The papers' task if there is one such, else the task with the most classes."""
    return preferred if preferred in sizes else max(sizes, key=sizes.__getitem__, default=preferred)


def texts_of(batches: Iterable[pd.DataFrame], rows: set[int]) -> dict[int, str]:
    return {
        row: text
        for batch in batches
        for row, text in batch["text"][batch.index.isin(rows)].items()
    }
