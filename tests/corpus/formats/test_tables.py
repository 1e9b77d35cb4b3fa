"""Tables as people save them."""

import contextlib
import csv
import gzip
import io
import json
import tempfile
import uuid
from decimal import Decimal
from pathlib import Path
from unittest import mock

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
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
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
JSONL = "\n".join(map(json.dumps, RECORDS))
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
    "joined, reordered": dialect([HEADER, ROWS[0], *(row[::-1] for row in [HEADER, *ROWS[1:]])]),
    "joined, respelt": dialect(
        [
            HEADER,
            ROWS[0],
            ["Note", "ID", "Patient ID", "TEXT", "Site"],
            *(["", *r] for r in ROWS[1:]),
        ]
    ),
    "joined, with marks": b"".join(
        dialect([HEADER, *rows], quoting=csv.QUOTE_ALL).encode("utf-8-sig")
        for rows in (ROWS[:1], ROWS[1:])
    ),
    "joined sheets": workbook([HEADER, ROWS[0], *(row[::-1] for row in [HEADER, *ROWS[1:]])]),
    "json array": json.dumps(RECORDS),
    "json array, indented": json.dumps(RECORDS, indent=2),
    "json array in an object": json.dumps({"reports": RECORDS, "count": 3}),
    "json with lists": json.dumps(
        [row | {"site": [row["site"]] * bool(row["site"])} for row in RECORDS]
    ),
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
    "line 1 has several values": '{"text": ["Quixote", "b"]}',
    "not valid JSON at line 2": '[{"text": "a"},\n{"text": "Quixote"',
    "line 3 is a second header, which lacks id": "id,text,note\n1,a,b\nnote,text\nb,Quixote\n",
    "line 3 is a second header, which lacks text": "id,text,site\n1,a,b\nsite,report,id\nb,c,2\n",
    r"line 2 \(to 4\) may be one row or several": 'text\tid\n"Quixote\t1\nb\t2\nof 3"\t3\n',
    "line 2 has several values": '{"text": "a", "id": 1}\n{"text": "b", "id": 2, "ID": "Quixote"}',
    "holds lists": pd.DataFrame({"text": [["Quixote", "b"]]}).to_parquet(),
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


@pytest.mark.parametrize(
    "content",
    [
        "Don Quixote,Final report of the case,malignant\nSancho Panza,Benign cyst,benign\n",
        "Quixote\treport\tfine\nPanza\tnote\tpoor\n",
        "Patient name: Don Quixote\nCarcinoma\n",
        "Quixote,text,I was charged twice\nPanza,email,no\n",
        "id,Quixote 1547,text\n",
        "Patient Name|Don Quixote|MRN|48-15-16\nCarcinoma\n",
        "AB12,Don Quixote,Pathology,Final Report,Ductal carcinoma\n",
        json.dumps({"Quixote": "a report"}),
        pd.DataFrame({"Quixote": ["a"], "Final report": ["b"]}).to_parquet(),
        workbook([["Quixote", "Final report", "left"], ["Panza", "b", "right"]]),
    ],
    ids=[
        "csv",
        "tsv",
        "report",
        "a cell is a name",
        "id",
        "pairs",
        "headings",
        "json",
        "parquet",
        "excel",
    ],
)
def test_a_first_row_that_may_be_a_report_is_never_quoted(tmp_path, content):
    with pytest.raises(InputError) as refusal:
        opened(tmp_path, content, ColumnNames(tasks=("queue",))).read()
    assert "Quixote" not in str(refusal.value)


def test_the_advice_for_a_missing_header_works(tmp_path):
    with pytest.raises(InputError, match="add a first line that names the columns, with 'text'"):
        opened(tmp_path, "7\tlogin\tlocked out\n")
    assert values(opened(tmp_path, "id\tqueue\ttext\n7\tlogin\tlocked out\n"))[0][1] == "locked out"


@pytest.mark.parametrize(
    ("delimiter", "texts"),
    [
        ("\t", ['"Upper lobe" wedge', "lung"]),
        ("\t", ['"unclosed', 'a 5" mass', "lung"]),
        ("\t", ['"unclosed', "lung", 'mass of 5"']),
        (",", ['"Upper lobe" wedge', "lung"]),
    ],
)
def test_quotation_marks_that_quote_no_cell_are_text(tmp_path, delimiter, texts):
    rows = [["id", "text", "site"], *(["1", text, "C34"] for text in texts)]
    content = "".join(delimiter.join(row) + "\n" for row in rows)
    assert opened(tmp_path, content).read()["text"].tolist() == texts


def test_a_report_whose_cells_are_names_of_columns_is_no_header(tmp_path):
    assert values(opened(tmp_path, "id,text,channel\n2,channel,text\n"))[0][:2] == ["2", "channel"]


def test_a_byte_order_mark_rules_out_windows_1252(tmp_path):
    with pytest.raises(InputError, match="Line 2 of"):
        opened(tmp_path, b"\xef\xbb\xbfid,text\n1,patient\x92s\n").read()


