import base64
import json

import pytest

from demur.base.errors import InputError
from demur.corpus.column_names import ColumnNames
from demur.corpus.reader import Reader

PATIENT = {
    "resourceType": "Patient",
    "id": "p",
    "identifier": [
        {"system": "http://hl7.org/fhir/sid/us-ssn", "value": "000000002"},
        {"system": "urn:north", "value": "0042"},
    ],
    "name": [{"family": "Quixote", "given": ["Alonso"]}],
}
SIZE = {
    "resourceType": "Observation",
    "id": "o",
    "code": {"text": "Size"},
    "valueQuantity": {"value": 2.5, "unit": "cm"},
}


def report(status="final", **fields):
    base = {"resourceType": "DiagnosticReport", "id": "r", "identifier": [{"value": "S-1"}]}
    return base | {"status": status} | fields


def form(media_type, text):
    return {"contentType": media_type, "data": base64.b64encode(text.encode()).decode()}


def lines(*resources):
    return "\n".join(map(json.dumps, resources))


def bundle(*resources, **layout):
    entries = [{"resource": resource} for resource in resources]
    return json.dumps({"entry": entries, "resourceType": "Bundle"}, **layout)


def opened(folder, *files, lenient=False):
    for number, content in enumerate(files):
        (folder / f"{number}.json").write_text(content)
    paths = [folder / f"{number}.json" for number in range(len(files))]
    return Reader(paths, ColumnNames(tasks=(), keep=("date", "laboratory")), lenient=lenient)


FULL = report(
    subject={"reference": "https://example.org/fhir/Patient/p"},
    performer=[{"display": "North Lab"}],
    effectiveDateTime="2026-01-02",
    result=[{"reference": "Observation/o"}],
    conclusion="Quixote has a polyp",
)
CONTAINED = FULL | {
    "contained": [PATIENT, SIZE],
    "subject": {"reference": "#p"},
    "result": [{"reference": "#o"}],
}


@pytest.mark.parametrize(
    "files",
    [
        [bundle(FULL, PATIENT, SIZE)],
        [bundle(FULL, PATIENT, SIZE, indent=2)],
        [lines(PATIENT, FULL, SIZE)],
        [lines(FULL), lines(SIZE), lines(PATIENT)],
        [json.dumps([FULL, PATIENT, SIZE])],
        [json.dumps(CONTAINED, indent=1)],
    ],
    ids=["bundle", "indented", "lines", "bulk export", "array", "contained"],
)
def test_a_report_is_read_with_what_it_refers_to(tmp_path, files):
    text = "Size: 2.5 cm\nFINAL DIAGNOSIS:\n[NAME] has a polyp"
    expected = [["S-1", text, "0042", "2026-01-02", "North Lab"]]
    assert opened(tmp_path, *files).read().to_numpy().tolist() == expected
    folder = Reader(tmp_path, ColumnNames(tasks=(), keep=("date", "laboratory")))
    assert folder.read().to_numpy().tolist() == expected


@pytest.mark.parametrize(
    "fields",
    [
        {"presentedForm": [form("application/pdf", "x"), form("text/plain", "A polyp")]},
        {"presentedForm": [form("text/html; charset=utf-8", "<p>A&nbsp;polyp</p>")]},
        {"presentedForm": [form("application/rtf", r"{\rtf1 A \b polyp}")]},
        {"text": {"div": "<div xmlns='http://www.w3.org/1999/xhtml'>A polyp</div>"}},
    ],
)
def test_the_whole_text_may_come_in_any_form(tmp_path, fields):
    reader = opened(tmp_path, lines(report(conclusion="A polyp", **fields)))
    assert reader.read()["text"].tolist() == ["A polyp"]


@pytest.mark.parametrize(
    ("later", "text"),
    [
        (report("corrected", conclusion="right"), "right"),
        (report("amended", conclusion="right"), "right"),
        (report("preliminary", conclusion="right"), "left"),
        (report("appended", conclusion="ER+"), "left\nADDENDUM:\nER+"),
        (report("appended", conclusion="left ER+"), "left\nADDENDUM:\nER+"),
        (report("registered"), "left"),
        (report("cancelled"), None),
        (report("entered-in-error", identifier=[]), None),
    ],
)
@pytest.mark.parametrize("step", [1, -1])
def test_versions_follow_their_status(tmp_path, later, text, step):
    files = [lines(report(conclusion="left")), lines(later)][::step]
    reader = opened(tmp_path, *files, lenient=True)
    assert reader.read()["text"].tolist() == [f"FINAL DIAGNOSIS:\n{text}"] * bool(text)
    assert reader.log.messages.total() == 2


@pytest.mark.parametrize(
    "bad",
    [
        '{"resourceType": "DiagnosticReport", "conclusion": "Quixote',
        lines(report(subject="Quixote")),
        lines(report(presentedForm=[{"data": "Quixote!"}])),
    ],
)
def test_a_damaged_resource_is_refused_by_its_line(tmp_path, bad):
    content = lines(report(conclusion="a")) + "\n" + bad
    with pytest.raises(InputError, match=r"0\.json, line 2 is not") as error:
        opened(tmp_path, content).read()
    assert "Quixote" not in str(error.value)
    reader = opened(tmp_path, content, lenient=True)
    assert len(reader.read()) == 1
    assert reader.log.account().endswith("0 skipped, 1 refused)")
