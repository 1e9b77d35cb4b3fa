"""FHIR's data types as strings."""

import re
from collections.abc import Iterable
from typing import Any

from demur.corpus.feed.versions import OTHER_NUMBERS

Resource = dict[str, Any]

_REFERENCE = re.compile(r"([A-Z][A-Za-z]+/[^/]+)(?:/_history/[^/]+)?$")
_SSN_SYSTEMS = ("us-ssn", "2.16.840.1.113883.4.1")
_TITLES = re.compile(r"\b(?:mrs?|ms|mx|miss|dr|mrn|dob)\b", re.IGNORECASE)


def string(value: object) -> str:
    if value is not None and not isinstance(value, str):
        raise TypeError
    return (value or "").strip()


def target(reference: str) -> str:
    """`Patient/1`, whatever the server and the version."""
    found = _REFERENCE.search(reference)
    return found[1] if found else reference


def concept(value: Resource | None) -> tuple[str, str]:
    """A CodeableConcept's code, from LOINC if it has one, and its wording."""
    codings = (value or {}).get("coding", ())
    coding: Resource = min(
        codings, key=lambda each: "loinc" not in each.get("system", ""), default={}
    )
    return string(coding.get("code")), string((value or {}).get("text") or coding.get("display"))


def identifier(identifiers: Iterable[Resource], *types: str) -> Resource:
    """The first of one of these types, or else the first."""
    filled = (each for each in identifiers if each.get("value"))
    return min(filled, key=lambda each: _types(each).isdisjoint(types), default={})


def is_record_number(found: Resource) -> bool:
    return _types(found).isdisjoint(OTHER_NUMBERS) and not found.get("system", "").endswith(
        _SSN_SYSTEMS
    )


def issuer(found: Resource) -> str:
    return string(found.get("system") or found.get("assigner", {}).get("display"))


def names(patient: Resource) -> list[str]:
    return [
        " ".join(
            [name.get("family", ""), *name.get("given", ()), *displayed_name(name, "text")]
        ).strip()
        for name in patient.get("name", ())
    ]


def displayed_name(element: Resource, key: str = "display") -> list[str]:
    """Without titles, and without what is added in brackets."""
    name = _TITLES.sub("", string(element.get(key)).partition("(")[0]).replace(",", " ").strip()
    return [name] if name else []


def answer(observation: Resource) -> str:
    """Its value[x] and its notes."""
    value = next((each for key, each in observation.items() if key.startswith("value")), "")
    notes = [string(note.get("text")) for note in observation.get("note", ())]
    return "\n".join(filter(None, [_wording(value), *notes]))


def _wording(value: Any) -> str:
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if not isinstance(value, dict):
        return string(value)
    if "value" in value:  # a Quantity
        unit = value.get("unit") or value.get("code", "")
        return f"{value.get('comparator', '')}{value['value']} {unit}".strip()
    for first, second, between in (("low", "high", " to "), ("numerator", "denominator", "/")):
        if first in value or second in value:
            return between.join(_wording(value[key]) for key in (first, second) if key in value)
    code, wording = concept(value)
    return wording or code


def _types(found: Resource) -> set[str]:
    return {coding.get("code") for coding in found.get("type", {}).get("coding", ())}
