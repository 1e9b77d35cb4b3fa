"""A report is an accession and laboratory in its latest state."""

import tempfile
from itertools import permutations
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from demur.corpus.column_names import ColumnNames
from demur.corpus.read_log import Fate
from demur.corpus.reader import Reader


def row(text, status="F", code="t1", part="", number=1):
    return f"OBX|{number}|TX|{code}|{part}|{text}||||||{status}"


def sent(
    status,
    *rows,
    at="20260101",
    issued="",
    test="path",
    lab="North",
    who="7||Vega",
    accession="S-1",
):
    return "\r".join(
        [
            f"MSH|^~\\&||{lab}|||{at}||ORU^R01|m|P",
            f"PID|1||{who}",
            f"OBR|1||{accession}|{test}{'|' * 18}{issued}|||{status}",
            *rows,
            "",
        ]
    )


def read(folder, *files):
    paths = [Path(folder, f"{number}.hl7") for number in range(len(files))]
    for path, content in zip(paths, files, strict=True):
        path.write_bytes(content.encode())
    reader = Reader(paths, ColumnNames(tasks=()), lenient=True)
    return reader.read(), reader.log


GROSS, LEFT = row("cores", code="gr"), row("left")
FINAL = sent("F", GROSS, LEFT)
LATER = {"at": "20260102"}
LINES = sent("F", *(row(t, number=n) for n, t in enumerate(["left lung", "benign", "end"], 1)))
HISTORIES = {
    "a final replaces a preliminary": ([sent("P", row("x", "P", "frozen")), FINAL], "cores\nleft"),
    "a late preliminary": ([FINAL, sent("P", row("x", "P"), **LATER)], "cores\nleft"),
    "a whole correction": ([FINAL, sent("C", GROSS, row("right", "C"))], "cores\nright"),
    "only the changed row": ([FINAL, sent("C", row("right", "C"))], "cores\nright"),
    "a correction under another code": ([FINAL, sent("C", row("b", "C"), test="fix")], "cores\nb"),
    "only the changed line": (
        [LINES, sent("C", row("cancer", "C", number=2))],
        "left lung\ncancer\nend",
    ),
    "only the first line": ([LINES, sent("C", row("right lung", "C"))], "right lung\nbenign\nend"),
    "a shorter section": ([LINES, sent("C", row("no tissue", "C"))], "no tissue"),
    "a line deleted and sent anew": (
        [LINES, sent("C", row("benign", "D", number=2), row("cancer", "C", number=3))],
        "left lung\nend\ncancer",
    ),
    "only the changed specimen": (
        [sent("F", row("a", part=1), row("b", part=2)), sent("C", row("c", "C", part=2))],
        "a\nc",
    ),
    "a deleted row": ([FINAL, sent("C", row("", "D", "gr"))], "left"),
    "a resend after a correction": (
        [FINAL, sent("C", row("right", "C"), **LATER), sent("F", GROSS, LEFT, at="20260103")],
        "cores\nright",
    ),
    "a correction that is taken back": (
        [FINAL, *(sent("C", row(t, "C"), at=f"2026020{n}") for n, t in enumerate("aba", 1))],
        "cores\na",
    ),
    "time zones": (
        [
            sent("C", row("a", "C"), at="202601011200+0200"),
            sent("C", row("b", "C"), at="202601011100+0000"),
        ],
        "b",
    ),
    "the time of the result comes first": (
        [
            sent("C", row("a", "C"), issued="20250101", **LATER),
            sent("C", row("b", "C"), issued="20250102"),
        ],
        "b",
    ),
    "made final without the text": (
        [sent("P", row("left", "P")), sent("F", row("", "U"))],
        "left",
    ),
    "an addendum": ([FINAL, sent("C", row("ER+", "F", "35265-8"))], "cores\nleft\nADDENDUM:\nER+"),
    "an addendum without a heading": (
        [FINAL, sent("C", row(f"Addendum - {'word ' * 9}ER+", "C"))],
        f"cores\nleft\nADDENDUM:\nAddendum - {'word ' * 9}ER+",
    ),
    "an appended row": ([FINAL, sent("C", row("ER+", "B"))], "cores\nleft\nADDENDUM:\nER+"),
    "two addenda, one sent twice": (
        [
            FINAL,
            sent("C", row("Addendum: a"), **LATER),
            sent("C", GROSS, LEFT, row("Addendum: a"), at="20260103"),
            sent("F", row("b"), test="35265-8", at="20260104"),
        ],
        "cores\nleft\nAddendum: a\nADDENDUM:\nb",
    ),
    "an addendum outlives a correction": (
        [FINAL, sent("C", row("Addendum: a")), sent("C", row("right", "C"), **LATER)],
        "cores\nright\nAddendum: a",
    ),
    "a second test": ([FINAL, sent("F", row("flow"), test="flow", **LATER)], "cores\nleft\nflow"),
    "a cancelled second test": ([FINAL, sent("X", test="flow")], "cores\nleft"),
    "a pending order": ([FINAL, sent("I", **LATER)], "cores\nleft"),
    "a cancellation": ([FINAL, sent("C", row("Addendum: a")), sent("X", **LATER)], None),
    "the wrong patient": ([FINAL, sent("C", row("left", "W"))], None),
    "every row deleted": ([FINAL, sent("C", row("", "D"), row("", "D", "gr"))], None),
    "sent again after a withdrawal": ([FINAL, sent("X"), sent("F", row("b"), **LATER)], "b"),
    "sent again for the right patient": (
        [FINAL, sent("C", row("left", "W")), sent("F", row("b"), who="8||Ruiz")],
        "b",
    ),
}


