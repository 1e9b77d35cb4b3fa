"""The demo feed's reports as HL7 v2.5.1 messages (ORU^R01), in the style of NAACCR Volume V."""

from collections.abc import Iterable
from datetime import date
from pathlib import Path
from typing import NamedTuple

from demur.corpus.synthetic.feed_writer import GIVEN_NAME, Issue, family_name
from demur.corpus.synthetic.sections import laboratory_of, with_headings

_SENDER, _RECEIVER = "DEMUR SYNTHETIC DEMO", "SYNTHETIC REGISTRY"
_NOTICE = "Synthetic demo data that describes no patient"
_ENCODING = "^~\\&"
_ESCAPES = [("\\", "\\E\\"), ("|", "\\F\\"), ("^", "\\S\\"), ("&", "\\T\\"), ("~", "\\R\\")]
_LOINC = {
    "history": "22636-5^Path report.relevant Hx^LN",
    "specimen": "22633-2^Path report.site of origin^LN",
    "gross": "22634-0^Path report.gross description^LN",
    "microscopic": "22635-7^Path report.microscopic observation^LN",
    "diagnosis": "22637-3^Path report.final diagnosis^LN",
    "comment": "22638-1^Path report.comments^LN",
    "addendum": "35265-8^Path report.addendum^LN",
}
# By laboratory, the type of its OBX rows and how it breaks a line in one.
_NARRATIVE = [("FT", "\\.br\\"), ("TX", "\\X0D\\\\X0A\\"), ("TX", "~")]


class Accession(NamedTuple):
    id: str
    patient_id: str
    patient: int
    collected: date


def message(accession: Accession, issue: Issue, version: int, sent: date) -> str:
    """One message. `version` counts those of the accession, to give each its own control id."""
    index, time = laboratory_of(accession.patient), f"{sent:%Y%m%d}1700"
    laboratory, collected = f"SYNTHETIC LAB {index + 1}", f"{accession.collected:%Y%m%d}"
    header = {3: _SENDER, 4: laboratory, 6: _RECEIVER, 7: time, 9: "ORU^R01^ORU_R01"}
    header |= {10: f"{accession.id}.{version}", 11: "P", 12: "2.5.1"}
    record_number = f"{accession.patient_id}^^^SYNTHETIC HOSPITAL {index + 1}^MR"
    name = f"{family_name(accession.patient)}^{GIVEN_NAME}".upper()
    order = {1: "1", 3: accession.id, 4: "11529-5^Surgical pathology study^LN", 7: collected}
    segments = [
        _header("MSH", header),
        _segment("PID", {1: "1", 3: record_number, 5: name}),
        _segment("ORC", {1: "RE", 3: accession.id}),
        _segment("OBR", order | {22: time, 25: issue.status}),
    ]
    kind, line_break = _NARRATIVE[index % len(_NARRATIVE)]
    status = "W" if issue.status == "X" else issue.status  # a row's word for the wrong patient
    for row, (section, text) in enumerate(with_headings(issue.sections, accession.patient).items()):
        value = escape(text).replace("\n", line_break)
        fields = {1: str(row + 1), 2: kind, 3: _LOINC[section], 5: value, 11: status}
        segments.append(_segment("OBX", fields))
    return "".join(segments)


def write_batch(path: Path, messages: Iterable[str], closed: date) -> int:
    """Write a file of one batch, and return the number of messages in it."""
    header = {3: _SENDER, 6: _RECEIVER, 7: f"{closed:%Y%m%d}2300", 9: path.name, 10: _NOTICE}
    count = 0
    with path.open("w", encoding="ascii", newline="") as file:
        file.write(_header("FHS", header) + _header("BHS", header))
        for text in messages:
            file.write(text)
            count += 1
        file.write(_segment("BTS", {1: str(count)}) + _segment("FTS", {1: "1"}))
    return count


def escape(text: str) -> str:
    for delimiter, sequence in _ESCAPES:
        text = text.replace(delimiter, sequence)
    return text


def _header(name: str, fields: dict[int, str]) -> str:
    """In MSH, FHS and BHS the separator itself counts as field 1."""
    return _segment(name, {1: _ENCODING} | {number - 1: text for number, text in fields.items()})


def _segment(name: str, fields: dict[int, str]) -> str:
    return "|".join([name, *(fields.get(n, "") for n in range(1, max(fields) + 1))]) + "\r"
