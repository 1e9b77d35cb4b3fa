"""`demur predict`."""

from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa

from demur.base.errors import InputError
from demur.base.names import find_name
from demur.base.writing import table_writer
from demur.classifier import predictions
from demur.classifier.classifier import load
from demur.classifier.feed import Drift
from demur.corpus.column_names import ColumnNames
from demur.models.mtcnn.settings import AUTO_DEVICE
from demur.workflows.data import drift_notes, open_texts


@dataclass(frozen=True)
class PredictResult:
    reports: int
    coded: dict[str, int]  # by task, and under "auto" the reports that need no person
    out: Path
    worklist: Path | None
    notes: list[str]
    drift: list[Drift]

    def __str__(self) -> str:
        shares = ", ".join(f"{name} {n / self.reports:.0%}" for name, n in self.coded.items())
        lines = [*self.notes, *drift_notes(self.drift)]
        lines.append(f"Wrote {self.reports:,} rows to {self.out}. Coded: {shares}.")
        if self.worklist:
            lines.append(
                f"{self.reports - self.coded['auto']:,} of them need a person: see {self.worklist}."
            )
        elif idle := next(
            (task for task, n in self.coded.items() if not n and task != "auto"), None
        ):
            lines.append(f"Where nothing is coded, see the columns {idle}_reason and {idle}_guess.")
        return "\n".join(lines)


def predict(
    model: Path,
    data: Path,
    columns: ColumnNames,
    out: Path,
    worklist: Path | None = None,
    device: str = AUTO_DEVICE,
    drift_check: bool = True,
) -> PredictResult:
    classifier = load(model, device)
    reader, tasks, keep = (
        open_texts(classifier.model, data, columns),
        classifier.tasks,
        columns.keep,
    )
    taken = [*classifier.predict([]), *(predictions.WORKLIST if worklist else ())]
    if clash := [name for name in keep if find_name(name, taken)]:
        raise InputError(f"The column '{clash[0]}' can't be kept: an output has that name.")
    inputs, coded = (*reader.files, model), Counter[str]()
    if worklist and worklist.resolve() == out.resolve():
        raise InputError("--out and --worklist must be different files.")
    listing = table_writer(worklist, inputs=inputs) if worklist else nullcontext()
    feed, formatter = classifier.feed(reader, drift_check), classifier.model.formatter
    with table_writer(out, inputs=inputs) as write_codes, listing as write_list:
        for batch, summary, decisions in feed:
            ids = pa.array(batch["id"])
            codes = formatter.table(ids, summary, decisions, classifier.model.id).set_axis(
                batch.index
            )
            codes = pd.concat([batch[["id", *keep]], codes.drop(columns="id")], axis=1)
            write_codes(codes)
            if write_list:
                write_list(predictions.worklist(codes, tasks, keep))
            coded.update(codes[tasks].count().to_dict() | {"auto": int(codes["auto"].sum())})
    return PredictResult(reader.log.read, dict(coded), out, worklist, reader.notes(), feed.drift)
