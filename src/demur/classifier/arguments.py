"""Python's arguments as the frames that a reader gives. Rows match by position, not by index."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from demur.base.errors import InputError
from demur.base.sequences import as_list
from demur.classifier.training_set import check_task_names
from demur.corpus.column_names import CASE
from demur.corpus.table import BATCH_ROWS
from demur.text.tokeniser import as_texts

Labels = Any  # one column, or a dict or frame of them, from pandas, Polars, Arrow or NumPy


def as_reports(
    texts: Iterable[str],
    labels: Labels,
    groups: Iterable | None = None,
    cases: Iterable | None = None,
) -> pd.DataFrame:
    columns = _label_columns(labels)
    check_task_names(list(columns))
    reports = pd.DataFrame({"text": as_texts(texts).to_pandas(), "group": None})
    details = as_details(
        len(reports), **columns, group=groups, **({} if cases is None else {CASE: cases})
    )
    return reports.assign(**details)


def in_batches(reports: pd.DataFrame) -> list[pd.DataFrame]:
    return [reports.iloc[at : at + BATCH_ROWS] for at in range(0, len(reports), BATCH_ROWS)]


def label_type(labels: pd.Series) -> str | None:
    """Arrow's name for it, if the labels are booleans or whole numbers."""
    kind = pd.api.types.infer_dtype(labels := labels.dropna())
    if kind == "boolean":
        return "bool"
    numeric = kind in ("integer", "floating", "mixed-integer-float")  # a gap makes floats of ints
    return "int64" if numeric and all(n % 1 == 0 and abs(n) < 2**63 for n in set(labels)) else None


def as_ids(ids: Iterable | None, count: int) -> pa.Array:
    """The given ids, or else the numbers from 1."""
    if ids is None:
        return pa.array(np.arange(1, count + 1))
    values = ids if isinstance(ids, pd.Series) else pd.Series(as_list(ids, "ids"))
    if len(values) != count:
        raise InputError(f"There are {count:,} texts, but {len(values):,} ids.")
    return pa.array(values.astype("string") if values.dtype == object else values)


def as_details(count: int, /, **columns: Iterable | None) -> pd.DataFrame:
    """What is known of `count` reports besides their texts. A column that is None is left out."""
    given = {name: as_list(own, f"'{name}'") for name, own in columns.items() if own is not None}
    for name, values in given.items():
        if len(values) != count:
            raise InputError(f"There are {count:,} texts, but '{name}' has {len(values):,} values.")
    return pd.DataFrame(given, pd.RangeIndex(count), dtype=object)


def _label_columns(labels: Labels) -> dict[str, Any]:
    if isinstance(labels, pd.DataFrame | Mapping):
        return {str(task): labels[task] for task in labels}
    if hasattr(labels, "__arrow_c_stream__") and hasattr(labels, "columns"):  # as Polars' frames do
        table = pa.table(labels)
        return dict(zip(table.column_names, table.columns, strict=True))
    if isinstance(labels, np.ndarray) and labels.ndim == 2:
        names = [f"label_{i + 1}" for i in range(labels.shape[1])]
        return dict(zip(names if len(names) > 1 else ["label"], labels.T, strict=True))
    return {str(getattr(labels, "name", None) or "label"): labels}
