"""The paper's proposed remedies, as changes to the labels that a task is trained on."""

from collections.abc import Collection, Iterable

import pandas as pd

from demur.classifier.model import Model
from demur.classifier.out_of_sample import out_of_sample
from demur.classifier.remedy import Remedy
from demur.diagnosis.cases import cohort_task_for, collect_cases, join_cases
from demur.diagnosis.causes import find_causes
from demur.oncology.hierarchy import Hierarchy, relations


def cross_fitted_causes(
    model: Model, frames: Iterable[pd.DataFrame], task: str, hierarchy: Hierarchy
) -> pd.DataFrame:
    task = model.task_named(task)
    batches, cohort_task = out_of_sample(model, frames, True), cohort_task_for(model, task)
    parts = [collect_cases(model, batch, task, cohort_task) for batch in batches]
    return find_causes(join_cases(model, parts), hierarchy)


def remedy_for(
    task: str,
    hierarchy: Hierarchy,
    credit: float = 0.0,
    causes: pd.DataFrame | None = None,
    drop: Collection[str] = (),
) -> Remedy:
    """Leave out the labels whose cause is in `drop`, and give `credit` for a related class."""
    rows = None if causes is None else causes["row"][causes["cause"].isin(drop)].to_numpy()
    return Remedy(task, rows, relations(hierarchy, task) if credit else None, credit)
