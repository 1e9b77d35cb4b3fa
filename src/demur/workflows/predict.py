"""`demur predict`."""

from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from demur.abstention.decisions import Reason
from demur.base.errors import InputError
from demur.base.writing import table_writer
from demur.classifier import predictions
from demur.classifier.classifier import load
from demur.corpus.column_names import ColumnNames
from demur.corpus.table import name_key
from demur.models.mtcnn.settings import AUTO_DEVICE
from demur.workflows.data import open_texts


@dataclass(frozen=True)
class PredictResult:
    reports: int
    coverage: dict[str, float]  # by task, among the reports that it applies to
    auto: int  # reports that need no person
    out: Path
    worklist: Path | None
    notes: list[str]

    def __str__(self) -> str:
        coverage = self.coverage | {"auto": self.auto / self.reports}
        shares = ", ".join(f"{name} {share:.0%}" for name, share in coverage.items())
        lines = [*self.notes, f"Wrote {self.reports:,} rows to {self.out}. Coverage: {shares}."]
        if self.worklist:
            lines.append(
                f"{self.reports - self.auto:,} of them need a person: see {self.worklist}."
            )
        elif idle := next((task for task, share in self.coverage.items() if not share), None):
            lines.append(f"Where nothing is coded, see the columns {idle}_reason and {idle}_guess.")
        return "\n".join(lines)


def predict(
    model: Path,
    data: Path,
    columns: ColumnNames,
    out: Path,
    worklist: Path | None = None,
    device: str = AUTO_DEVICE,
) -> PredictResult:
    classifier = load(model, device)
    reader, tasks, keep = (
        open_texts(classifier.model, data, columns),
        classifier.tasks,
        columns.keep,
    )
    inputs, coded, applicable = (*reader.files, model), Counter[str](), Counter[str]()
    if worklist and worklist.resolve() == out.resolve():
        raise InputError("--out and --worklist must be different files.")
    listing = table_writer(worklist, inputs=inputs) if worklist else nullcontext()
    with table_writer(out, inputs=inputs) as write_codes, listing as write_list:
        for batch in reader:
            codes = classifier.predict(batch["text"], batch["id"])
            taken = set(map(name_key, [*codes, *(predictions.WORKLIST if worklist else ())]))
            if clash := [name for name in keep if name_key(name) in taken]:
                raise InputError(f"The column '{clash[0]}' can't be kept: an output has that name.")
            codes = pd.concat([batch[["id", *keep]], codes.drop(columns="id")], axis=1)
            write_codes(codes)
            if write_list:
                write_list(predictions.worklist(codes, tasks, keep))
            coded["auto"] += int(codes["auto"].sum())
            for task in tasks:
                coded[task] += int(codes[task].count())
                applicable[task] += int(
                    (codes[f"{task}_reason"] != Reason.NOT_APPLICABLE.text).sum()
                )
    coverage = {task: coded[task] / max(applicable[task], 1) for task in tasks}
    return PredictResult(reader.log.read, coverage, coded["auto"], out, worklist, reader.notes())
