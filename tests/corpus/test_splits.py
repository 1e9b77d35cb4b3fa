import numpy as np
import pandas as pd
import pytest

from demur import InputError
from demur.corpus.dates import read_dates
from demur.corpus.splits import assign_folds, hold_out, hold_out_latest, patients_of


def test_patients_and_identical_texts_are_linked_through_each_other():
    groups, texts = ["a", "A ", "b", "b", None, None, ""], np.array([1, 2, 2, 3, 4, 5, 5])
    assert patients_of(groups, texts).tolist() == [0, 0, 0, 0, 1, 2, 2]


def test_boilerplate_does_not_chain_patients_together():
    patients = patients_of(np.arange(100) // 2, np.arange(100) * (np.arange(100) % 2))
    assert len(set(patients[::2])) == 1
    assert len(set(patients[1::2])) == 50


def test_no_patient_is_on_both_sides():
    patients = np.random.default_rng(0).integers(100, size=1000)
    for split in (assign_folds(patients, 5, 0), hold_out(patients, 0.2, 0)):
        assert (pd.Series(split).groupby(patients).nunique() == 1).all()
    assert len(set(patients[hold_out(patients, 0.2, 0)])) == 20


def test_a_split_by_date_holds_out_the_newest_patients():
    dates = pd.Series(["2020-01-01", "2024-01-01", "2021-01-01", "2022-01-01", "2023-01-01"])
    assert hold_out_latest(np.array([0, 0, 1, 2, 3]), dates, 0.25).tolist() == [0, 0, 0, 0, 1]


@pytest.mark.parametrize(
    "dates",
    [
        ["2024-02-01", "2024-01-31"],
        ["01/02/2024", "31/01/2024"],
        ["2/1/24", "1/31/24"],
        ["20240201", "31 Jan 2024"],
        ["2024-02-01", "31.01.2024"],
    ],
)
def test_dates_are_read_in_any_spelling(dates):
    assert read_dates(pd.Series(dates)).dt.strftime("%F").tolist() == ["2024-02-01", "2024-01-31"]


@pytest.mark.parametrize(
    ("dates", "cause"), [(["01/02/2024"], "day or the month"), (["2024", "soon"], "report 2")]
)
def test_unclear_dates_are_refused(dates, cause):
    with pytest.raises(InputError, match=cause):
        read_dates(pd.Series(dates))


def test_hl7_times_and_partial_dates_are_read():
    dates = {
        "2026": "2026-01-01 00:00",
        "201003": "2010-03-01 00:00",
        "20100399": "2010-03-01 00:00",
        "03/2010": "2010-03-01 00:00",
        "2026011009": "2026-01-10 09:00",
        "202601100930-0500": "2026-01-10 14:30",
        "20260110093015.1234": "2026-01-10 09:30",
    }
    assert read_dates(pd.Series(list(dates))).dt.strftime("%F %R").tolist() == [*dates.values()]
