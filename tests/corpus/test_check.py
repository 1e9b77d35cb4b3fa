import pandas as pd
import pytest

from demur.base.errors import InputError
from demur.base.writing import write_table
from demur.classifier.training_set import TrainingSet
from demur.corpus.check import check_reports
from demur.corpus.column_names import ColumnNames
from demur.corpus.reader import Reader
from demur.workflows.check import check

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
    assert str(check(path, ColumnNames())).splitlines() == [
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
        "          3  C34.1  (also read from: c341)",
        "          2  C50.4",
        "Note: these columns are not used as labels, unless --tasks names them: name",
        "",
        "demur train would refuse this file:",
        "  It stops at the first row that is refused.",
    ]


def test_a_column_of_names_is_not_printed(path):
    summary = str(check(path, ColumnNames(tasks=("name",))))
    assert "5 classes of one report each" in summary
    assert "Sancho" not in summary


def test_the_table_has_unified_labels_and_reads_clean(path):
    out = path.with_name("table.csv")
    write_table(check_reports(Reader(path, lenient=True)).table(), out)
    assert out.read_text().startswith('"id","text","patient_id","subsite"\n')
    assert Reader(out).read()["subsite"].value_counts().to_dict() == {"C34.1": 3, "C50.4": 2}


def test_a_file_with_every_row_refused_still_has_a_summary(path):
    path.write_text("text,site\na,b,c\n")
    assert "Rows refused: 1" in str(check(path, ColumnNames()))


def test_free_text_is_refused_as_a_task(path):
    path.write_text("text,notes\n" + "".join(f"a,note {n}\n" for n in range(3000)))
    with pytest.raises(InputError, match="free text"):
        check_reports(Reader(path, ColumnNames(tasks=("notes",))))


def test_a_label_that_is_no_code_is_pointed_out(tmp_path):
    (tmp_path / "a.csv").write_text("text,histology\na,8140\nb,TBD\nc,8500-3\nd,\n")
    assert "Labels that are not valid codes: 1 (report 2)" in str(
        check(tmp_path / "a.csv", ColumnNames())
    )


def test_a_duplicate_is_what_training_takes_for_one(path):
    texts = ["Left lung.", " left,  LUNG", "left lungs", "...", "", "Caf\xe9", "cafe\u0301"]
    pd.DataFrame({"text": texts, "queue": list("abababa")}).to_csv(path, index=False)
    reader = Reader(path, ColumnNames(tasks=("queue",)))
    found, patients = check_reports(reader), TrainingSet.read(reader, ["queue"], None).patients
    assert (found.repeated_texts.tolist(), found.empty.tolist()) == ([2, 7], [4, 5])
    assert patients.tolist() == [0, 0, 1, -1, -1, 2, 2]


MANY = "".join(f"text {n},{'ab'[n % 2]},{'xyz'[n % 3]}\n" for n in range(90))


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("text,queue\nx,a\ny,A\n", "--tasks queue"),
        ("text,queue\nx,a\n?,b\ny,a\n", "--tasks queue"),
        ("text,queue\nx,\ny,\n", "--tasks queue"),
        ("text,queue\nsame,a\nSame!,b\n", "--tasks queue"),
        ("text,queue,lab\n" + MANY, "--tasks queue --group lab"),
        ("text,auto,lab\n" + MANY, "--tasks auto"),
        ("text,queue,queue_guess\n" + MANY, "--tasks queue,queue_guess"),
        ("text,queue,lab\n" + MANY, "--tasks queue --labels {labels} --key lab"),
    ],
    ids=["one class", "one with words", "no labels", "copies", "groups", "name", "clash", "key"],
)
def test_check_foresees_each_refusal_of_train(run, path, content, options):
    path.write_text(content)
    (labels := path.with_name("labels.csv")).write_text("lab,queue\nother,a\n")
    options = options.format(labels=labels).split()
    refusal = run("train", path, *options, "--out", path.with_name("model"), fails=True)
    foreseen = run("check", path, *options).partition("demur train would refuse this file:")[2]
    assert refusal.removeprefix("Error: ") in foreseen


def test_check_foresees_a_lack_of_tasks_and_no_refusal_of_a_good_file(run, path):
    path.write_text("text,queue,lab\n" + MANY)
    assert "would refuse" in run("check", path)
    assert "would refuse" not in run("check", path, "--tasks", "queue")
