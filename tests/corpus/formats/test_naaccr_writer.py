import os
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest

from demur.base.errors import InputError
from demur.corpus.column_names import ColumnNames
from demur.corpus.formats.naaccr_items import original_ids
from demur.corpus.formats.naaccr_writer import naaccr_writer
from demur.corpus.reader import Reader

SCHEMA = Path(os.environ.get("DEMUR_DATA", "")) / "../samples/naaccr-xml/naaccr_data_1.8.xsd"
TASKS = {
    "site": ["C34", "C50"],
    "subsite": ["C34.1", "C50.4"],
    "histology": ["8140", "8500"],
    "laterality": ["left", "right", "not paired"],
    "behavior": ["2", "3"],
}
CODES = pd.DataFrame(
    [
        ("S-1", "00000007", "202601100930", "C34", "C34.1", "8140", "left", "3", True),
        ("<S&2>", "00000008", "2026-02-03", "C50", None, None, "right", "2", False),
        ("003", "00000007", None, None, None, "8500", "not paired", None, False),
    ],
    columns=["id", "patient_id", "date", *TASKS, "auto"],
).assign(model_id="m1")


def write(folder, *frames, tasks=TASKS):
    with naaccr_writer(folder / "out.xml", tasks) as write_frame:
        for frame in frames:
            write_frame(frame)
    return folder / "out.xml"


def patients(path):
    """For each Patient, each Tumor's items together with the Patient's."""

    def items(element):
        return {item.get("naaccrId"): item.text for item in element.findall("{*}Item")}

    found = ElementTree.parse(path).findall("{*}Patient")
    return [[items(each) | items(tumour) for tumour in each.findall("{*}Tumor")] for each in found]


def one_tumour(folder, tasks=None, **columns):
    tasks = tasks or {"site": ["C34"]}
    row = {"id": "S-1", "auto": True, "model_id": "m1"} | {t: own[0] for t, own in tasks.items()}
    return patients(write(folder, pd.DataFrame([row | columns]), tasks=tasks))[0][0]


def test_a_patients_tumours_come_together_across_batches(tmp_path):
    (first, third), (second,) = patients(write(tmp_path, CODES[:2], CODES[2:]))
    assert first == {
        "patientIdNumber": "00000007",
        "tumorRecordNumber": "01",
        "pathReportNumber1": "S-1",
        "pathDateSpecCollect1": "2026-01-10",
        "primarySite": "C341",
        "histologicTypeIcdO3": "8140",
        "behaviorCodeIcdO3": "3",
        "laterality": "2",
        "textRemarks": "Coded by demur\nModel: m1\nNeeds review: no",
    }
    assert (third["tumorRecordNumber"], third["laterality"]) == ("02", "0")
    assert second["textRemarks"].endswith("Needs review: yes\nNot coded: subsite, histology")


def test_an_abstention_is_never_written_as_a_class(tmp_path):
    (_, third), (second,) = patients(write(tmp_path, CODES))
    assert second["primarySite"] == "C50" and "histologicTypeIcdO3" not in second
    assert not third.keys() & {"primarySite", "behaviorCodeIcdO3"}


def test_demur_reads_back_the_ids_and_codes(tmp_path):
    reader = Reader(write(tmp_path, CODES), ColumnNames(tasks=tuple(TASKS), group="patient_id"))
    read = pd.concat(reader).set_index("id").loc[CODES["id"]]
    expected = CODES.assign(subsite=["C341", None, None], laterality=["2", "1", "0"])
    for task in TASKS:
        assert read[task].astype("string").tolist() == expected[task].astype("string").tolist()


@pytest.mark.skipif(not SCHEMA.is_file(), reason="NAACCR's schema is not beside DEMUR_DATA")
@pytest.mark.parametrize("frames", [[], [CODES], [CODES.assign(reports=[["a", "b"]] * 3)]])
def test_the_file_is_valid_by_the_schema(frames, tmp_path):
    etree = pytest.importorskip("lxml.etree")
    etree.XMLSchema(file=str(SCHEMA)).assertValid(etree.parse(write(tmp_path, *frames)))


