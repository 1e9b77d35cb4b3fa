"""Faults of real feeds, in the framing of messages and in their text."""

import base64

import pytest

from demur.base.errors import InputError
from demur.corpus.column_names import ColumnNames
from demur.corpus.reader import Reader

PID = "PID|1||0042^^^^MR||Quixote^Alonso"
OBR = "OBR|1||S-1||||20210304"


def msh(kind="ORU^R01", mode="P", pointer="", charset=""):
    return f"MSH|^~\\&||Lab|||2021||{kind}|m1|{mode}|2.5.1||{pointer}||||{charset}"


def obx(value, kind="TX", question="33746-9^Text"):
    return f"OBX|1|{kind}|{question}||{value}||||||F"


def message(*rows, **header):
    return "\r".join([msh(**header), PID, OBR, *rows, ""])


@pytest.fixture
def opened(tmp_path):
    def make(*files, lenient=True, **layout):
        paths = [tmp_path / f"{number}.hl7" for number in range(len(files))]
        for path, content in zip(paths, files, strict=True):
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return Reader(paths, ColumnNames(tasks=(), **layout), lenient=lenient)

    return make


def texts(reader):
    return reader.read()["text"].tolist()


@pytest.mark.parametrize(
    ("rows", "text"),
    [
        ([obx("ER + | PR - || done")], "ER + | PR - || done"),
        (["OBX|1|TX|||a | b", "NTE|1||c | d", "NTE|2||e|RE"], "a | b\nc | d\ne"),
        ([obx(r"a\X000d\b\X00D\c\X00E8\\X000A\d\X0D0A\e")], "a\nb\ncè\nd\ne"),
        ([obx('""')], ""),
        ([obx("<p>No&nbsp;<b>tu</b>mour</p>"), obx("<p>&lt;1 mm</p>")], "No tumour\n<1 mm"),
        ([obx("<html><body>a</body></html>"), "NTE|1||noted"], "a\nnoted"),
        ([obx("<table><tr><td>ER</td><td>+</td></tr><tr><td>PR</td></tr></table>")], "ER +\nPR"),
        ([obx("size <2 mm, p <0.05 & ER >90%")], "size <2 mm, p <0.05 & ER >90%"),
        ([obx(r"{\rtf1\ansi{\fonttbl{\f0 Arial;}}caf\'e9\par \b two\b0}")], "café\ntwo"),
        ([obx(r"{\E\rtf1 one\E\par"), obx("two}"), "NTE|1||noted"], "one\ntwo\nnoted"),
        ([obx("^TEXT^HTML^Base64^" + base64.b64encode(b"<p>a</p>").decode(), "ED")], "a"),
        (
            [obx("Absent", "ST", "q1^Necrosis"), obx("Left", "TX", "q2^Side:")],
            "Necrosis: Absent\nSide: Left",
        ),
        (
            [obx("a", question="22636-5^Hx"), obx("b", question="22636-5^Hx")],
            "CLINICAL HISTORY:\na\nb",
        ),
        ([obx("Lung: benign", question="DX^Final Diagnosis")], "FINAL DIAGNOSIS:\nLung: benign"),
        ([obx("pT1", "ST", "q3^Pathologic stage")], "Pathologic stage: pT1"),
        ([obx("Diagnosis: benign", question="22637-3")], "Diagnosis: benign"),
        ([obx("a", question="22636-5"), obx("b")], "CLINICAL HISTORY:\na\nFINDINGS:\nb"),
    ],
)
def test_text_is_plain_whole_and_under_its_headings(opened, rows, text):
    assert texts(opened(message(*rows), lenient=False)) == [text]


@pytest.mark.parametrize("end", ["\r", "\r\n", "\n"])
def test_a_line_feed_may_stand_in_any_field(opened, end):
    segments = [msh(), PID, f"{OBR}||||||lump\nfor a year||||||||||||F", obx("a\nb")]
    assert texts(opened(end.join(segments), lenient=False)) == ["a\nb"]


def test_files_may_be_joined_without_a_line_end(opened):
    joined = message(obx("a")).rstrip() + message(obx("b")).replace("S-1", "S-2")
    assert texts(opened(joined, lenient=False)) == ["a", "b"]