@pytest.mark.parametrize("history", HISTORIES)
def test_the_latest_state_is_read_whatever_the_order_of_the_files(tmp_path, history):
    files, text = HISTORIES[history]
    for order in permutations(files):
        table, log = read(tmp_path, *order)
        assert table["text"].tolist() == [text] * bool(text)
        assert (log.messages.total(), log.messages[Fate.READ]) == (len(files), len(table))


def test_a_withdrawal_reaches_into_a_folder(tmp_path):
    (tmp_path / "night").mkdir()
    (tmp_path / "night/a.hl7").write_text(FINAL + sent("F", LEFT, accession="S-2"))
    (tmp_path / "b.hl7").write_text(sent("X", **LATER))
    reader = Reader([tmp_path / "b.hl7", tmp_path / "night"], ColumnNames(tasks=()))
    assert reader.read()["id"].tolist() == ["S-2"]
    assert reader.log.messages == {Fate.READ: 1, Fate.WITHDRAWN: 2}


def test_the_orders_of_one_message_are_one_report(tmp_path):
    child = f"OBR|2||S-1-A|path{'|' * 21}P||||^S-1\r{row('second', 'P')}\r"
    table, _ = read(tmp_path, sent("F", test="panel") + f"OBR|2||S-1|path\r{LEFT}\r{child}")
    assert table[["id", "text"]].to_numpy().tolist() == [["S-1", "left\nsecond"]]


def test_ids_and_patients_of_different_issuers_stay_apart(tmp_path):
    table, _ = read(
        tmp_path,
        sent("F", LEFT, who="7^^^A||Vega"),
        sent("F", LEFT, who="7^^^B||Ruiz", lab="South"),
        sent("F", LEFT, who="7||Vega", lab="East", accession="S-2"),
        sent("F", LEFT, who="8||Soto", lab="East", accession="S-2"),
    )
    assert table["id"].tolist() == ["S-1@NORTH", "S-1@SOUTH", "S-2#1", "S-2#2"]
    assert table["group"].tolist() == ["7@A", "7@B", "7@A", "8"]


def test_reports_without_an_accession_are_not_versions(tmp_path):
    table, _ = read(tmp_path, sent("F", row("a"), accession=""), sent("F", row("b"), accession=""))
    assert table["text"].tolist() == ["a", "b"]
    assert table["id"].is_unique


ROWS = st.builds(
    row,
    st.sampled_from(["", "a", "b c", "Addendum: d"]),
    st.sampled_from(["", *"ABCDFINOPRSUVWX"]),
    st.sampled_from(["t1", "22636-5", "35265-8"]),
    st.sampled_from(["", "1", "2"]),
    st.integers(1, 3),
)
MESSAGES = st.builds(
    lambda status, rows, **fields: sent(status, *rows, **fields),
    st.sampled_from(["", *"ACFIMNOPRSXYZ"]),
    st.lists(ROWS, max_size=3),
    at=st.sampled_from(["", "2026", "202601011200-0500", "20269999999999+0000"]),
    test=st.sampled_from(["", "path", "flow"]),
    lab=st.sampled_from(["North", "South"]),
    who=st.sampled_from(["", "7||Vega", "7^^^A", "8||Vega", "9||Ruiz"]),
)


@given(st.lists(MESSAGES, min_size=1, max_size=6))
def test_every_message_is_accounted_for(messages):
    with tempfile.TemporaryDirectory() as folder:
        table, log = read(folder, "".join(messages))
    assert (log.messages.total(), log.messages[Fate.READ]) == (len(messages), len(table))
    assert table["id"].is_unique
