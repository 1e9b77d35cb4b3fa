"""FHIR R4 in JSON. Each DiagnosticReport is a version of a report.

A bulk export has its Patients and Observations in other files, so references are followed only
when every file has been read.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from demur.base.errors import InputError
from demur.corpus.feed import sections
from demur.corpus.feed.accessions import Accessions
from demur.corpus.feed.spool import Spool
from demur.corpus.feed.versions import RECORD_NUMBERS, Order, Patient, Row, Status, Version
from demur.corpus.formats import fhir_values as values
from demur.corpus.formats.attachments import attachment_text, is_readable
from demur.corpus.formats.fhir_values import Resource
from demur.corpus.formats.json_records import json_values
from demur.corpus.markup import from_html
from demur.corpus.read_log import Fate, ReadLog
from demur.corpus.table import Source

_RESOURCE = re.compile(
    rb'"resourceType"\s*:\s*"(?:Bundle|DiagnosticReport|Observation|Patient|Specimen|Organization'
    rb'|Practitioner|ServiceRequest|Encounter|Binary)"'
)
_REFERRED = ("Observation", "Patient", "Specimen", "Organization", "Binary")
_STATUSES = {
    "registered": Status.PENDING,
    "partial": Status.PRELIMINARY,
    "preliminary": Status.PRELIMINARY,
    "amended": Status.CORRECTED,
    "corrected": Status.CORRECTED,
    "appended": Status.APPENDED,
    "cancelled": Status.CANCELLED,
    "entered-in-error": Status.WRONG,
}
_ABSENT = (Status.PENDING, Status.CANCELLED, Status.WRONG)
# What a resource raises where it has a list in place of an object, bad Base64 and the like.
_MALFORMED = (AttributeError, TypeError, ValueError, LookupError, RecursionError)


class _Found(NamedTuple):
    """A DiagnosticReport, and where it was."""

    resource: Resource
    bundle: int  # references are first looked for among the resources of this number
    place: str
    path: Path


def is_fhir(head: bytes) -> bool:
    start = head[:64].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    return start.startswith((b"{", b"[")) and bool(_RESOURCE.search(head.replace(b"\0", b"")))


class FhirReader:
    """Reads the files of one call into `accessions`, and counts each DiagnosticReport there."""

    def __init__(self, accessions: Accessions, spool: Spool, log: ReadLog) -> None:
        self._accessions, self._spool, self._log = accessions, spool, log
        self._reports: list[int] = []  # positions in the spool
        self._referred: dict[tuple[int, str], int] = {}  # by bundle and reference; 0 is any bundle
        self._identities: dict[str, tuple[str, str]] = {}  # accession and laboratory, by reference
        self._bundles = 0

    def read(self, source: Source, within: str) -> None:
        for place, value in json_values(source):
            self._bundles += 1
            try:
                self._hold(value, f"{within}{place}")
            except InputError:  # from the spool, and no fault of the resource
                raise
            except _MALFORMED:
                self._accessions.count(Fate.REFUSED)
                self._log.refuse(f"{within}{place}", "is not one whole FHIR resource")

    def finish(self) -> None:
        # A withdrawal may have only the resource's id, so those with an accession come first.
        for position in self._reports:
            with suppress(*_MALFORMED):
                found = self._spool.get(position)
                if found.resource.get("identifier") and found.resource.get("id"):
                    self._identities[found.resource["id"]] = self._identity(found)
        for position in self._reports:
            found = self._spool.get(position)
            try:
                version = self._version(found, self._accessions.counted)
            except _MALFORMED:
                self._accessions.count(Fate.REFUSED)
                self._log.refuse(found.place, "is not a valid DiagnosticReport", found.path)
                continue
            self._accessions.count()
            if version.orders[0].status is Status.PENDING:
                self._log.notes["DiagnosticReports that have no results yet skipped"] += 1
            else:
                self._accessions.add(version)

    def _hold(self, resource: Resource, place: str, entry: Resource | None = None) -> None:
        kind = resource["resourceType"]
        if kind == "Bundle":
            for number, each in enumerate(resource.get("entry", ()), start=1):
                if inner := each.get("resource") or _deletion(each):
                    self._hold(inner, f"{place}, entry {number}", each)
        elif kind == "DiagnosticReport":
            found = _Found(resource, self._bundles, place, self._log.path)
            self._reports.append(self._spool.put(found))
        elif kind in _REFERRED:
            position, url = self._spool.put(resource), (entry or {}).get("fullUrl", "")
            for name in filter(None, [values.target(url), f"{kind}/{resource.get('id')}"]):
                self._referred[0, name] = position
                if entry:
                    self._referred[self._bundles, name] = position
        else:
            self._log.notes["FHIR resources of other types skipped"] += 1

    def _follow(self, reference: Resource | None, found: _Found) -> Resource:
        """Empty if the resource is in none of the files."""
        name = values.target((reference or {}).get("reference", ""))
        if name.startswith("#"):
            contained = found.resource.get("contained", ())
            return next((each for each in contained if each.get("id") == name[1:]), {})
        position = self._referred.get((found.bundle, name), self._referred.get((0, name)))
        return {} if position is None else self._spool.get(position)

    def _identity(self, found: _Found) -> tuple[str, str]:
        report = found.resource
        if not report.get("identifier") and report.get("id") in self._identities:
            return self._identities[report["id"]]
        identifier = values.identifier(report.get("identifier", ()), "ACSN", "FILL")
        performers = [
            self._follow(each, found).get("name") or each.get("display") or each.get("reference")
            for each in report.get("performer", ())
            if "Practitioner" not in each.get("reference", "") + each.get("type", "")
        ]
        laboratory = next(filter(None, performers), "") or values.issuer(identifier)
        return values.string(identifier.get("value") or report.get("id")), values.string(laboratory)

    def _version(self, found: _Found, number: int) -> Version:
        report = found.resource
        status = _STATUSES.get(values.string(report.get("status")).lower(), Status.FINAL)
        service, title = values.concept(report.get("code"))
        is_addendum = sections.heading_for(service, title) == sections.ADDENDUM
        pieces = [] if status in _ABSENT else self._pieces(found)
        rows = [
            Row(
                number,
                service,
                code,
                "",
                "",
                status,
                heading,
                question,
                text,
                is_addendum or heading == sections.ADDENDUM,
            )
            for code, heading, question, text in pieces
        ]
        accession, laboratory = self._identity(found)
        meta = report.get("meta", {})
        return Version(
            number,
            values.string(meta.get("versionId")),
            accession,
            laboratory,
            self._patient(found),
            self._date(found),
            values.string(report.get("issued")),
            values.string(meta.get("lastUpdated")),
            [Order(service, status, rows, is_whole=True)],
        )

    def _date(self, found: _Found) -> str:
        report = found.resource
        specimens = (self._follow(each, found) for each in report.get("specimen", ()))
        dates = [
            report.get("effectiveDateTime"),
            report.get("effectivePeriod", {}).get("start"),
            *(each.get("collection", {}).get("collectedDateTime") for each in specimens),
            report.get("issued"),
        ]
        return values.string(next(filter(None, dates), ""))

    def _patient(self, found: _Found) -> Patient:
        subject = found.resource.get("subject") or {}
        patient = self._follow(subject, found)
        known = [*patient.get("identifier", ()), *filter(None, [subject.get("identifier")])]
        identifier = values.identifier(filter(values.is_record_number, known), *RECORD_NUMBERS)
        reference = values.target(subject.get("reference", ""))
        local = "" if reference.startswith("#") else reference.removeprefix("Patient/")
        names = [*values.names(patient), *values.displayed_name(subject)]
        number = values.string(identifier.get("value") or local)
        return Patient(number, values.issuer(identifier), tuple(names))

    def _pieces(self, found: _Found) -> list[tuple[str, str, str, str]]:
        """The code, heading, question and text of each, less what the whole text repeats."""
        report = found.resource
        whole = self._presented_form(found) or from_html(report.get("text", {}).get("div", ""))
        parts = list(self._observations(report.get("result", ()), found, set()))
        conclusion = values.string(report.get("conclusion"))
        if not (whole or parts or conclusion):
            conclusion = ", ".join(values.concept(c)[1] for c in report.get("conclusionCode", ()))
        parts.append(("conclusion", sections.DIAGNOSIS, "", conclusion))
        known = " ".join(whole.split())
        fresh = [
            (code, heading, question, text)
            for code, heading, question, text in parts
            if text and not all(" ".join(each.split()) in known for each in (question, text))
        ]
        return [("text", "", "", whole)] * bool(whole) + fresh

    def _presented_form(self, found: _Found) -> str:
        """The forms are one report in several formats, so one format is enough."""
        texts: dict[str, list[str]] = {}
        for form in found.resource.get("presentedForm", ()):
            form = self._follow({"reference": form.get("url", "")}, found) | form
            media_type = form.get("contentType", "text/plain")
            if is_readable(media_type) and form.get("data"):
                texts.setdefault(media_type, []).append(attachment_text(media_type, form["data"]))
            else:
                self._log.notes["attachments skipped, being links or not text"] += 1
        best = min(texts, key=lambda media_type: "plain" not in media_type, default="")
        return "\n".join(dict.fromkeys(texts.get(best, ()))).strip()

    def _observations(
        self, references: list[Resource], found: _Found, seen: set[str]
    ) -> Iterator[tuple[str, str, str, str]]:
        for reference in references:
            if (name := reference.get("reference", "")) in seen:
                continue
            seen.add(name)
            observation = self._follow(reference, found)
            if not observation:
                self._log.notes["Observations that a report refers to are in no file"] += 1
            elif _STATUSES.get(values.string(observation.get("status")).lower()) in _ABSENT:
                self._log.notes["Observations dropped, being withdrawn or pending"] += 1
            else:
                for each in (observation, *observation.get("component", ())):
                    code, title = values.concept(each.get("code"))
                    question = title if sections.is_question(code, title) else ""
                    yield (
                        code or title,
                        sections.heading_for(code, title),
                        question,
                        values.answer(each),
                    )
                yield from self._observations(observation.get("hasMember", []), found, seen)


def _deletion(entry: Resource) -> Resource | None:
    """A history or a transaction may delete a report, which is to withdraw it."""
    request = entry.get("request", {})
    kind, _, name = values.target(request.get("url", "")).partition("/")
    if request.get("method") != "DELETE" or kind != "DiagnosticReport":
        return None
    meta = {"lastUpdated": entry.get("response", {}).get("lastModified")}
    return {"resourceType": kind, "id": name, "status": "entered-in-error", "meta": meta}
