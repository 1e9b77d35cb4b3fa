"""Tables as people save them."""

import contextlib
import csv
import gzip
import io
import json
import tempfile
from pathlib import Path
from unittest import mock

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from demur.base.errors import InputError
from demur.corpus.column_names import ColumnNames
from demur.corpus.formats import delimited, streams
from demur.corpus.reader import Reader

HEADER = ["id", "patient_id", "text", "site"]
ROWS = [
    ["007", "P1", 'Lung, left; "mass" of 4 µm\nPatient\u2019s second line', "C34"],
    ["008", "P2", "Café-au-lait spot at 3°", "NA"],
    ["008", None, "", None],
]
EXPECTED = [[id_, text, patient, site] for id_, patient, text, site in ROWS]
TEXT_ONLY = ColumnNames(tasks=())

cells = st.text(st.sampled_from('ab ,;\t"\n\r') | st.characters(codec="utf-8"), max_size=12)


def dialect(rows, **options):
    out = io.StringIO()
    csv.writer(out, **options).writerows(rows)
    return out.getvalue()


def workbook(*sheets):
    book, out = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(out)
    return out.getvalue()


def values(reader):
    return [[None if pd.isna(cell) else cell for cell in row] for row in reader.read().to_numpy()]


def opened(folder, content, layout=TEXT_ONLY, **options):
    path = Path(folder, "reports.dat")
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return Reader(path, layout, **options)


