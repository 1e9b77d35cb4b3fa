"""Joins by patient and date, and keys that several issuers share."""

import pytest

from demur.base.errors import InputError
from demur.corpus.column_names import ColumnNames
from demur.corpus.reader import Reader


@pytest.fixture
def joined(tmp_path):
    def make(reports, labels, lenient=True, **layout):
        (tmp_path / "reports").write_text(reports)
        (tmp_path / "labels").write_text(labels)
        columns = ColumnNames(labels=tmp_path / "labels", **{"key": "patient_id=MRN"} | layout)
        reader = Reader(tmp_path / "reports", columns, lenient=lenient)
        return reader.read().fillna("-").to_dict("list"), reader.log

    return make


def dated(*dates):
    return "text,patient_id,date\n" + "".join(f"a,7,{date}\n" for date in dates)


TUMOURS = "MRN,Date of Diagnosis,site,tumour\n7,2020-06-01,C50,t1\n7,202403,C34,t2\n"


def test_a_report_takes_the_tumour_that_its_date_fits(joined):
    reports = dated("20200520", "31/05/2021", "2022-01-01", "202503311200-0500", "2019", "")
    found, log = joined(reports, TUMOURS, case="tumour")
    assert found["site"] == ["C50", "C50", "-", "C34", "-", "-"]
    assert found["case"] == ["t1", "t1", "-", "t2", "-", "-"]
    assert (log.outside_window, log.ambiguous, log.unmatched_reports) == (2, 1, 0)
    assert joined(dated("2022-01-01"), TUMOURS, window=700)[0]["site"] == ["C50"]


@pytest.mark.parametrize("second", ["2020-07-01", ""])
def test_tumours_that_may_both_fit_give_what_they_agree_on(joined, second):
    labels = f"MRN,dx_date,site,laterality\n7,2020-06-01,C50,1\n7,{second},C50,2\n"
    found, log = joined(dated("2020-07-02"), labels)
    assert (found["site"], found["laterality"], log.ambiguous) == (["C50"], ["-"], 1)


def test_a_dated_report_takes_no_tumour_without_a_date(joined):
    labels = "MRN,site,sex\n7,C50,F\n"
    found, log = joined(dated("2020-07-02"), labels, keep=("sex",))
    assert (found["site"], found["sex"], log.unverified) == (["-"], ["F"], 1)
    with pytest.raises(InputError, match=r"no date of diagnosis.*--window 0"):
        joined(dated("2020-07-02"), labels, lenient=False)
    assert joined(dated("2020-07-02"), labels, window=0)[0]["site"] == ["C50"]
    assert joined("text,patient_id\na,7\n", labels)[0]["site"] == ["C50"]


def test_labels_may_supply_the_case_alone(joined):
    found, _ = joined(
        dated("2020-07-02"), TUMOURS, lenient=False, tasks=(), usual={"case": "Tumour"}
    )
    assert list(found) == ["id", "text", "group", "case"]
    with pytest.raises(InputError, match="no column 'episode'"):
        joined(dated("2020-07-02"), TUMOURS, case="episode")


@pytest.mark.parametrize("window", [-1, 1.5, True, 10**9])
def test_the_window_is_a_number_of_days(window):
    with pytest.raises(InputError, match="--window"):
        ColumnNames(window=window)


TWO_HOSPITALS = "".join(
    f"MSH|^~\\&||{lab}\nPID|1||7^^^{lab}H^MR\nOBR|1||S-1\nOBX|1|TX|||a\n" for lab in "NS"
)


@pytest.mark.parametrize(
    ("labels", "key", "sites", "ambiguous"),
    [
        ("MRN,site\n7,C50\n", "patient_id=MRN", ["-", "-"], 2),
        ("MRN,site\n7@SH,C50\n", "patient_id=MRN", ["-", "C50"], 0),
        ("MRN,Assigning Authority,site\n7,nh,C50\n", "patient_id=MRN", ["C50", "-"], 0),
        ("id,site\nS-1,C50\n", None, ["-", "-"], 2),
        ("id,site\nS-1@N,C50\n", None, ["C50", "-"], 0),
        ("id,laboratory,site\nS-1,S,C61\nS-1,N,C50\n", None, ["C50", "C61"], 0),
    ],
)
def test_a_shared_key_joins_only_with_its_issuer(joined, labels, key, sites, ambiguous):
    found, log = joined(TWO_HOSPITALS, labels, key=key)
    assert (found["site"], log.ambiguous) == (sites, ambiguous)


def test_another_authoritys_patient_is_not_joined(joined):
    north = TWO_HOSPITALS[: len(TWO_HOSPITALS) // 2]
    assert joined(north, "MRN,authority,site\n7,SH,C50\n")[0]["site"] == ["-"]


def test_each_report_number_of_a_tumour_joins(joined):
    items = {"pathReportNumber1": "S-1", "pathReportNumber4": "S-4", "primarySite": "C504"}
    tumour = "".join(f"<Item naaccrId='{name}'>{value}</Item>" for name, value in items.items())
    labels = f"<NaaccrData><Patient><Tumor>{tumour}</Tumor></Patient></NaaccrData>"
    found, log = joined("id,text\nS-4,a\nS-1,b\nS-2,c\n", labels, key=None)
    assert (found["site"], log.unmatched_labels) == (["C50", "C50", "-"], 0)