def test_each_message_is_decoded_as_it_declares(opened):
    sets = [
        ("8859/2", "iso8859-2", "węzły"),
        ("8859/5", "iso8859-5", "опухоль"),
        ("UNICODE UTF-8", "utf-8", "≥ 2"),
        ("8859/1", "cp1252", "“é”"),
        ("8859/1", "utf-8", "é"),
        ("GB 18030-2000", "gb18030", "腺癌"),
        ("", "cp1252", "µm"),
    ]
    content = b"".join(
        message(obx(text), charset=name).replace("S-1", f"S-{n}").encode(codec)
        for n, (name, codec, text) in enumerate(sets)
    )
    assert texts(opened(content, lenient=False)) == [text for *_, text in sets]
    assert texts(opened(message(obx(r"p\XB3\uco"), charset="8859/2"))) == ["płuco"]
    assert texts(opened(message(obx("é"), charset="8859/2").encode("utf-16"))) == ["é"]


def test_a_wrong_character_set_is_refused_or_overruled(opened):
    content = message(obx("płuco"), charset="UNICODE UTF-8").encode("cp1250")
    with pytest.raises(InputError, match=r"line 1 .*MSH-18.*--encoding"):
        opened(content, lenient=False).read()
    assert texts(opened(content, encoding="cp1250")) == ["płuco"]


@pytest.mark.parametrize(
    ("identifiers", "patient"),
    [
        ("V1^^^H^VN~7^^^H^MRN", "7"),
        ("000-00-0002", "-"),
        ("000000002^^^USSSA~7^^^H^PI", "7"),
        ("V1^^^H^VN", "-"),
        ('""', "-"),
    ],
)
def test_the_patient_is_the_record_number(opened, identifiers, patient):
    reader = opened(message(obx("a")).replace("0042^^^^MR", identifiers))
    assert reader.read()["group"].fillna("-").tolist() == [patient]


@pytest.mark.parametrize("header", [{"kind": "ORM^O01"}, {"kind": "MDM^T02"}, {"mode": "T"}])
def test_what_is_no_result_is_skipped_and_counted(opened, header):
    reader = opened(message(obx("a"), **header))
    assert texts(reader) == []
    assert "1 skipped, 0 refused" in reader.log.account()
    with pytest.raises(InputError, match=r"holds no reports.*1 skipped"):
        opened(message(obx("a"), **header), lenient=False).read()


@pytest.mark.parametrize("step", [1, -1])
def test_fragments_are_joined_in_any_order(opened, step):
    fragments = [
        message("OBX|1|TX|||carci", "ADD", "DSC|k1"),
        f"{msh(pointer='k1')}\rADD|noma||||||F\rDSC|k2\r",
        f"{msh(pointer='k2')}\r{obx('of lung')}\r",
    ]
    reader = opened(*fragments[::step], lenient=False)
    assert texts(reader) == ["carcinoma\nof lung"]
    assert reader.log.account().startswith("3 (1 read, 2 merged")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (message(obx("a"), "DSC|k1"), "continuation .* is missing"),
        (f"{msh(pointer='k1')}\r{obx('a')}\r", "start is missing"),
        ("BHS|^~\\&\r" + message(obx("a")), "cut short"),
        ("BHS|^~\\&\r" + message(obx("a")) + "BHS|^~\\&\rBTS|0", "cut short"),
        (message(obx("a")) + "OBX|2|TX|||carcinoma is no", "cut short"),
        ("BHS|^~\\&\r" + message(obx("a")) + "BTS|2", "counts 2 messages where there are 1"),
        ("FHS|^~\\&\rBHS|^~\\&\r" + message(obx("a")) + "BTS|1\rFTS|2", "counts 2 batches"),
    ],
)
def test_what_is_incomplete_is_refused(opened, content, cause):
    with pytest.raises(InputError, match=rf"1\.hl7, line \d+ .*{cause}"):
        opened(message(obx("b")), content, lenient=False).read()
    reader = opened(content)
    reader.read()
    assert len(reader.log.refused) == reader.log.messages.total() == 1