@pytest.mark.parametrize(
    ("tasks", "items"),
    [
        ({"morphology": ["8140/3"]}, {"histologicTypeIcdO3": "8140", "behaviorCodeIcdO3": "3"}),
        ({"histology": ["M-85002"]}, {"histologicTypeIcdO3": "8500", "behaviorCodeIcdO3": "2"}),
        ({"histology": ["8500/3"], "behavior": ["in situ"]}, {"behaviorCodeIcdO3": "2"}),
        ({"Primary Site": ["c50.4-Upper-outer quadrant"]}, {"primarySite": "C504"}),
        ({"subsite": ["C341"], "site": ["C34"]}, {"primarySite": "C341"}),
        ({"laterality": [1]}, {"laterality": "1"}),
        ({"grade": ["2"]}, {"gradePathological": "2"}),
        ({"grade": ["H", "1", "2"]}, {"gradePathological": "H"}),
        ({"grade_clinical": ["3"]}, {"gradeClinical": "3"}),
    ],
)
def test_codes_take_the_standards_form(tasks, items, tmp_path):
    classes = {task: [str(label) for label in own] for task, own in tasks.items()}
    labels = {task: own[0] for task, own in tasks.items()}
    assert one_tumour(tmp_path, classes, **labels).items() >= items.items()


def test_a_grade_from_before_2018_has_the_older_item(tmp_path):
    assert one_tumour(tmp_path, {"grade": ["2"]}, date="20171231")["grade"] == "2"


@pytest.mark.parametrize(
    ("task", "classes"),
    [("grade", ["high", "1", "2"]), ("grade", ["0", "1"]), ("subsite", ["C504"]), ("x", ["yes"])],
)
def test_a_label_that_fits_no_item_is_kept_in_the_remarks(task, classes, tmp_path):
    tumour = one_tumour(tmp_path, {"site": ["C34"], task: classes})
    assert tumour["textRemarks"].endswith(f"Code for {task}: {classes[0]}")
    assert tumour["primarySite"] == "C34" and "gradePathological" not in tumour


@pytest.mark.parametrize(
    ("date", "written"),
    [
        ("201003", "2010-03"),
        ("20260110093000.5-0500", "2026-01-10"),
        ("2026-01-10T09:30:00Z", "2026-01-10"),
        ("03/04/2026", None),
        ("20260230", None),
    ],
)
def test_dates(date, written, tmp_path):
    tumour = one_tumour(tmp_path, date=date)
    assert tumour.get("pathDateSpecCollect1") == written
    assert (date in tumour["textRemarks"]) == (written is None)


def test_a_case_names_all_its_reports(tmp_path):
    tumour = one_tumour(tmp_path, id="T1", reports=[f"S-{n}" for n in range(1, 8)])
    assert [tumour[f"pathReportNumber{n}"] for n in (1, 5)] == ["S-1", "S-5"]
    assert tumour["textRemarks"].endswith("Case: T1\nReport: S-6\nReport: S-7")
    assert original_ids(tumour) == {"id": "T1"}


@pytest.mark.parametrize(
    ("patient", "number", "record"),
    [("700101", "00700101", "700101"), ("A-17", None, "A-17"), ("9" * 16, None, None)],
)
def test_ids_that_do_not_fit_their_items_are_kept_whole(patient, number, record, tmp_path):
    tumour = one_tumour(tmp_path, id="S" * 21, patient_id=patient)
    assert (tumour.get("patientIdNumber"), tumour.get("medicalRecordNumber")) == (number, record)
    assert "pathReportNumber1" not in tumour
    assert original_ids(tumour) == {"id": "S" * 21, "patient_id": patient}


def test_remarks_of_other_software_hold_no_ids():
    assert original_ids({"textRemarks": "Seen twice\nPatient: well"}) == original_ids({}) == {}


def test_different_patients_are_never_joined(tmp_path):
    padded = patients(write(tmp_path, CODES.assign(patient_id=["7", "07", "00000007"])))
    assert [tumour.get("patientIdNumber") for (tumour,) in padded] == [None, None, "00000007"]
    assert len(patients(write(tmp_path, CODES.assign(patient_id=None)))) == 3
    assert len(patients(write(tmp_path, CODES.drop(columns=["patient_id", "date"])))) == 3


def test_tumours_past_the_99th_have_no_number(tmp_path):
    (tumours,) = patients(write(tmp_path, *[CODES[:1]] * 100))
    assert [tumour.get("tumorRecordNumber") for tumour in tumours[-2:]] == ["99", None]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"id": "S\x00"}, "row 1, which has a control character"),
        ({"patient_id": "A\nNeeds review: no"}, "line break"),
        ({"reports": ["S" * 20] * 200}, "over 4,000 characters"),
    ],
)
def test_what_the_format_cannot_hold_is_refused(columns, message, tmp_path):
    with pytest.raises(InputError, match=message):
        one_tumour(tmp_path, **columns)
    assert not list(tmp_path.iterdir())


def test_a_model_without_registry_fields_is_refused_at_once(tmp_path):
    with pytest.raises(InputError, match="no such task"):
        write(tmp_path, tasks={"queue": ["billing"], "site": ["London", "Paris"]})
    assert not list(tmp_path.iterdir())
