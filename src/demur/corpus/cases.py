"""Which reports are of one case, by a column that names it."""

import numpy as np
import pandas as pd

from demur.base.errors import InputError
from demur.corpus.splits import number_groups, patients_of

MOST_REPORTS = 1000  # in a case


def number_cases(names: pd.Series, groups: pd.Series) -> np.ndarray:
    """A number for each report's case; -1 where it has none.

    A name counts within its patient, since it may be no more than a sequence number. So where
    other reports have patients, one without is in no case.
    """
    # A spreadsheet may have written 01 as 1 or 1.0.
    names = names.astype("string").str.strip().str.replace(r"^0*(\d\d?)(\.0)?$", r"\1", regex=True)
    named, patients = number_groups(names), number_groups(groups)
    if (patients >= 0).any():
        named = np.where(patients >= 0, named, -1)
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
