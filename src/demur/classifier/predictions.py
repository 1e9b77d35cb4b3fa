"""Decisions as the table that users get."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from demur.abstention.decisions import Decisions, Reason
from demur.abstention.summary import CHOICES, ScoreSummary
from demur.classifier.training_set import Classes

REASONS = pa.array([reason.text if reason else None for reason in Reason], pa.large_string())
WORKLIST = ("task", "reason", "guess", "confidence", "alternatives")
_BETWEEN = pa.scalar("; ", pa.large_string())


class PredictionFormatter:
    """Spells out class numbers and reasons."""

    def __init__(self, classes: Classes) -> None:
        # Number -1 is the null at the end.
        self.names = {
            task: pa.array([*names, None], pa.large_string()) for task, names in classes.items()
        }

    def of_task(self, task: str, summary: ScoreSummary, decisions: Decisions) -> dict[str, Any]:
        index, names = list(self.names).index(task), self.names[task]
        choices, reasons = summary.choices[:, index] % len(names), decisions.reasons[:, index]
        coded = np.where(reasons == Reason.CODED, choices[:, 0], len(names) - 1)
        spelled, count = names.take(np.concatenate([coded, *choices.T])), len(coded)
        code, guess, *others = (spelled.slice(i * count, count) for i in range(1 + CHOICES))
        return {
            task: code,
            f"{task}_guess": guess,
            f"{task}_confidence": rounded(decisions.confidence[:, index]),
            f"{task}_alternatives": pc.binary_join_element_wise(
                *others, _BETWEEN, null_handling="skip"
            ),
            f"{task}_reason": REASONS.take(reasons),
        }

    def table(
        self, ids: Any, summary: ScoreSummary, decisions: Decisions, model_id: str
    ) -> pd.DataFrame:
        columns = {"id": ids}
        for task in self.names:
            columns |= self.of_task(task, summary, decisions)
        model = pa.repeat(pa.scalar(model_id, pa.large_string()), len(summary))
        table = pa.table(columns | {"auto": decisions.auto, "model_id": model})
        return table.to_pandas(use_threads=False)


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
        parts.append(own[["id", *keep]].assign(task=task, **details))
    listed = pd.concat(parts)
    complete = codes.loc[~codes.index.isin(listed.index), ["id", *keep]]
    return pd.concat([listed, complete.assign(reason="confirm the codes")]).sort_index(
        kind="stable"
    )
