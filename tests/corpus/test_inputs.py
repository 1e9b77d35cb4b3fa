"""Several files of DATA in one call."""

import zipfile

import pytest

from demur.base.errors import InputError
from demur.corpus.column_names import ColumnNames
from demur.corpus.reader import Reader

HL7 = "MSH|^~\\&\nOBR|1||S-1\nOBX|1|TX|||d\n"


@pytest.fixture
def files(tmp_path):
    def write(*contents):
        paths = [tmp_path / f"{number}.txt" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_text(content)
        return paths

    return write


def test_files_may_differ_in_format_and_columns(files):
    paths = files("text,site\na,C50\na,C50\n", '{"Topography": "C341", "Text": "c"}', HL7)
    reader = Reader(paths)
    table = reader.read().fillna("-")
    assert table["id"].tolist() == ["1", "2", "3", "S-1"]
    assert table["site"].tolist() == ["C50", "C50", "C34", "-"]
    assert reader.paths == tuple(paths)
    assert f"reports of {paths[2]} have no column for site, subsite" in reader.log.notes


def test_no_file_is_read_twice(files, tmp_path):
    first, copy, _ = files("text\na\n", "text\na\n", "b")
    reader = Reader([first, copy, str(first)], ColumnNames(tasks=()))
    assert len(reader.read()) == 1
    assert reader.log.notes.total() == 2
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner/c.txt").write_text("c")
    assert len(Reader([tmp_path / "inner", tmp_path, tmp_path], ColumnNames(tasks=())).read()) == 4


def test_errors_name_their_file(files):
    paths = files("text,queue\na,x\n", "text,Queue\nb,y,z\n", "text,id\nc,1\n")
    with pytest.raises(InputError, match=r"2\.txt has no column 'queue'"):
        Reader(paths, ColumnNames(tasks=("queue",)))
    with pytest.raises(InputError, match=r"1\.txt, line 2"):
        Reader(paths, ColumnNames(tasks=())).read()
    reader = Reader(paths, lenient=True)
    assert len(reader.read()) == 2
    assert reader.log.refused[0].place == f"{paths[1]}, line 2"


def test_the_files_of_a_zip_archive_are_read(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", "text\na\n")
        archive.writestr("night/b.hl7", HL7)
        archive.writestr("__MACOSX/._a.csv", b"\0")
    assert Reader(tmp_path / "a.zip", ColumnNames(tasks=())).read()["text"].tolist() == ["a", "d"]


def test_reportable_is_a_default_task(files):
    assert Reader(files("text,Reportable,site\na,yes,C50\n")).tasks == ("site", "reportable")


def test_only_a_cell_that_is_a_document_loses_its_markup(files):
    paths = files("text\n<html><p>a&nbsp;b</p></html>\n{\\rtf1 c\\par d}\nuse <br> &amp; <1\n")
    texts = Reader(paths, ColumnNames(tasks=())).read()["text"].tolist()
    assert texts == ["a b", "c\nd", "use <br> &amp; <1"]
