"""Splits that keep a patient's reports, and copies of a text, together."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from demur.base.errors import InputError
from demur.base.names import find_name
from demur.corpus.column_names import TEACH_ONLY
from demur.corpus.dates import read_dates

BOILERPLATE = 10  # groups
_YES, _NO = ("yes", "y", "true", "1", "1.0"), ("no", "n", "false", "0", "0.0", "")


def patients_of(groups: Sequence | pd.Series | None, texts: np.ndarray) -> np.ndarray:
    """Number the reports so that two share a number if a chain of groups and texts links them.

    `texts` holds one value for each distinct text, such as a hash. A missing group links nothing.
    Boilerplate that many groups share ("see addendum") would chain them all into one, and says
    nothing of any of them, so its copies stay with each other and not with their groups.
    """
    by_text = pd.factorize(texts)[0]
    if groups is None or (by_group := number_groups(groups)).max(initial=-1) < 0:
        return by_text
    from scipy.sparse import coo_array, csgraph  # here, since it is slow to import

    sharing = pd.Series(by_group).groupby(by_text).transform("nunique").to_numpy()
    known, size = (by_group >= 0) & (sharing <= BOILERPLATE), 2 * len(texts)
    links = (np.ones(known.sum()), (by_text[known], len(texts) + by_group[known]))
    parts = csgraph.connected_components(coo_array(links, shape=(size, size)), directed=False)[1]
    return pd.factorize(parts[by_text])[0]


def number_groups(groups: Sequence | pd.Series) -> np.ndarray:
    """A number for each report's group, whatever its letter case; -1 where it has none."""
    names = pd.Series(groups).astype("string").str.strip().str.casefold()
    return pd.factorize(names.mask(names == ""))[0]


def teach_only(reports: pd.DataFrame) -> np.ndarray:
    """The reports that may be trained on, but must not certify or audit a model."""
    if (column := find_name(TEACH_ONLY, reports.columns)) is None:
        return np.zeros(len(reports), bool)
    marks = reports[column].astype("string").str.strip().str.casefold().fillna("")
    if not marks.isin([*_YES, *_NO]).all():
        raise InputError(f"The column {TEACH_ONLY} must hold yes or no, or be blank.")
    return marks.isin(_YES).to_numpy(bool)


def assign_folds(patients: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Each report's fold. Patients are assigned in turn, in a random order."""
    distinct, index = np.unique(patients, return_inverse=True)
    return (np.random.default_rng(seed).permutation(len(distinct)) % folds)[index]


def hold_out(patients: np.ndarray, share: float, seed: int) -> np.ndarray:
    """True for the reports of a random `share` of the patients, and of one at least."""
    count = len(np.unique(patients))
    return assign_folds(patients, count, seed) < max(1, round(share * count))


def hold_out_latest(patients: np.ndarray, dates: pd.Series, share: float) -> np.ndarray:
    """True for the `share` of patients whose first report came last."""
    first = pd.Series(read_dates(dates).to_numpy()).groupby(patients).transform("min")
    if first.isna().any():
        raise InputError(f"The patient of report {first.isna().argmax() + 1} has no date.")
    cut = first.groupby(patients).first().quantile(1 - share, interpolation="lower")
    if not (first > cut).any():
        raise InputError("Too many reports share the last date for a split by date.")
    return (first > cut).to_numpy()
