"""NAACCR XML. Each Tumor is a report, and its items and its Patient's are columns."""

import codecs
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from xml.sax import ContentHandler, SAXParseException
from xml.sax.xmlreader import AttributesImpl

from defusedxml import DefusedXmlException
from defusedxml.sax import make_parser

from demur.base.errors import InputError
from demur.corpus import limits
from demur.corpus.feed import sections
from demur.corpus.formats.naaccr_items import original_ids
from demur.corpus.formats.streams import utf8_blocks
from demur.corpus.markup import plain_text
from demur.corpus.patient_names import mask_names
from demur.corpus.read_log import ReadLog
from demur.corpus.table import KeyParts, Record, Source, Table, from_records, qualified

# For each of our columns, the items that can fill it, best first.
_ITEMS = {
    "id": ("pathReportNumber1", "recordDocumentId"),
    "patient_id": ("patientIdNumber",),
    "date": ("pathDateSpecCollect1", "dateOfDiagnosis"),
    "laboratory": ("pathReportingFacId1", "reportingFacility"),
    "grade": ("gradePathological", "grade", "gradeClinical"),
}
_UNKNOWN_GRADE = "9"
_REPORT_NUMBERS = tuple(f"pathReportNumber{number}" for number in range(1, 6))
_NAME = re.compile(r"name[A-Z]")  # nameLast, nameAlias and the rest
_TITLES = ("namePrefix", "nameSuffix")
_HEADINGS = {
    "textPathClinicalHistory": sections.HISTORY,
    "textPathNatureOfSpecimens": sections.SPECIMEN,
    "textPathGrossPathology": sections.GROSS,
    "textPathMicroscopicDesc": sections.MICROSCOPIC,
    "textPathFormalDx": sections.DIAGNOSIS,
    "textPathComments": sections.COMMENT,
    "textPathSuppReportsAddenda": sections.ADDENDUM,
    "textStagingParams": "STAGING",
}
_FILLED_ITEM = re.compile(
    rb"""naaccrId\s*=\s*["']([^"']{1,100})["'][^>/]{0,200}>\s*(?:[^<\s]|<!)"""
)
_LEVELS = ("NaaccrData", "Patient", "Tumor")


def open_naaccr(source: Source) -> Table:
    items = _filled_items(source)
    if not items:  # the parser can say what is wrong
        next(_patients(source, ReadLog(source.path)), None)
    ours = [column for column, names in _ITEMS.items() if items.keys() & names]
    shown = [item for item in items if not _NAME.match(item)]
    columns = dict.fromkeys(["id", "patient_id", "text", "date", "laboratory", *shown, *ours])
    table = from_records(source.path, list(columns), partial(_reports, source))
    numbers = [item for item in _REPORT_NUMBERS if item in items]
    other_keys = {"id": ["bare_id", *numbers], _REPORT_NUMBERS[0]: numbers}
    key_parts = {"id": KeyParts("bare_id", "tumorRecordNumber")}
    return replace(table, key_parts=key_parts, other_keys=other_keys)


def _filled_items(source: Source) -> dict[str, None]:
    """Every item that has a value anywhere. A search is many times quicker than parsing."""
    found: dict[bytes, None] = {}
    tail, since_an_item = b"", 0
    for block in utf8_blocks(source):
        names = _FILLED_ITEM.findall(tail + block)  # a tag may span two blocks
        found |= dict.fromkeys(names)
        tail, since_an_item = (tail + block)[-1000:], 0 if names else since_an_item + len(block)
        if since_an_item > limits.RECORD_BYTES:  # which the parser will refuse
            break
    return dict.fromkeys(name.decode() for name in found)


def _reports(source: Source, log: ReadLog) -> Iterator[Record]:
    uses: Counter[str] = Counter()
    number = 0
    for tumours in _patients(source, log):
        reports = [_report(items, log) for items in tumours]
        sharing = Counter(report["id"] for report in reports)
        for position, report in enumerate(reports, start=1):
            number += 1
            patient, tumour = report["patient_id"], report.get("tumorRecordNumber")
            name = report["id"] or (f"{patient}-{tumour}" if patient and tumour else None)
            report["bare_id"] = name
            if name and report["id"] and sharing[name] > 1:
                name = qualified(name, tumour or str(position))
            if name:
                uses[name] += 1
                name = name if uses[name] == 1 else f"{name}#{uses[name]}"
            report["id"] = name or str(log.read_before + number)
        if not reports[0]["patient_id"] and (group := _stand_in(tumours, log.read_before + number)):
            reports = [report | {"patient_id": group} for report in reports]
        yield from reports


