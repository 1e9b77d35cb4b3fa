"""A report on its way into the desk."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from demur.base.errors import InputError
from demur.corpus.dates import day_ranges

LONGEST_ID = 200
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]")


class MessageThread(NamedTuple):
    """What HL7 or FHIR messages have said of a report, over all the files so far."""

    authority: str  # that assigned the patient's id
    patients: frozenset[str]  # the keys of all that it has been filed under
    withdrawn: bool
    new_messages: list[dict[str, Any]]  # rows of `messages`


class Arrival(NamedTuple):
    id: str
    patient: str
    case: str
    laboratory: str
    date: str
    text: str
    thread: MessageThread | None = None  # None for a row of a table

    @property
    def withdrawn(self) -> bool:
        return bool(self.thread and self.thread.withdrawn)

    def is_same_report(self, laboratory: str, patient_key: str) -> bool:
        """As one with its id. Laboratories reuse each other's ids, and a blank matches anything."""
        patients = self.thread.patients if self.thread else {self.patient.casefold()} - {""}
        same_patient = not (patients and patient_key) or patient_key in patients
        return same_patient and (
            self.laboratory == laboratory or "" in (self.laboratory, laboratory)
        )


def tidy(arrival: Arrival) -> Arrival:
    """As both databases can store it: PostgreSQL takes no NUL, and indexes no long value.
    One control character in an id would stop every later export as XML.
    """
    names = arrival[:5]
    if max(map(len, names)) > LONGEST_ID:
        raise InputError(
            f"A report's id, patient, case, laboratory or date is over {LONGEST_ID} characters "
            "long: check the columns."
        )
    own, patient, case, laboratory, date = [_CONTROLS.sub("", x).strip() for x in names]
    text = arrival.text.replace("\0", " ")
    return Arrival(own, patient, case, laboratory.upper(), date, text, arrival.thread)


def iso_days(dates: Sequence[str]) -> list[str]:
    """Each as 2024-01-31; blank if it can't be read."""
    positions, distinct = pd.factorize(np.array(dates, object))
    column = pd.Series(distinct)
    try:
        days = day_ranges(column, lambda: column)[:, 0]
    except InputError:  # the day or the month could lead
        return [""] * len(dates)
    spelt = np.datetime_as_string(np.nan_to_num(days).astype("datetime64[D]"))
    return np.where(np.isnan(days), "", spelt)[positions].tolist()
