import contextlib
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from demur.base.errors import InputError
from demur.corpus.column_names import ColumnNames
from demur.corpus.reader import Reader

MSH = "MSH|^~\\&||North Lab^1^CLIA|||2021||ORU^R01|m1|P|2.5.1"
PID = "PID|1||111223333^^^^SS~0042^^^^MR||Quixote^Don"
OBR = "OBR|1||S-1||||20210304"
LAYOUT = ColumnNames(tasks=(), keep=("date", "laboratory"))


def obx(value, kind="TX", question="33746-9^Text"):
    return f"OBX|1|{kind}|{question}||{value}||||||F"


def opened(folder, *segments, end="\r", **options):
    path = Path(folder, "messages.txt")
    path.write_bytes(end.join(segments).encode())
    return Reader(path, LAYOUT, **options)


@pytest.mark.parametrize("end", ["\r", "\n", "\r\n", "<CR>\n\n"])
def test_each_accession_is_a_report_whatever_the_line_end(tmp_path, end):
    first = [f"\x0b{MSH}", PID, OBR, obx("a"), "SPM|1", obx("b"), "OBR|2||S-2", obx("c"), "\x1c"]
    second = [MSH, "PID|1||111223333^^^^SS", "OBR|1|"]
    reader = opened(tmp_path, "FHS|^~\\&", "BHS|^~\\&", *first, *second, "BTS|2", end=end)
    assert reader.read().fillna("-").to_numpy().tolist() == [
        ["S-1", "a\nb", "0042", "20210304", "North Lab"],
        ["S-2", "c", "0042", "-", "North Lab"],
        ["m1", "", "-", "-", "North Lab"],
    ]


@pytest.mark.parametrize(
    ("segment", "text"),
    [
        (obx("H&E shows 10^3 cells~next"), "H&E shows 10^3 cells\nnext"),
        (obx(r"\F\ \S\ \T\ \R\ \E\T\E\ \H\bold\N\ a"), "| ^ & ~ \\T\\ bold a"),
        (obx(r"a\.br\b\X0D\\X0A\c \XB5\m \XC3A9\ d"), "a\nb\nc µm é d"),
        (obx(r"see \Z12\ in C:\scans\T\ b"), r"see \Z12\ in C:\scans& b"),
        (obx("carcinoma,\n\nNOS"), "carcinoma,\n\nNOS"),
        ("OBX|1|TX|x||carci\rADD|noma\rNTE|1||noted", "carcinoma\nnoted"),
        (obx("7^Left~8^Upper", "CWE", "1^Side"), "Side: Left, Upper"),
        ("OBX|1|NM|1^Size||2.5|cm", "Size: 2.5 cm"),
        (obx(">^10", "SN", "1^Nodes"), "Nodes: >10"),
    ],
)
def test_text_arrives_whole(tmp_path, segment, text):
    assert opened(tmp_path, MSH, PID, OBR, segment).read()["text"].tolist() == [text]


def test_a_message_declares_its_own_delimiters(tmp_path):
    reader = opened(tmp_path, "MSH#$*!@##Lab", "OBR#1##S-1$x", "OBX#1#TX#x##a|b*c!F!")
    assert reader.read()[["id", "text"]].to_numpy().tolist() == [["S-1", "a|b\nc#"]]


def test_an_embedded_file_is_skipped_and_noted(tmp_path):
    reader = opened(tmp_path, MSH, OBR, obx("^AP^PDF^Base64^AAAA", "ED"), obx("a"))
    assert reader.read()["text"].tolist() == ["a"]
    assert reader.log.notes.total() == 1


def test_what_is_no_report_is_refused_by_line(tmp_path):
    segments = [MSH, PID, obx("Quixote"), MSH, OBR, obx("a"), "Quixote"]
    reader = opened(tmp_path, *segments, lenient=True)
    assert len(reader.read()) == 1
    assert sorted(place for place, _ in reader.log.refused) == ["line 1", "line 3", "line 7"]
    with pytest.raises(InputError, match="line 3 is an OBX with no OBR before it"):
        opened(tmp_path, *segments).read()


def test_a_folder_may_hold_messages(tmp_path):
    opened(tmp_path, MSH, PID, OBR, obx("a"), "OBR|2||S-2", obx("b"))
    assert Reader(tmp_path, LAYOUT).read()["text"].tolist() == ["a", "b"]


@given(
    st.lists(
        st.binary(max_size=6)
        | st.sampled_from([MSH, PID, OBR, obx("a"), "MSH", "OBX|", *"\r\r|^~\\"]).map(str.encode)
    )
)
def test_any_bytes_give_reports_or_a_plain_error(pieces):
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(InputError):
        path = Path(folder, "messages.hl7")
        path.write_bytes(f"{MSH}\r{OBR}\r".encode() + b"".join(pieces))
        reader = Reader(path, LAYOUT, lenient=True)
        assert len(reader.read()) or reader.log.refused


def test_the_standards_examples_are_read(public_data):
    folder = public_data.parent / "samples" / "hl7"
    if not folder.is_dir():
        pytest.skip("the public samples are absent")
    texts = Reader(folder, LAYOUT).read()["text"]
    assert len(texts) == 2  # four of the five are one accession
    assert texts.str.len().min() > 500