def _report(items: dict[str, str], log: ReadLog) -> Record:
    names = [text for item, text in items.items() if _NAME.match(item) and item not in _TITLES]
    items = items | {
        item: mask_names(plain_text(text), names)
        for item, text in items.items()
        if item.startswith(("text", "rxText"))
    }
    report: Record = {**items, "text": _text(items, log)}
    for column, own in _ITEMS.items():
        report[column] = next(filter(None, map(items.get, own)), None)
    report |= original_ids(items)
    if report["grade"] == _UNKNOWN_GRADE:  # as without a resection, when a biopsy may have one
        known = (items[item] for item in _ITEMS["grade"] if item in items)
        report["grade"] = next((each for each in known if each != _UNKNOWN_GRADE), _UNKNOWN_GRADE)
    return report


def _stand_in(tumours: list[dict[str, str]], number: int) -> str | None:
    """For a patient's missing id, so that the tumours are still one group."""
    for items in tumours:
        if record := items.get("medicalRecordNumber"):
            facility = items.get("reportingFacility")
            return qualified(record, facility) if facility else record
    return f"patient of report {number}" if len(tumours) > 1 else None


def _text(items: dict[str, str], log: ReadLog) -> str:
    """The report's sections, less those that its full text repeats.

    Other text items are left out: some, such as textHistologyTitle, spell out the label.
    """
    full = items.get("textPathFullText", "")
    others = [
        sections.with_heading(_HEADINGS.get(name, ""), text)
        for name, text in items.items()
        if name.startswith(("textPath", "textStagingParams")) and text not in full
    ]
    if not full and not others and "textDxProcPath" in items:
        log.notes["tumours with only a registrar's summary (textDxProcPath) for text"] += 1
        return items["textDxProcPath"]
    return "\n".join([full, *others]).strip()


def _patients(source: Source, log: ReadLog) -> Iterator[list[dict[str, str]]]:
    """The items of each patient's tumours."""
    path = source.path
    parser, handler = make_parser(), _Handler(path, log)
    parser.setContentHandler(handler)
    unfinished = 0  # characters since a patient last ended, all of which may be in memory
    try:
        for number, text in enumerate(codecs.iterdecode(utf8_blocks(source), "utf-8")):
            parser.feed(text if number else text.lstrip())
            unfinished = 0 if handler.patients else unfinished + len(text)
            if unfinished > limits.RECORD_BYTES:
                raise InputError(
                    f"{path} has a Patient or Tumor over the limit of "
                    f"{limits.RECORD_BYTES // limits.MB} MB."
                )
            yield from handler.take()
        parser.close()
        yield from handler.take()
    except SAXParseException as error:
        raise InputError(
            f"{path} is damaged XML: {error.getMessage()} at line {error.getLineNumber()}."
        ) from None
    except DefusedXmlException:
        raise InputError(f"{path} declares XML entities, which NAACCR XML never does.") from None


class _Handler(ContentHandler):
    def __init__(self, path: Path, log: ReadLog) -> None:
        super().__init__()
        self.path, self.log = path, log
        self.patients: list[list[dict[str, str]]] = []
        self.tumours: list[dict[str, str]] = []  # of the open patient
        self.scopes: list[dict[str, str]] = []  # the items of each open level, outermost first
        self.depth = 0
        self.item: str | None = None
        self.pieces: list[str] = []
        self.has_tumour = False

    def take(self) -> list[list[dict[str, str]]]:
        patients, self.patients = self.patients, []
        return patients

    def startElement(self, name: str, attrs: AttributesImpl) -> None:
        tag = name.rpartition(":")[2]
        if self.depth == 0 and tag != "NaaccrData":
            raise InputError(f"{self.path} is not NAACCR XML: its root is not NaaccrData.")
        self.depth += 1
        if self.depth > limits.XML_DEPTH:
            raise InputError(f"{self.path} nests XML past the limit of {limits.XML_DEPTH} levels.")
        if tag in _LEVELS:
            self.scopes.append({})
            self.has_tumour = tag == "Tumor"
        elif tag == "Item":
            self.item, self.pieces = attrs.get("naaccrId"), []

    def characters(self, content: str) -> None:
        if self.item:
            self.pieces.append(content)

    def endElement(self, name: str) -> None:
        tag = name.rpartition(":")[2]
        self.depth -= 1
        if tag == "Item" and self.item:
            items = self.scopes[-1]
            if value := "".join(self.pieces).strip():
                items[self.item] = f"{items[self.item]}\n{value}" if self.item in items else value
            self.item = None
        elif tag == "Tumor":
            self.tumours.append({key: text for scope in self.scopes for key, text in scope.items()})
        elif tag == "Patient" and not self.has_tumour:
            self.log.notes["patients with no tumour"] += 1
        if tag in _LEVELS:
            self.scopes.pop()
            if self.tumours and len(self.scopes) < 2:
                self.patients.append(self.tumours)
                self.tumours = []
