"""Which columns are read, and the join to a labels file."""

import pandas as pd
import pytest

from demur.base.errors import InputError
from demur.corpus.column_names import ColumnNames
from demur.corpus.reader import Reader


@pytest.fixture
def reader(tmp_path):
    def make(reports, labels=None, *, optional_tasks=False, lenient=False, **layout):
        (tmp_path / "reports.csv").write_text(reports)
        if labels:
            layout["labels"] = tmp_path / "labels.csv"
            layout["labels"].write_text(labels)
        path = tmp_path / "reports.csv"
        return Reader(path, ColumnNames(**layout), optional_tasks=optional_tasks, lenient=lenient)

    return make


def columns(reader):
    return reader.read().fillna("-").to_dict("list")


def test_columns_come_out_under_the_names_asked_for(reader):
    layout = {"text": "body", "id": "no", "group": "who", "tasks": ("queue",), "keep": ("lab",)}
    assert columns(reader("No,Body,Who,QUEUE,Lab\n01,hello,A, None ,x\n", **layout)) == {
        "id": ["01"],
        "text": ["hello"],
        "group": ["A"],
        "queue": ["None"],
        "lab": ["x"],
    }


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ({}, "name yours with --tasks; its columns are text, queue"),
        ({"id": "id", "tasks": ()}, "no column 'id'"),
        ({"group": "who", "tasks": ()}, "no column 'who'"),
        ({"keep": ("lab",), "tasks": ()}, "no column 'lab'"),
        ({"tasks": ("queue", "site")}, "no column 'site'"),
        ({"tasks": ("site",), "optional_tasks": True}, "no labels for site"),
        ({"tasks": ("group",)}, "can't be called 'group'"),
        ({"tasks": ("Text",)}, "is the text"),
        ({"key": "queue"}, "none was given"),
    ],
)
def test_a_wrong_layout_is_refused_at_once(reader, layout, message):
    with pytest.raises(InputError, match=message):
        reader("text,queue\nhello,billing\n", **layout)


def test_tasks_may_be_optional(reader):
    assert reader("text,a\nx,y\n", tasks=("a", "b"), optional_tasks=True).tasks == ("a",)
    assert reader("text,a\nx,y\n", lenient=True).tasks == ()


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv does not exist"):
        Reader(tmp_path / "absent.csv")


def test_topography_and_morphology_yield_four_fields(reader):
    made = reader(
        "text,Topography,Morphology\n"
        "a,c34.1,M-81403\n"
        "b,C50.4-Upper-outer quadrant,8500/2: Intraductal\n"
        "c,C34,8140\n"
        "d,unsure,\n"
    )
    found = columns(made)
    assert found["site"] == ["C34", "C50", "C34", "-"]
    assert found["subsite"] == ["C34.1", "C50.4", "-", "-"]
    assert found["histology"] == ["8140", "8500", "8140", "-"]
    assert found["behavior"] == ["3", "2", "-", "-"]
    assert set(made.log.notes.values()) == {1}


def test_a_final_point_zero_is_a_behavior_only_beside_others(reader):
    assert reader("text,morphology\na,8140.0\nb,8500.0\n").tasks == ("histology",)
    assert columns(reader("text,morphology\na,8140.0\nb,8500.3\n"))["behavior"] == ["0", "3"]


def test_a_column_of_words_yields_no_codes(reader):
    assert reader("text,morphology,grade\na,round,1\nb,oval,2\n").tasks == ("grade",)


def test_labels_join_on_the_id_and_every_leftover_is_counted(reader):
    made = reader(
        "id,text\n01,a\n02,b\n03,c\n01,d\n,e\n",
        "Codes\nID;patient_id;subsite;grade\n"
        "01;P1;C50.4;1\n02;P2;C34.1;2\n02;P2;c341;3\n9;P9;C61.9;1\n;P0;C61.9;1\n",
    )
    found = columns(made)
    assert found["group"] == ["P1", "P2", "-", "P1", "-"]
    assert found["subsite"] == ["C50.4", "C34.1", "-", "C50.4", "-"]
    assert found["grade"] == ["1", "-", "-", "1", "-"]
    log = made.log
    assert (log.unmatched_reports, log.unmatched_labels, log.ambiguous) == (2, 2, 1)


