"""A row of codes as the items of a NAACCR record.

Only items of the version 25 base dictionary are used, so a registry needs no dictionary of ours.
What has no item, or does not fit its item, is written whole in `textRemarks`, a line each.
"""

import datetime
import re
from collections.abc import Collection, Mapping
from typing import Any

from demur.base.errors import InputError
from demur.base.names import find_name
from demur.oncology.code_column import field_of
from demur.oncology.codes import parse_code

Items = dict[str, str]

# The dictionary's lengths and counts.
PATIENT_NUMBER_DIGITS, RECORD_NUMBER_LENGTH, REPORT_NUMBER_LENGTH = 8, 15, 20
REMARKS_LENGTH, REPORT_NUMBERS = 4000, 5

_SIGNATURE = "Coded by demur"
_CASE, _REPORT, _PATIENT = "Case", "Report", "Patient"
_DATE = re.compile(
    r"((?:18|19|20)\d\d)(?:-?(\d\d)(?:-?(\d\d)(?:(?:[T ]|\d\d)[-+.:\dZ ]*)?)?)?", re.ASCII
)
_GRADE_ITEMS = ("gradeClinical", "gradePathological")
_GRADES_CHANGED = "2018"  # from this year of diagnosis, `grade` is left blank
_VALID = {
    "primarySite": re.compile(r"C[0-9]{2,3}"),
    "histologicTypeIcdO3": re.compile(r"[89][0-9]{3}"),
    "behaviorCodeIcdO3": re.compile(r"[0-3]"),
    "laterality": re.compile(r"[0-59]"),
    "grade": re.compile(r"[1-9]"),
    **dict.fromkeys(_GRADE_ITEMS, re.compile(r"[1-589A-EHLMS]")),
}


class ItemMapper:
    """Knows which of a model's tasks fills which item."""

    def __init__(self, tasks: Mapping[str, Collection[str]]) -> None:
        self._fields = {task: field_of(task, {}, classes) for task, classes in tasks.items()}
        if not any(self._fields.values()):
            raise InputError(
                "NAACCR XML holds a cancer registry's codes, such as site and histology, and this "
                "model has no such task: write .csv, .xlsx or .parquet."
            )

    def tumour_items(self, row: Mapping[str, Any]) -> Items:
        """The items of a row in which every missing value is None."""
        remarks = [
            _SIGNATURE,
            f"Model: {row['model_id']}",
            f"Needs review: {'no' if str(row['auto']).lower() == 'true' else 'yes'}",
        ]
        if left := [task for task in self._fields if row[task] is None]:
            remarks.append(f"Not coded: {', '.join(left)}")
        day = _iso_date(row.get("date") or "")
        items = _identifiers(row, remarks) | self._codes(row, day, remarks)
        if day:
            items["pathDateSpecCollect1"] = day
        elif row.get("date"):
            remarks.append(f"Date: {row['date']}")
        items["textRemarks"] = "\n".join(remarks)
        if any("\n" in line for line in remarks):
            raise ValueError("has a line break in an id or a code")
        if len(items["textRemarks"]) > REMARKS_LENGTH:
            raise ValueError(f"needs over {REMARKS_LENGTH:,} characters of remarks")
        return items

    def _codes(self, row: Mapping[str, Any], day: str | None, remarks: list[str]) -> Items:
        items: Items = {}
        # A behavior task overrules the digit in `8140/3`, and a subsite extends its site.
        for task in sorted(self._fields, key=lambda task: self._fields[task] != "behavior"):
            if row[task] is None:
                continue
            label = str(row[task])
            own = _code_items(task, self._fields[task], label, day)
            is_kept = bool(own)
            for item, code in own.items():
                earlier = items.get(item, "")
                if not _VALID[item].fullmatch(code):
                    is_kept = False
                elif code.startswith(earlier):
                    items[item] = code
                elif not earlier.startswith(code):
                    is_kept = False
            if not is_kept:
                remarks.append(f"Code for {task}: {label}")
        return items


def patient_number(patient_id: str) -> str | None:
    """The id as a `patientIdNumber`, if it is a number that fits."""
    fits = patient_id.isascii() and patient_id.isdigit()
    fits = fits and len(patient_id) <= PATIENT_NUMBER_DIGITS
    return patient_id.zfill(PATIENT_NUMBER_DIGITS) if fits else None


def original_ids(items: Mapping[str, str]) -> dict[str, str]:
    """For a record that demur wrote, the `id` and `patient_id` that its remarks hold."""
    signature, *lines = items.get("textRemarks", "").split("\n")
    if signature != _SIGNATURE:
        return {}
    remarks = dict(line.partition(": ")[::2] for line in lines)
    ids = {"id": remarks.get(_CASE) or remarks.get(_REPORT), "patient_id": remarks.get(_PATIENT)}
    return {column: value for column, value in ids.items() if value}


def _identifiers(row: Mapping[str, Any], remarks: list[str]) -> Items:
    items = {}
    patient, is_case = row.get("patient_id"), row.get("reports") is not None
    if patient and patient != patient_number(patient):
        remarks.append(f"{_PATIENT}: {patient}")
        if len(patient) <= RECORD_NUMBER_LENGTH:
            items["medicalRecordNumber"] = patient
    if is_case:
        remarks.append(f"{_CASE}: {row['id']}")
    number = 0
    for report in map(str, row["reports"] if is_case else [row["id"]]):
        if len(report) <= REPORT_NUMBER_LENGTH and number < REPORT_NUMBERS:
            number += 1
            items[f"pathReportNumber{number}"] = report
        else:
            remarks.append(f"{_REPORT}: {report}")
    return items


def _code_items(task: str, field: str | None, label: str, day: str | None) -> Items:
    code = parse_code(field, label)
    if field == "grade":
        return {_grade_item(task, day): code.key if code else label}
    if code is None:
        return {}
    if field in ("site", "subsite"):
        return {"primarySite": code.key}  # a bare `C34` stays so: `C349` is a class of its own
    if field in ("histology", "morphology"):
        histology, _, suffix = code.key.partition("/")
        digit = (suffix or code.suffix)[:1]
        return {"histologicTypeIcdO3": histology} | ({"behaviorCodeIcdO3": digit} if digit else {})
    return {"behaviorCodeIcdO3" if field == "behavior" else "laterality": code.key}


def _grade_item(task: str, day: str | None) -> str:
    by_date = "grade" if day and day < _GRADES_CHANGED else "gradePathological"
    return find_name(task, _GRADE_ITEMS) or by_date


def _iso_date(text: str) -> str | None:
    """An HL7 or ISO date, whole or partial, as the dictionary's type dateTime. No other is sure."""
    if not (match := _DATE.fullmatch(text)):
        return None
    try:
        datetime.date(*(int(part or 1) for part in match.groups()))
    except ValueError:
        return None
    return "-".join(filter(None, match.groups()))
