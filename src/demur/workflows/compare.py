"""`demur compare`."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from demur.audit.comparison import Comparison, Difference, compare_models
from demur.base.errors import InputError
from demur.base.writing import check_suffix, write_json
from demur.classifier.storage import load_model
from demur.corpus.column_names import ColumnNames
from demur.corpus.reader import Data
from demur.models.mtcnn.settings import AUTO_DEVICE
from demur.pages.rendering import percent
from demur.workflows.data import MACHINE_LABELS, open_labelled


@dataclass(frozen=True)
class CompareResult:
    comparison: Comparison
    notes: list[str]

    @property
    def failed(self) -> bool:
        return self.comparison.copied_labels or bool(self.comparison.where_second_is_worse())

    def __str__(self) -> str:
        def pair(each: Difference) -> str:
            return f"{percent(each.first)}, {percent(each.second)}" + "*" * (
                each.better != "can't tell"
            )

        found = self.comparison
        rows = {
            task: {
                "accuracy": pair(own.accuracy),
                "coverage": pair(own.coverage),
                "better": own.better,
            }
            for task, own in found.tasks.items()
        }
        lines = [
            *self.notes,
            pd.DataFrame(rows).T.to_string(),
            f"The first model is {found.first} and the second {found.second}, on {found.reports:,} "
            "reports. A star marks a difference that is beyond chance.",
        ]
        if found.left_out:
            lines.append(f"Left out {found.left_out:,} texts that either was trained on.")
        lines += [MACHINE_LABELS] * found.copied_labels
        return "\n".join(lines + ["These figures come from synthetic data."] * found.synthetic)


def compare(
    model: Path,
    model2: Path,
    data: Data,
    columns: ColumnNames,
    out: Path,
    device: str = AUTO_DEVICE,
) -> CompareResult:
    check_suffix(out, ".json")
    first, second = load_model(model, device), load_model(model2, device)
    reader = open_labelled(first, data, columns, *second.class_names)
    comparison = compare_models(first, second, reader, reader.has_machine_labels)
    if comparison is None:
        raise InputError("One model or the other trained on each of these reports: give new ones.")
    write_json(comparison, out, inputs=(*reader.files, model, model2))
    return CompareResult(comparison, reader.notes())
