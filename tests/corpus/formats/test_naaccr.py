import gzip
import re

import pytest

from demur.base.errors import InputError
from demur.corpus.column_names import ColumnNames
from demur.corpus.reader import Reader

XML = """<?xml version="1.0" encoding="UTF-8"?>
<NaaccrData xmlns="http://naaccr.org/naaccrxml">
  <Patient>
    <Item naaccrId="patientIdNumber">0042</Item>
    <Tumor>
      <Item naaccrId="pathReportNumber1">S-1</Item>
      <Item naaccrId="primarySite">C341</Item>
      <Item naaccrId="histologicTypeIcdO3">8140</Item>
      <Item naaccrId="behaviorCodeIcdO3">3</Item>
      <Item naaccrId="textHistologyTitle">Adenocarcinoma</Item>
      <Item naaccrId="textDxProcPath">Summary</Item>
      <Item naaccrId="textPathFormalDx">4 µm</Item>
      <Item naaccrId="textPathFullText">H&amp;E at 4 µm</Item>
      <Item naaccrId="textPathSuppReportsAddenda">Addendum</Item>
    </Tumor>
    <Tumor>
      <Item naaccrId="tumorRecordNumber">02</Item>
      <Item naaccrId="gradePathological">2</Item>
      <Item naaccrId="textDxProcPath">Summary</Item>
    </Tumor>
  </Patient>
  <Patient><Tumor/></Patient>
  <Patient/>
</NaaccrData>
"""
PREFIXED = re.sub(r"<(/?)(?=[A-Z])", r"<\1n:", XML).replace("xmlns=", "xmlns:n=")


def opened(folder, content, **layout):
    (folder / "cases.xml").write_bytes(content)
    return Reader(folder / "cases.xml", ColumnNames(**layout))


@pytest.mark.parametrize(
    "content",
    [XML.encode(), PREFIXED.encode(), XML.encode("utf-16"), gzip.compress(XML.encode())],
    ids=["plain", "prefixed", "utf-16", "gzip"],
)
def test_each_tumour_is_a_report_with_its_labels(tmp_path, content):
    reader = opened(tmp_path, content)
    assert reader.tasks == ("site", "subsite", "histology", "behavior", "grade")
    assert reader.read().fillna("-").to_numpy().tolist() == [
        ["S-1", "H&E at 4 µm\nAddendum", "0042", "C34", "C341", "8140", "3", "-"],
        ["0042-02", "Summary", "0042", "-", "-", "-", "-", "2"],
        ["3", "", "-", "-", "-", "-", "-", "-"],
    ]
    assert list(reader.log.notes.values()) == [1, 1]


def test_an_item_may_first_come_late(tmp_path, monkeypatch):
    monkeypatch.setattr("demur.corpus.formats.streams.BLOCK", 999)
    early = "<Patient><Tumor><Item naaccrId='laterality'> </Item></Tumor></Patient>" * 4200
    reader = opened(tmp_path, XML.replace("<Patient>", early + "<Patient>", 1).encode())
    assert reader.tasks == ("site", "subsite", "histology", "behavior", "grade")
    assert reader.read()["site"][4200] == "C34"


def test_any_item_can_be_named_as_a_column(tmp_path):
    reader = opened(tmp_path, XML.encode(), text="textPathFormalDx")
    assert reader.read()["text"].tolist() == ["4 µm", "", ""]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (XML[:-30], r"damaged XML: .* at line 2\d"),
        ("<html></html>", "not NAACCR XML"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><NaaccrData>&b;</NaaccrData>', "entities"),
    ],
)
def test_other_xml_is_refused(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        opened(tmp_path, content.encode()).read()


def test_the_public_abstracts_are_read(public_data):
    path = public_data.parent / "samples/naaccr-xml/naaccr-xml-sample-v250-abstract-10.xml.gz"
    if not path.is_file():
        pytest.skip("the public samples are absent")
    assert Reader(path).read()["subsite"].str.fullmatch(r"C\d{3}").sum() == 10


def patient(*tumours, **items):
    def listed(own):
        return "".join(f"<Item naaccrId='{name}'>{value}</Item>" for name, value in own.items())

    body = listed(items) + "".join(f"<Tumor>{listed(each)}</Tumor>" for each in tumours)
    return f"<NaaccrData><Patient>{body}</Patient></NaaccrData>".encode()


def test_an_unknown_grade_gives_way_to_a_known_one(tmp_path):
    content = patient({"gradePathological": 9, "gradeClinical": 3}, {"gradePathological": 9})
    assert opened(tmp_path, content).read()["grade"].tolist() == ["3", "9"]


def test_a_patients_tumours_have_one_group_and_distinct_ids(tmp_path):
    tumour = {"pathReportNumber1": "S-1"}
    table = opened(tmp_path, patient(tumour, tumour), tasks=()).read()
    assert table["id"].tolist() == ["S-1@1", "S-1@2"]
    assert table["group"].notna().all()
    assert table["group"].nunique() == 1


def test_names_are_masked_and_are_no_columns(tmp_path):
    content = patient(
        {"textPathFormalDx": "Mr Quixote: polyp"}, nameLast="Quixote", namePrefix="Mr"
    )
    texts = opened(tmp_path, content, tasks=()).read()["text"].tolist()
    assert texts == ["FINAL DIAGNOSIS:\nMr [NAME]: polyp"]
    with pytest.raises(InputError, match="no column 'nameLast'"):
        opened(tmp_path, content, tasks=(), keep=("nameLast",))


def test_training_needs_text(run, tmp_path):
    (tmp_path / "a.xml").write_bytes(patient({"primarySite": "C504"}))
    said = run("train", tmp_path / "a.xml", "--out", tmp_path / "model", fails=True)
    assert "texts are empty" in said
