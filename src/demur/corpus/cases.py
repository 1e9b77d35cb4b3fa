"""Which reports are of one case, by a column that names it."""

import numpy as np
import pandas as pd

from demur.base.errors import InputError
from demur.corpus.splits import number_groups, patients_of

MOST_REPORTS = 1000  # in a case


def number_cases(names: pd.Series, groups: pd.Series) -> np.ndarray:
    """A number for each report's case; -1 where it has none.

    A name of one or two digits, such as a tumour's sequence number, counts within its patient.
    """
    names = names.astype("string").str.strip()
    within = names.str.fullmatch(r"\d\d?").to_numpy(bool, na_value=False)
    patients = np.where(within, number_groups(groups), -1)
    named = number_groups(names.mask(within, names.str.zfill(2)))
    cases = pd.factorize(named.astype(np.int64) * (len(names) + 1) + patients)[0]
    if np.bincount(cases[named >= 0]).max(initial=0) > MOST_REPORTS:
        raise InputError(f"A case has over {MOST_REPORTS:,} reports: --case must name one tumour.")
    return np.where(named >= 0, cases, -1)


def join_by_case(patients: np.ndarray, cases: np.ndarray) -> np.ndarray:
    """Renumber the patients so that those who share a case are one, and stay in one fold."""
    return patients_of(pd.Series(cases).mask(cases < 0), patients)


def singletons_for_missing(numbers: np.ndarray) -> np.ndarray:
    """Numbered from 0 in order of appearance, with a number of its own for each -1."""
    return pd.factorize(np.where(numbers < 0, -1 - np.arange(len(numbers)), numbers))[0]