CLEAN = dialect([HEADER, *ROWS])
PARQUET = pd.DataFrame(ROWS, columns=HEADER).to_parquet()
JSONL = "\n".join(json.dumps(dict(zip(HEADER, row, strict=True))) for row in ROWS)
SAVED = {
    "csv": CLEAN,
    "semicolons": dialect([HEADER, *ROWS], delimiter=";", lineterminator="\n"),
    "old mac": dialect([HEADER, *ROWS], lineterminator="\r", quoting=csv.QUOTE_ALL),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "windows": CLEAN.encode("cp1252"),
    "unicode text": dialect([HEADER, *ROWS], delimiter="\t").encode("utf-16"),
    "utf-16 unmarked": CLEAN.encode("utf-16-le"),
    "title": "sep=,\nExport of text, May\n\n" + CLEAN,
    "blank rows": dialect([HEADER, ROWS[0], [], ["  "], [""] * 4, *ROWS[1:], [""] * 4]),
    "joined files": dialect([HEADER, ROWS[0], HEADER, *ROWS[1:]]),
    "header spelling": dialect([["ID", "Patient ID", "Text ", " Site"], *ROWS]),
    "spaced": dialect([HEADER, *ROWS], quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "trailing delimiter": dialect([HEADER, *([*row, ""] for row in ROWS)]),
    "gzip": gzip.compress(CLEAN.encode("utf-16")),
    "json lines": JSONL,
    "parquet": PARQUET,
    "gzipped parquet": gzip.compress(PARQUET),
    "excel": workbook([["Read me"]], [["Export"], [], HEADER, ROWS[0], [], *ROWS[1:]]),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, way):
    assert values(opened(tmp_path, SAVED[way], ColumnNames())) == EXPECTED


@given(
    st.lists(cells.filter(lambda text: not text.startswith("'")), min_size=1, max_size=12),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_text_comes_back_in_any_dialect(texts, delimiter, quoting, encoding):
    content = dialect([["id", "text"], *enumerate(texts)], delimiter=delimiter, quoting=quoting)
    with tempfile.TemporaryDirectory() as folder:
        assert opened(folder, content.encode(encoding)).read()["text"].tolist() == texts


@given(st.lists(st.sampled_from(["a", "b,c\n", ",", '"', '""', '"x\ny"', "\n", "\r\n", " "])))
def test_the_fast_path_agrees_with_the_csv_module_on_damaged_files(pieces):
    def outcome(folder):
        reader = opened(folder, "id,text\n0,first\n" + "".join(pieces), lenient=True)
        return values(reader), reader.log.refused

    with tempfile.TemporaryDirectory() as folder:
        with mock.patch.object(streams, "BLOCK", 12):
            fast = outcome(folder)
        with mock.patch.object(delimited._Delimited, "_regular_end", return_value=None):
            assert fast == outcome(folder)


@given(st.lists(st.integers(2, 4), min_size=1, max_size=30))
def test_rows_in_equal_rows_read_plus_rows_refused(widths):
    content = dialect([["id", "text", "site"], *(["x"] * width for width in widths)])
    with tempfile.TemporaryDirectory() as folder:
        reader = opened(folder, content, lenient=True)
        assert len(reader.read()) == reader.log.read == widths.count(3)
    refused = [f"line {line}" for line, width in enumerate(widths, start=2) if width != 3]
    assert [refusal.place for refusal in reader.log.refused] == refused


@pytest.mark.parametrize("word", ["é", "4 µm", "½ x ¼", "“in situ”", "± 2°", "Müller \u2013 ß"])
@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_the_first_accent_may_come_late(tmp_path, monkeypatch, word, encoding):
    monkeypatch.setattr(streams, "BLOCK", 1024)
    content = "id,text\n" + "1,plain words\n" * 200 + f"2,seen {word} here\n"
    assert values(opened(tmp_path, content.encode(encoding)))[-1][1] == f"seen {word} here"


def test_batches_are_bounded_and_numbered_without_blank_rows(tmp_path):
    frames = list(opened(tmp_path, "Title\n\ntext,site\n" + "a,b\n,\n" * 5000))
    assert frames[0].index.equals(pd.RangeIndex(4096))
    assert frames[1].index.equals(pd.RangeIndex(4096, 5000))
    assert frames[1]["id"].iloc[-1] == "5000"


def test_long_cells_are_read_and_make_smaller_batches(tmp_path):
    frames = list(opened(tmp_path, "id,text\n" + f'1,"{"word " * 1_000_000}"\n' * 8))
    assert [len(frame) for frame in frames] == [5, 3]


def test_in_a_file_of_one_column_a_comma_is_text(tmp_path):
    reader = opened(tmp_path, 'text\nlung, left\n\n""\n5" mass\n')
    assert reader.read()["text"].tolist() == ["lung, left", "", '5" mass']


def test_typed_numbers_read_as_they_were_typed(tmp_path):
    table = {"id": [12345678901.0, 2.0], "text": ["a", None], "histology": [8140.0, None]}
    expected = [["12345678901", "a", None, "8140"], ["2", "", None, None]]
    sheet = [list(table), *zip(*table.values(), strict=True)]
    for content in (pd.DataFrame(table).to_parquet(), workbook(sheet)):
        assert values(opened(tmp_path, content, ColumnNames())) == expected


def test_json_lines_may_leave_out_keys_and_hold_half_a_character(tmp_path):
    reader = opened(tmp_path, '{"text": "a\\ud800"}\n\n{"Text": "b", "grade": 2}\n', ColumnNames())
    assert values(reader) == [["1", "a?", None, None], ["2", "b", None, "2"]]


def test_a_folder_is_a_report_a_file(tmp_path):
    (tmp_path / "may").mkdir()
    (tmp_path / "may" / "007.TXT").write_text("4 µm", encoding="utf-16")
    (tmp_path / "002.txt").touch()
    (tmp_path / "tokenise.pdf").touch()
    (tmp_path / "._002.txt").write_bytes(b"\0\5")
    reader = Reader(tmp_path, TEXT_ONLY)
    assert values(reader) == [["002", "", None], ["may/007", "4 µm", None]]
    assert reader.log.notes.total() == 1


REFUSED = {
    "no column 'text'; its columns are accession, Final dx text": (
        "Title\naccession,Final dx text\nQuixote,a\n"
    ),
    "no header row": "S-19,Quixote has a lump,C50\n",
    "no header row with": "Don Quixote,left\nSancho Panza,right\n",
    "2 columns named 'text'": "text,text\nQuixote,b\n",
    "line 3 has 3 cells where the header has 2": "id,text\n1,a\n2,Quixote, Don\n",
    r"line 2 \(to 3\) has a quotation mark": 'id,text\n1,"Quixote\n2,"b"\n3,"c"\n',
    "line 3 has a quotation mark": 'id,text\n1,a\n2,"Quixote was cut',
    "line 2 is not one whole JSON": '{"text": "a"}\n{"text": "Quixote\n',
    "line 1 has a list": '{"text": ["Quixote"]}',
    "not JSON Lines": '[{"text": "Quixote"}]',
    "holds lists": pd.DataFrame({"text": [["Quixote"]]}).to_parquet(),
    "on 2 sheets": workbook([["text"], ["Quixote"]], [["text"], ["b"]]),
    "damaged workbook": SAVED["excel"][:900],
    "damaged or cut short": PARQUET[:-40],
    "it is damaged": pd.DataFrame({"text": ["Quixote!"]})
    .to_parquet(compression=None)
    .replace(b"Quixote!", b"Quixote\xff"),
    "cut short": SAVED["gzip"][:-20],
    "is not text": b"\x89PNG\r\n\x1a\n" + bytes(range(255)),
    "is a PDF": b"%PDF-1.7 Quixote",
    "is empty": " \n",
    "holds no reports": "id,text\n",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_its_cause_and_quotes_no_report(tmp_path, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        opened(tmp_path, REFUSED[cause]).read()
    assert "Quixote" not in str(refusal.value)


@given(st.sampled_from(sorted(SAVED)), st.data())
def test_a_damaged_file_gives_reports_or_a_plain_error(way, data):
    content = bytearray(SAVED[way].encode() if isinstance(SAVED[way], str) else SAVED[way])
    at = data.draw(st.integers(0, len(content) - 1))
    content[at : at + data.draw(st.integers(0, 4))] = data.draw(st.binary(max_size=4))
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(InputError):
        assert opened(folder, bytes(content)).read()["text"].notna().all()
