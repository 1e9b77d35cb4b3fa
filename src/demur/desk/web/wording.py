"""Reasons, names and times, in the words of the pages."""

import datetime

from demur.abstention.decisions import Reason
from demur.desk.deployments import AUTO, SCREEN
from demur.desk.predictions import SUSPENDED
from demur.desk.search import status_of

_EXPLAINED = {
    Reason.UNRELIABLE_CLASS: "The model's first choice is too rare, or too often wrong, to trust.",
    Reason.LOW_CONFIDENCE: "The model is not sure enough.",
    Reason.ACCURACY_NOT_PROVED: "The model's accuracy is not yet proved for this field.",
    Reason.CONTRADICTION: "The model's first choice conflicts with another field.",
    Reason.UNFAMILIAR: "This report is unlike those that the model learnt from.",
    Reason.DRIFT: "Reports like this one have changed lately, so automatic coding is stopped.",
    Reason.NOT_APPLICABLE: "Reports like this one have no code here.",
    Reason.INVALID_PAIR: "The model's choices for two fields are not a valid pair.",
    Reason.MAY_NOT_BE_REPORTABLE: "This report may not be reportable.",
    Reason.METASTASIS: "The specimen may be a metastasis, so the primary may be elsewhere.",
    Reason.NO_CANCER: "The text affirms no cancer.",
    Reason.NOT_COLLECTED: "This may be a kind of tumour that the registry does not collect.",
    Reason.DOUBTFUL_CASE: "It is not clear which case this report belongs to.",
    Reason.MULTIPLE_PRIMARIES: "The report may describe more than one primary.",
    Reason.CHANGED_DIAGNOSIS: "An addendum or a correction changes the diagnosis.",
    Reason.NOT_REPORTABLE: "The model takes this report as not reportable.",
    Reason.EMPTY_TEXT: "The report has no words.",
}
REASONS = {reason.text: words for reason, words in _EXPLAINED.items()} | {
    SUSPENDED: "The audit has suspended automatic coding here."
}
_PROMISES = {AUTO: "whole reports", SCREEN: "screening"}
_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1))


def duration(seconds: float) -> str:
    unit, size = next((each for each in _UNITS if seconds >= 2 * each[1]), _UNITS[-1])
    count = round(seconds / size)
    return f"{count:,} {unit}{'s' * (count != 1)}"


def moment(at: float) -> str:
    """In the server's time zone."""
    return f"{datetime.datetime.fromtimestamp(at):%Y-%m-%d %H:%M}"


FILTERS = {
    "explained": lambda reason: REASONS.get(reason, f"{reason.capitalize()}."),
    "promise_name": lambda name: _PROMISES.get(name, name),
    "duration": duration,
    "moment": moment,
    "status": status_of,
}
