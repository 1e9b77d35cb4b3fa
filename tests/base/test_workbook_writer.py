import tempfile

import openpyxl
import pandas as pd
import pytest

from demur.base import workbook_writer
from demur.base.errors import InputError
from demur.base.writing import table_writer, write_table
from demur.corpus.formats.workbook import open_workbook
from demur.corpus.read_log import ReadLog

TEXTS = [
    *("007", "8140/3", "1e5", "=1+1", "+1", "-1", "@SUM(A1)", "'quoted", "#N/A", "TRUE"),
    *(
        "H&E <b>",
        " padded ",
        "two\nlines",
        "cr\r\nlf",
        "tab\t",
        "form\x0cfeed\x00",
        "é 癌 \U0001f9ec",
    ),
    *("_x000D_", "_x0041_x0042_", "_x005F_", "_x0041\x0b", "x" * 32_767),
]


def read_back(path, names):
    batches = open_workbook(path, names).read(names, ReadLog(path))
    return [row for batch in batches for row in batch.to_pylist()]


def test_text_is_stored_and_read_back_as_it_was(tmp_path):
    path = tmp_path / "out.xlsx"
    frame = pd.DataFrame({"id": TEXTS, "=text": TEXTS[::-1]})
    write_table([frame[:5], frame[5:]], path)
    assert read_back(path, ["id", "=text"]) == frame.to_dict("records")
    cells = [cell for row in openpyxl.load_workbook(path).active for cell in row]
    assert {(cell.data_type, cell.number_format) for cell in cells} == {("s", "@")}


def test_numbers_and_booleans_keep_their_types(tmp_path):
    frame = pd.DataFrame(
        {
            "id": pd.Categorical(["01", None, "03"]),
            "count": pd.array([0, None, 10**17 + 1], "Int64"),
            "confidence": [0.9731, float("nan"), float("-inf")],
            "auto": [True, False, True],
        }
    )
    write_table([frame], tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert list(sheet.values)[1:] == [
        ("01", 0, 0.9731, True),
        (None, None, None, False),
        ("03", "100000000000000001", "-inf", True),
    ]
    assert [cell.number_format for cell in sheet[2]] == ["@", *["General"] * 3]
    assert sheet.freeze_panes == "A2"
    assert all(cell.font.bold for cell in sheet[1]) and not sheet["A2"].font.bold


def test_a_number_after_text_is_not_styled_as_text(tmp_path):
    write_table([pd.DataFrame({"id": ["a", "b"], "n": [1, 2], "s": "c"})], tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert list(sheet.values) == [("id", "n", "s"), ("a", 1, "c"), ("b", 2, "c")]
    assert [cell.number_format for cell in sheet[3]] == ["@", "General", "@"]


def test_no_rows_make_a_workbook_all_the_same(tmp_path):
    write_table([], tmp_path / "out.xlsx")
    assert not any(openpyxl.load_workbook(tmp_path / "out.xlsx").active.values)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x" * 32_768, "over 32,767 characters in column 'text', row 2"),
        ("\U0001f9ec" * 16_384, "over 32,767 characters"),
        ("a\uffff", "U.FFFF in column 'text', row 2"),
    ],
    ids=["long", "long in UTF-16", "not a character"],
)
def test_a_cell_that_excel_cannot_hold_is_refused(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        write_table([pd.DataFrame({"text": ["fine", text]})], tmp_path / "out.xlsx")
    assert not list(tmp_path.iterdir())


def test_too_many_rows_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook_writer, "MAX_ROWS", 5)
    frame = pd.DataFrame({"id": ["a", "b"]})
    write_table([frame] * 2, tmp_path / "out.xlsx")
    with pytest.raises(InputError, match=r"more than 4 rows: write \.csv"):
        write_table([frame, frame, frame[:1]], tmp_path / "out.xlsx")
    assert len(read_back(tmp_path / "out.xlsx", ["id"])) == 4


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_column_of_lists_is_refused(suffix, tmp_path):
    with pytest.raises(InputError, match=r"lists in column 'reports': write \.parquet"):
        write_table([pd.DataFrame({"reports": [["a"]]})], tmp_path / f"out{suffix}")


def test_rows_wait_only_in_the_private_folder(tmp_path, monkeypatch):
    system, out = tmp_path / "system", tmp_path / "out"
    system.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(system))
    with table_writer(out / "codes.xlsx") as write:
        write(pd.DataFrame({"text": ["private"]}))
        assert not list(system.iterdir())
        assert [entry.stat().st_mode & 0o777 for entry in out.iterdir()] == [0o700]
    assert [(p.name, p.stat().st_mode & 0o777) for p in out.iterdir()] == [("codes.xlsx", 0o600)]
