"""`demur predict`."""

from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from demur.abstention.decisions import Decisions, Reason
from demur.base.errors import InputError
from demur.base.names import find_name
from demur.base.writing import table_writer
from demur.classifier import predictions
from demur.classifier.cases import CodedCases
from demur.classifier.classifier import load
from demur.classifier.feed import Answered, Drift
from demur.classifier.model import Model
from demur.corpus.column_names import DATE, ROLES, ColumnNames
from demur.corpus.reader import Data
from demur.models.mtcnn.settings import AUTO_DEVICE
from demur.workflows.data import drift_notes, open_texts, other_holds_notes
from demur.workflows.outputs import codes_writer, is_xml


@dataclass
class Tally:
    """Of reports, or of cases."""

    out: Path
    rows: int = 0
    coded: Counter[str] = field(default_factory=Counter)  # by task; "auto" needs no person
    held: Counter[str] = field(default_factory=Counter)  # by reason
    dismissed: int = 0

    def add(self, tasks: Iterable[str], decisions: Decisions) -> None:
        self.rows += len(decisions)
        self.dismissed += decisions.dismissed.sum()
        counts = (decisions.reasons == Reason.CODED).sum(0).tolist()
        self.coded.update(dict(zip(tasks, counts, strict=True)) | {"auto": decisions.done.sum()})
        for reason, count in zip(
            *np.unique(decisions.reasons.max(1, initial=0), return_counts=True), strict=True
        ):
            if Reason.NOT_APPLICABLE < reason < Reason.NOT_REPORTABLE:
                self.held[Reason(reason).text] += count

    def lines(self, unit: str) -> list[str]:
        shares = ", ".join(f"{name} {n / max(self.rows, 1):.0%}" for name, n in self.coded.items())
        held = ", ".join(f"{reason} {count:,}" for reason, count in self.held.most_common())
        return [
            f"Wrote {self.rows:,} {unit} to {self.out}. Coded: {shares}.",
            *[f"Dismissed as not reportable: {self.dismissed:,}."] * bool(self.dismissed),
            *[f"Held for a person: {held}."] * bool(held),
        ]


@dataclass(frozen=True)
class PredictResult:
    reports: Tally
    cases: Tally | None
    worklist: Path | None
    notes: list[str]
    drift: list[Drift]

    def __str__(self) -> str:
        lines = [*self.notes, *drift_notes(self.drift), *self.reports.lines("rows")]
        coded = self.reports.coded
        if self.worklist:
            left = self.reports.rows - coded["auto"]
            lines.append(f"{left:,} of them need a person: see {self.worklist}.")
        elif idle := next((task for task, n in coded.items() if not n and task != "auto"), None):
            lines.append(f"Where nothing is coded, see the columns {idle}_reason and {idle}_guess.")
        return "\n".join(lines + (self.cases.lines("cases") if self.cases else []))


def predict(
    model: Path,
    data: Data,
    columns: ColumnNames,
    out: Path,
    worklist: Path | None = None,
    device: str = AUTO_DEVICE,
    drift_check: bool = True,
    cases: Path | None = None,
    holds: str | None = None,
    valid_pairs: str | None = None,
) -> PredictResult:
    classifier = load(model, device, holds=holds, valid_pairs=valid_pairs)
    loaded, tasks, keep = classifier.model, classifier.tasks, columns.keep
    _check_outputs(loaded, keep, out, worklist, cases)
    reader = open_texts(loaded, data, columns, DATE)
    inputs = (*reader.files, model, *(Path(name) for name in (holds, valid_pairs) if name))
    feed, reports, batches = classifier.feed(reader, drift_check), Tally(out), list[Answered]()
    notes, of_cases = other_holds_notes(holds, valid_pairs), None
    with ExitStack() as stack:
        write_codes = stack.enter_context(codes_writer(out, loaded.class_names, inputs))
        write_list = worklist and stack.enter_context(table_writer(worklist, inputs=inputs))
        write_cases = cases and stack.enter_context(codes_writer(cases, loaded.class_names, inputs))
        for batch in feed:
            codes = _codes(loaded, batch, keep)
            write_codes(_for_registry(codes, batch) if is_xml(out) else codes)
            if write_list:
                write_list(predictions.worklist(codes, tasks, keep))
            reports.add(tasks, batch.decisions)
            batches += [batch] * bool(cases)
        if cases and write_cases:
            coded = CodedCases.of(loaded, Answered.join(batches), columns.window, feed.check)
            write_cases(coded.table(loaded))
            (of_cases := Tally(cases)).add(tasks, coded.decisions)
            notes += _case_notes(loaded, coded)
    return PredictResult(reports, of_cases, worklist, reader.notes() + notes, feed.drift)


def _check_outputs(
    model: Model, keep: Iterable[str], out: Path, worklist: Path | None, cases: Path | None
) -> None:
    taken = [*model.formatter.columns, *(predictions.WORKLIST if worklist else ())]
    if clash := [name for name in keep if find_name(name, taken)]:
        raise InputError(f"The column '{clash[0]}' can't be kept: an output has that name.")
    paths = [path.resolve() for path in (out, worklist, cases) if path]
    if len(set(paths)) < len(paths):
        raise InputError("--out, --worklist and --cases must be different files.")


def _codes(model: Model, batch: Answered, keep: Iterable[str]) -> pd.DataFrame:
    reports, summary, decisions = batch
    codes = model.formatter.table(pa.array(reports["id"]), summary, decisions, model.id)
    codes = codes.set_axis(reports.index).drop(columns="id")
    return pd.concat([reports[["id", *keep]], codes], axis=1)


def _for_registry(codes: pd.DataFrame, batch: Answered) -> pd.DataFrame:
    """With each report's patient and date. A dismissed report is no tumour."""
    date = batch.reports.get(find_name(DATE, batch.reports.columns))
    details = {ROLES["group"]: batch.reports["group"], DATE: date}
    return codes.assign(**details)[~batch.decisions.dismissed]


def _case_notes(model: Model, cases: CodedCases) -> list[str]:
    notes, reports = [], cases.reports
    if proposed := np.count_nonzero(~cases.named):
        notes.append(f"Note: {proposed:,} cases are proposed, since no column names them (--case).")
        if reports["group"].isna().all():
            notes.append("Note: with no patients (--group), each report is a case of its own.")
        elif not find_name(DATE, reports.columns):
            notes.append("Note: with no column date, a case of several reports is doubtful.")
    several = len(reports) > len(cases.named)
    if several and model.require_certificate().for_cases is None:
        notes.append(
            "Note: this model has no certificate for cases of several reports. To get one, train "
            "or recertify it on such cases."
        )
    return notes
