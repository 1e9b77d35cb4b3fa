import pytest

from demur.base.errors import InputError
from demur.base.writing import write_table
from demur.corpus.check import check_reports
from demur.corpus.column_names import ColumnNames
from demur.corpus.reader import Reader

REPORTS = """id,patient_id,text,subsite,name
S-1,P1,Quixote lung,C34.1,Aldonza
S-2,P1,Quixote lung,c341,Sancho
S-3,P2,Quixote breast,C50.4,Teresa
S-3,P2,Quixote breast ,C34.1,Ricote
S-5,Quixote
S-6,,Quixote coded c504,C50.4,Sanson
S-7,,,,
"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "reports.csv").write_text(REPORTS)
    return tmp_path / "reports.csv"


def test_the_summary_accounts_for_every_row_by_number(path):
    assert check_reports(Reader(path, lenient=True)).summary().splitlines() == [
        "Reports read: 6",
        "Rows refused: 1",
        "  line 6 has 2 cells where the header has 5",
        "Groups: 2",
        "Empty texts: 1 (report 6)",
        "Duplicate ids: 1 (report 4)",
        "Duplicate texts: 2 (reports 2, 4)",
        "",
        "subsite: 2 classes, 5 labelled, 1 missing",
        "  Identical texts with different labels: 2 (reports 3, 4)",
        "  Texts that contain their own label: 1 (report 5)",
        "          3  C34.1",
        "          2  C50.4",
    ]


def test_a_column_of_names_is_not_printed(path):
    summary = check_reports(Reader(path, ColumnNames(tasks=("name",)), lenient=True)).summary()
    assert "5 classes of one report each" in summary
    assert "Sancho" not in summary


def test_the_table_has_unified_labels_and_reads_clean(path):
    out = path.with_name("table.csv")
    write_table(check_reports(Reader(path, lenient=True)).table(), out)
    assert out.read_text().startswith('"id","text","patient_id","subsite"\n')
    assert Reader(out).read()["subsite"].value_counts().to_dict() == {"C34.1": 3, "C50.4": 2}


def test_a_file_with_every_row_refused_still_has_a_summary(path):
    path.write_text("text,site\na,b,c\n")
    assert "Rows refused: 1" in check_reports(Reader(path, lenient=True)).summary()


def test_free_text_is_refused_as_a_task(path):
    path.write_text("text,notes\n" + "".join(f"a,note {n}\n" for n in range(3000)))
    with pytest.raises(InputError, match="free text"):
        check_reports(Reader(path, ColumnNames(tasks=("notes",))))


def test_a_label_that_is_no_code_is_pointed_out(tmp_path):
    (tmp_path / "a.csv").write_text("text,histology\na,8140\nb,TBD\nc,8500-3\nd,\n")
    assert (
        "Labels that are not valid codes: 1 (report 2)"
        in check_reports(Reader(tmp_path / "a.csv")).summary()
    )
