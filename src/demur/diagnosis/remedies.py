"""The paper's proposed remedies, as changes to what a task is taught."""

from collections.abc import Collection, Iterable

import pandas as pd

from demur.classifier.classifier import Classifier
from demur.classifier.out_of_sample import Unseen
from demur.classifier.remedy import Remedy
from demur.diagnosis.cases import Clerk
from demur.diagnosis.causes import find_causes
from demur.oncology.hierarchy import Hierarchy, relations


def cross_fitted_causes(
    classifier: Classifier, batches: Iterable[pd.DataFrame], task: str, hierarchy: Hierarchy
) -> pd.DataFrame:
    clerk = Clerk(classifier, task)
    for batch in Unseen(classifier, batches, explaining=True):
        clerk.add(batch)
    return find_causes(clerk.casebook(), hierarchy)


def remedy(
    task: str,
    hierarchy: Hierarchy,
    credit: float = 0.0,
    causes: pd.DataFrame | None = None,
    drop: Collection[str] = (),
) -> Remedy:
    """Leave out the labels whose cause is in `drop`, and give `credit` for a related class."""
    rows = None if causes is None else causes["row"][causes["cause"].isin(drop)].to_numpy()
    return Remedy(task, rows, relations(hierarchy, task) if credit else None, credit=credit)
