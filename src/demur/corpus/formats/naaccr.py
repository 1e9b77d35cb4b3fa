"""NAACCR XML. Each Tumor is a report, and its items and its Patient's are columns."""

import codecs
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from xml.sax import ContentHandler, SAXParseException
from xml.sax.xmlreader import AttributesImpl

from defusedxml import DefusedXmlException
from defusedxml.sax import make_parser

from demur.base.errors import InputError
from demur.corpus import limits
from demur.corpus.formats.streams import utf8_blocks
from demur.corpus.read_log import ReadLog
from demur.corpus.table import Record, Source, Table, from_records

# For each of our columns, the items that can fill it, best first.
_ITEMS = {
    "id": ("pathReportNumber1", "recordDocumentId"),
    "patient_id": ("patientIdNumber",),
    "date": ("pathDateSpecCollect1", "dateOfDiagnosis"),
    "laboratory": ("pathReportingFacId1", "reportingFacility"),
    "grade": ("gradePathological", "grade", "gradeClinical"),
}
_FILLED_ITEM = re.compile(
    rb"""naaccrId\s*=\s*["']([^"']{1,100})["'][^>/]{0,200}>\s*(?:[^<\s]|<!)"""
)
_LEVELS = ("NaaccrData", "Patient", "Tumor")


def open_naaccr(source: Source) -> Table:
    items = _filled_items(source)
    if not items:  # the parser can say what is wrong
        next(_tumours(source, ReadLog(source.path)), None)
    ours = [column for column, names in _ITEMS.items() if items.keys() & names]
    columns = dict.fromkeys(["id", "patient_id", "text", "date", "laboratory", *items, *ours])
    return from_records(source.path, list(columns), partial(_reports, source))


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
    for number, items in enumerate(_tumours(source, log), start=1):
        report: Record = {**items, "text": _text(items, log)}
        for column, names in _ITEMS.items():
            report[column] = next(filter(None, map(items.get, names)), None)
        patient, tumour = report["patient_id"], items.get("tumorRecordNumber")
        report["id"] = report["id"] or (
            f"{patient}-{tumour}" if patient and tumour else f"{number}"
        )
        yield report


def _text(items: dict[str, str], log: ReadLog) -> str:
    """The report's sections, less those that its full text repeats.

    Other text items are left out: some, such as textHistologyTitle, spell out the label.
    """
    full = items.get("textPathFullText", "")
    sections = [
        text
        for name, text in items.items()
        if name.startswith(("textPath", "textStagingParams")) and text not in full
    ]
    if not full and not sections and "textDxProcPath" in items:
        log.notes["tumours with only a registrar's summary (textDxProcPath) for text"] += 1
        return items["textDxProcPath"]
    return "\n".join([full, *sections]).strip()


def _tumours(source: Source, log: ReadLog) -> Iterator[dict[str, str]]:
    path = source.path
    parser, handler = make_parser(), _Handler(path, log)
    parser.setContentHandler(handler)
    unfinished = 0  # characters since a tumour last ended, all of which may be in memory
    try:
        for number, text in enumerate(codecs.iterdecode(utf8_blocks(source), "utf-8")):
            parser.feed(text if number else text.lstrip())
            unfinished = 0 if handler.tumours else unfinished + len(text)
            if unfinished > limits.RECORD_BYTES:
                raise InputError(
                    f"{path} has a Tumor over the limit of {limits.RECORD_BYTES // limits.MB} MB."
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
        self.tumours: list[dict[str, str]] = []
        self.scopes: list[dict[str, str]] = []  # the items of each open level, outermost first
        self.depth = 0
        self.item: str | None = None
        self.pieces: list[str] = []
        self.has_tumour = False

    def take(self) -> list[dict[str, str]]:
        tumours, self.tumours = self.tumours, []
        return tumours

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
