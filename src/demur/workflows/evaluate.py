"""`demur evaluate`."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from demur.audit.evaluation import DecidedBatch, evaluate_batches
from demur.audit.results import Evaluation, Metrics
from demur.base.writing import check_suffix, write_json
from demur.classifier.out_of_sample import out_of_sample
from demur.classifier.storage import load_model
from demur.corpus.column_names import ColumnNames
from demur.corpus.reader import Data
from demur.models.mtcnn.settings import AUTO_DEVICE
from demur.workflows.data import MACHINE_LABELS, drift_notes, left_out_notes, open_labelled


@dataclass(frozen=True)
class EvaluateResult:
    evaluation: Evaluation
    notes: list[str]
    failed: bool  # a check was asked for, and the verdict is bad

    def __str__(self) -> str:
        """The first paper's Table 1, with the verdicts."""
        found = self.evaluation
        lines = [
            *self.notes,
            _table(found.rows),
            "The baseline is the accuracy without abstaining.",
        ]
        if screening := found.screening:
            lines.append(
                f"Kept {_percent(screening.kept)} of {screening.reportable:,} reportable reports "
                f"(promise {screening.verdict}), and dismissed {_percent(screening.dismissed)} of "
                f"{screening.others:,} others."
            )
        if found.cases:
            lines.append(f"\nCases\n{_table(found.cases.rows)}")
        for column, groups in found.by.items():
            for value, group in groups.items():
                lines.append(f"\n{column}: {value}\n{_table(group.rows)}")
        lines += drift_notes(found.drift)
        if "labels not independent" in found.verdicts.values():
            lines.append(MACHINE_LABELS)
        if found.synthetic:
            lines.append("These figures come from synthetic data.")
        if found.cross_fitted:
            count = f"{found.cross_fitted:,} training reports"
            lines.append(f"{count} were cross-fitted. The verdicts leave them out.")
        return "\n".join(lines + left_out_notes(found.left_out))


def evaluate(
    model: Path,
    data: Data,
    columns: ColumnNames,
    out: Path,
    device: str = AUTO_DEVICE,
    check: bool = False,
    holds: str | None = None,
    valid_pairs: str | None = None,
) -> EvaluateResult:
    """The figures are also broken down by each of the kept `columns`."""
    check_suffix(out, ".json")
    loaded = load_model(model, device).with_holds(holds, valid_pairs)
    reader = open_labelled(loaded, data, columns)
    decided = list(map(DecidedBatch.of, out_of_sample(loaded, reader)))
    evaluation = evaluate_batches(
        loaded, decided, reader.log.read, columns.keep, reader.has_machine_labels
    )
    write_json(evaluation, out, inputs=(*reader.files, model))
    return EvaluateResult(evaluation, reader.notes(), check and evaluation.failed)


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def _table(rows: Mapping[str, Metrics]) -> str:
    cells = {
        name: {
            "baseline": _percent(row.baseline_accuracy),
            "accuracy": _percent(row.accuracy),
            "coverage": _percent(row.coverage),
            "promise": row.verdict if row.coded else "nothing coded",
        }
        for name, row in rows.items()
    }
    return pd.DataFrame(cells).T.to_string()