def test_labels_join_on_another_key_and_come_before_those_of_the_reports(reader):
    made = reader("mrn,text,site\nA,a,old\nB,b,old\n", "mrn,topography\nA,C341\n", key="mrn")
    assert columns(made)["site"] == ["C34", "-"]


def test_a_key_that_never_matches_is_refused(reader):
    with pytest.raises(InputError, match="leading zeros"):
        reader("id,text\n007,a\n", "id,site\n7,C34\n").read()


def test_a_histology_column_yields_a_behavior_that_varies(reader):
    assert reader("text,histology\na,8500/3\nb,8140/3\n").tasks == ("histology",)
    assert columns(reader("text,histology\na,8500/3\nb,8500/2\n"))["behavior"] == ["3", "2"]


def test_the_key_may_have_another_name_in_the_labels_and_lost_zeros_are_noticed(tmp_path):
    (tmp_path / "a.csv").write_text("text,patient_id\na,17\nb,018\n")
    (tmp_path / "b.csv").write_text("MRN,site,Side\n17,C34,L\n18,C50,R\n")
    joined = Reader(
        tmp_path / "a.csv", ColumnNames(labels=tmp_path / "b.csv", key="patient_id=MRN")
    )
    assert columns(joined)["site"] == ["C34", "-"]
    assert joined.log.notes == {"reports would match a row of labels but for leading zeros": 1}
    assert joined.unused_columns() == "Side"


def test_a_behavior_that_first_varies_late_is_found(reader):
    assert "behavior" in reader("text,histology\n" + "a,8500/3\n" * 5000 + "b,8500/2\n").tasks


@pytest.mark.parametrize(
    ("column", "usual", "rare", "tasks"),
    [
        ("histology", "8500", "8500/2\nc,8500/3", ("histology", "behavior")),
        ("morphology", "8500", "8500/2", ("histology", "behavior")),
        ("morphology", "8140.0", "8500.3", ("histology", "behavior")),
        ("topography", "C34", "C34.1", ("site", "subsite")),
        ("topography", "", "C34.1", ("site", "subsite")),
    ],
)
@pytest.mark.parametrize("tasks_first", [True, False])
def test_a_row_reads_the_same_wherever_it_stands(reader, column, usual, rare, tasks, tasks_first):
    def read(*parts):
        made = reader(f"text,{column}\n" + "".join(parts))
        assert not tasks_first or made.tasks == tasks
        table = made.read().drop(columns="id").fillna("-")
        assert made.tasks == tasks == tuple(table.columns[2:])
        return table.value_counts().to_dict()

    many, few = f"a,{usual}\n" * 5000, f"b,{rare}\n"
    assert read(many, few) == read(few, many)


def test_codes_are_found_below_many_words(reader):
    assert reader("text,topography\n" + "a,unsure\n" * 4500 + "b,C341\n" * 5000).tasks[0] == "site"


def test_a_field_is_found_in_any_case_and_named_once(reader):
    made = reader("text,topography\na,C341\n", tasks=("site", "Site", "Sub-site"))
    assert columns(made) | {"id": 0} == {
        "id": 0,
        "text": ["a"],
        "group": ["-"],
        "Site": ["C34"],
        "Sub-site": ["C341"],
    }


def test_labels_that_differ_make_a_join_ambiguous(reader):
    made = reader("id,text\n1,a\n", "id,pay_grade\n1,3 A\n1,3 B\n", tasks=("pay_grade",))
    assert columns(made)["pay_grade"] == ["-"]


def test_usual_columns_come_before_the_defaults_whatever_other_sheets_hold(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"id": ["x"], "No": ["7"], "text": ["a"]}).to_excel(
            book, sheet_name="texts", index=False
        )
        pd.DataFrame({"No": ["7"]}).to_excel(book, sheet_name="notes", index=False)
    layout = ColumnNames(tasks=(), usual={"text": "Message", "id": "No", "group": "No"})
    assert Reader(tmp_path / "a.xlsx", layout).read().values.tolist() == [["7", "a", "7"]]
