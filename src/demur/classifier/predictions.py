"""Decisions as the table that users get."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from demur.abstention.decisions import Decisions, Reason
from demur.abstention.summary import CHOICES, ScoreSummary
from demur.classifier.training_set import Classes
from demur.corpus.requirements import TASK_SUFFIXES

Label = str | int | bool
_NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
REASONS = pa.array([reason.text if reason else None for reason in Reason], pa.large_string())
WORKLIST = ("task", "reason", "guess", "confidence", "alternatives")
_BETWEEN = pa.scalar("; ", pa.large_string())


class PredictionFormatter:
    """Turns class numbers into labels, and reasons into words."""

    def __init__(self, classes: Classes, label_types: Mapping[str, str]) -> None:
        # Number -1 is the null at the end.
        self._names = {
            task: pa.array([*own, None], pa.large_string()) for task, own in classes.items()
        }
        self.labels = self._names | {
            task: self._names[task].cast(kind) for task, kind in label_types.items()
        }
        self.typed_columns = [task + end for task in label_types for end in ("", "_guess")]

    def of_task(self, task: str, summary: ScoreSummary, decisions: Decisions) -> dict[str, Any]:
        index, names = list(self._names).index(task), self._names[task]
        choices, reasons = summary.choices[:, index] % len(names), decisions.reasons[:, index]
        coded, count = (
            np.where(reasons == Reason.CODED, choices[:, 0], len(names) - 1),
            len(reasons),
        )
        labels = self.labels[task].take(np.concatenate([coded, choices[:, 0]]))
        others = names.take(choices[:, 1:].T.ravel())
        alternatives = (others.slice(i * count, count) for i in range(CHOICES - 1))
        return {
            task: labels[:count],
            f"{task}_guess": labels[count:],
            f"{task}_confidence": rounded(decisions.confidence[:, index]),
            f"{task}_alternatives": pc.binary_join_element_wise(
                *alternatives, _BETWEEN, null_handling="skip"
            ),
            f"{task}_reason": REASONS.take(reasons),
        }

    @property
    def columns(self) -> list[str]:
        """Those of `table`."""
        each = [task + end for task in self._names for end in ("", *TASK_SUFFIXES)]
        return ["id", *each, "auto", "model_id"]

    def table(
        self, ids: Any, summary: ScoreSummary, decisions: Decisions, model_id: str
    ) -> pd.DataFrame:
        columns = {"id": ids}
        for task in self._names:
            columns |= self.of_task(task, summary, decisions)
        model = pa.repeat(pa.scalar(model_id, pa.large_string()), len(summary))
        table = pa.table(columns | {"auto": decisions.done, "model_id": model})
        return to_frame(table, self.typed_columns)


def to_frame(table: pa.Table, nullable: Sequence[str]) -> pd.DataFrame:
    """The `nullable` columns keep their type beside gaps, where pandas would use floats."""
    frame = table.to_pandas(use_threads=False)
    for name in set(nullable).intersection(table.column_names):
        frame[name] = table[name].to_pandas(types_mapper=_NULLABLE.get)
    return frame


def rounded(confidence: np.ndarray) -> np.ndarray:
    return confidence.astype(float).round(4)


def worklist(codes: pd.DataFrame, tasks: Sequence[str], keep: Sequence[str] = ()) -> pd.DataFrame:
    """What a person must still do, in the reports' order.

    It has a row for each field to code. A report that is fully coded but not `auto` gets one row.
    """
    codes, parts = codes[~codes["auto"]], []
    for task in tasks:
        reasons = codes[f"{task}_reason"]
        own = codes[reasons.notna() & (reasons != Reason.NOT_APPLICABLE.text)]
        details = {name: own[f"{task}_{name}"] for name in WORKLIST[1:]}
        details["guess"] = details["guess"].astype("string")  # the tasks' types may differ
        parts.append(own[["id", *keep]].assign(task=task, **details))
    listed = pd.concat(parts)
    complete = codes.loc[~codes.index.isin(listed.index), ["id", *keep]]
    return pd.concat([listed, complete.assign(reason="confirm the codes")]).sort_index(
        kind="stable"
    )