@pytest.mark.parametrize("text", ["lésion bénigne", "Ki-67 ≥ 20%", "β-catenin", "肺腺癌"])
@pytest.mark.parametrize("block", [64, streams.BLOCK])
@pytest.mark.parametrize("at", [0, 15, 30])
def test_a_stray_byte_among_utf_8_is_refused_with_its_line(tmp_path, monkeypatch, block, at, text):
    monkeypatch.setattr(streams, "BLOCK", block)
    rows = [f"1,{text}\n".encode()] * 30
    rows.insert(at, "2,4 µm\n".encode("cp1252"))
    with pytest.raises(InputError, match=f"Line {at + 2} of .* --encoding"):
        opened(tmp_path, b"id,text\n" + b"".join(rows)).read()


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("gbk", "肺腺癌未见转移"),
        ("shift_jis", "左肺の腺癌です"),
        ("euc_kr", "폐선암 전이 없음"),
        ("cp1251", "рак лёгкого"),
        ("cp1250", "rak płuca"),
        ("mac_roman", "lésion"),
    ],
)
def test_another_encoding_is_refused_until_it_is_named(tmp_path, encoding, text):
    content = ("id,text\n" + "1,plain\n" * 300 + f"2,{text}\n").encode(encoding)
    with pytest.raises(InputError, match=r"Line 302 .* --encoding"):
        opened(tmp_path, content).read()
    assert (
        values(opened(tmp_path, content, ColumnNames(tasks=(), encoding=encoding)))[-1][1] == text
    )


@pytest.mark.parametrize(
    "text", ["café", "coração NÃO", "Größe ····", "«\xa0été\xa0»", "1½ cm³x3", "cyst†see"]
)
def test_windows_1252_needs_no_option_even_at_the_very_end(tmp_path, text):
    assert values(opened(tmp_path, f"id,text\n1,{text}".encode("cp1252")))[0][1] == text


def test_an_unknown_encoding_is_refused():
    with pytest.raises(InputError, match="--encoding must be"):
        ColumnNames(encoding="zip")


@pytest.mark.parametrize("block", [50, streams.BLOCK])
def test_a_json_key_may_first_come_late(tmp_path, monkeypatch, block):
    monkeypatch.setattr(streams, "BLOCK", block)
    early = json.dumps({"text": 'he said "grade": 1', "meta": {"id": 5, "site": "C50"}}) + "\n"
    reader = opened(tmp_path, early * 4200 + '{"text": "b", "site" : "C34"}', ColumnNames())
    assert reader.tasks == ("site",)
    assert values(reader)[-2:] == [
        ["4200", 'he said "grade": 1', None, None],
        ["4201", "b", None, "C34"],
    ]


def test_parquets_types_read_as_they_would_be_typed(tmp_path):
    key = uuid.UUID(int=2**127 + 7)
    table = {
        "id": pa.array([key.bytes] * 2, pa.uuid()),
        "text": pa.array(["a", "b"]).dictionary_encode(),
        "patient_id": pa.array([Decimal(1200), Decimal("2.50")], pa.decimal128(38, 10)),
        "laterality": pa.array([[Decimal(0)], []], pa.list_(pa.decimal128(38, 10))),
    }
    pq.write_table(pa.table(table), tmp_path / "a.parquet")
    expected = [[str(key), "a", "1200", "0"], [str(key), "b", "2.5", None]]
    assert values(Reader(tmp_path / "a.parquet")) == expected


@pytest.mark.parametrize("kind", [pa.binary(), pa.binary(16)])
def test_parquets_bytes_are_text_or_a_uuid(tmp_path, kind):
    key = uuid.UUID(int=2**127 + 7)
    table = {
        "id": pa.array([b"S21-000000000042", key.bytes], kind),
        "text": pa.array([8140.3, 8140], pa.float32()),
    }
    pq.write_table(pa.table(table), tmp_path / "a.parquet")
    found = values(Reader(tmp_path / "a.parquet", TEXT_ONLY))
    assert [row[:2] for row in found] == [["S21-000000000042", "8140.3"], [str(key), "8140"]]


def test_a_folder_of_parquet_parts_is_one_table(tmp_path):
    parts = {
        "site=C50/part-10.parquet": {"text": ["c"], "Grade": [2]},
        "site=C50/part-2.snappy.parquet": {"Text": ["b"]},
        "site=C34/part-0.parquet": {"text": ["a"]},
        "_temporary/part-0.parquet": {"text": ["unfinished"]},
    }
    for name, table in parts.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        pq.write_table(pa.table(table), tmp_path / name)
    (tmp_path / "_SUCCESS").touch()
    assert [row[1:] for row in values(Reader(tmp_path))] == [
        ["a", None, "C34", None],
        ["b", None, "C50", None],
        ["c", None, "C50", "2"],
    ]


@pytest.mark.parametrize(
    ("number_format", "shown"),
    [
        ("0000", "0042"),
        ('"S"00\\-000', "S00-042"),
        ("[Blue][$-409]0000_ ", "0042"),
        ("00;-00", "42"),
        ("0.00", "42"),
        ("#,##0", "42"),
    ],
)
def test_an_id_keeps_the_zeros_of_its_number_format(tmp_path, number_format, shown):
    book = openpyxl.Workbook()
    book.active["C3"], book.active["D3"], book.active["C4"], book.active["D4"] = (
        "id",
        "site",
        42,
        "C34",
    )
    book.active["C4"].number_format = number_format
    book.save(tmp_path / "labels.xlsx")
    reader = opened(tmp_path, f"id,text\n{shown},a\n", ColumnNames(labels=tmp_path / "labels.xlsx"))
    assert values(reader) == [[shown, "a", None, "C34"]]
