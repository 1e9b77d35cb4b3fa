import hashlib
import re
from collections import Counter, defaultdict
from random import Random

import pandas as pd
import pytest

from demur.base.errors import InputError
from demur.corpus.synthetic import generate, is_synthetic
from demur.corpus.synthetic.catalogue import SYSTEMS
from demur.corpus.synthetic.feed_writer import FEED_PHRASES, FeedWriter
from demur.corpus.synthetic.messages import escape
from demur.corpus.synthetic.timeline import ReportKind, Timeline
from demur.workflows.demo import demo

COUNT = 6000
LABELS = ["site", "subsite", "histology", "laterality", "behavior"]


def read_cases(folder):
    return pd.read_csv(folder / "cases.csv", dtype=str)


def read_segments(path):
    return [segment.split("|") for segment in path.read_bytes().decode("ascii").split("\r")[:-1]]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("demo") / "feed"
    assert "synthetic feed" in str(demo(COUNT, out, 0, feed=True))
    return out


@pytest.fixture(scope="module")
def cases(folder):
    return read_cases(folder).set_index("id", drop=False)


@pytest.fixture(scope="module")
def messages(folder):
    """A row a message, in the order of the files."""
    rows = []
    for path in sorted(folder.glob("*.hl7")):
        for fields in read_segments(path):
            if fields[0] == "MSH":
                rows.append({"file": path.name, "sent": fields[6], "control": fields[9]})
                rows[-1] |= {"laboratory": fields[3], "text": "", "sections": ()}
                assert fields[8:12:2] == ["ORU^R01^ORU_R01", "P"] and "SYNTHETIC" in fields[2]
            elif fields[0] == "PID":
                rows[-1] |= {"record": fields[3], "family": fields[5].split("^")[0]}
            elif fields[0] == "OBR":
                rows[-1] |= {"id": fields[3], "date": fields[7], "status": fields[25]}
            elif fields[0] == "OBX":
                assert len(fields) == 12
                rows[-1]["text"] += fields[5] + "\n"
                rows[-1]["sections"] += (fields[3].split("^")[0],)
    return pd.DataFrame(rows)


def test_the_table_demo_keeps_its_reports():
    texts = "".join(next(generate(300))["text"])
    assert hashlib.sha256(texts.encode()).hexdigest()[:16] == "1f26b6a7f490670a"


@pytest.mark.parametrize("count", [1, 2, 37])
def test_exactly_count_reports_stand(count, tmp_path):
    demo(count, tmp_path / "feed", 0, feed=True)
    assert len(read_cases(tmp_path / "feed")) == count


def test_the_case_list_has_each_accession_that_was_not_withdrawn(cases, messages):
    withdrawn = set(messages["id"][messages["status"] == "X"])
    assert len(cases) == COUNT and cases.index.is_unique and withdrawn
    assert set(messages["id"]) - withdrawn == set(cases.index)
    standing = messages[~messages["id"].isin(withdrawn)]
    patients = standing["record"].str.extract(r"^(.+)\^\^\^SYNTHETIC HOSPITAL \d\^MR$")[0]
    assert list(patients) == list(cases["patient_id"][standing["id"]])
    assert is_synthetic(cases)


def test_batches_are_counted_and_in_date_order(folder, messages):
    for path in folder.glob("*.hl7"):
        segments = read_segments(path)
        names = [fields[0] for fields in segments]
        assert names[:2] == ["FHS", "BHS"] and b"\n" not in path.read_bytes()
        assert segments[-2:] == [["BTS", str(names.count("MSH"))], ["FTS", "1"]]
    assert messages.drop_duplicates("control")["sent"].is_monotonic_increasing
    assert messages["laboratory"].nunique() == 5


def test_delimiters_are_escaped(messages):
    assert escape(r"H&E 10^3 a|b ~ \ ") == r"H\T\E 10\S\3 a\F\b \R\ \E\ "
    assert not messages["text"].str.contains(r"[&^{}\[\]#]").any()


def test_shares_of_the_kinds(cases):
    assert set(cases["kind"]) == set(ReportKind) - {ReportKind.WITHDRAWN}
    assert (cases["reportable"] == "no").mean() == pytest.approx(0.45, abs=0.03)
    kinds = cases["kind"][cases["reportable"] == "yes"].value_counts(normalize=True)
    assert kinds["metastasis"] == pytest.approx(0.03, abs=0.01)
    assert kinds["two_primaries"] == pytest.approx(0.01, abs=0.006)


def test_only_reportable_reports_have_a_tumour(cases):
    filled = cases[["tumour_id", "date_of_diagnosis", *LABELS]].notna()
    assert filled.eq(cases["reportable"] == "yes", axis=0).all(axis=None)
    assert cases.query("site == 'C44' and histology == '8070'").empty
    assert cases.query("site == 'C53' and behavior == '2'").empty


def test_a_tumours_reports_share_its_labels_within_four_months(cases, messages):
    tumours = cases.groupby("tumour_id")
    assert (tumours[["patient_id", "date_of_diagnosis", *LABELS]].nunique() == 1).all(axis=None)
    assert tumours.size().mean() == pytest.approx(2, abs=0.12)
    collected = pd.to_datetime(messages.groupby("id")["date"].first())
    days = (collected - pd.to_datetime(cases["date_of_diagnosis"])).dropna().dt.days
    assert days.between(0, 120).all()


def test_some_patients_have_a_second_tumour_or_another_kind_of_report(cases):
    patients = cases.groupby("patient_id")
    assert (patients["tumour_id"].nunique() > 1).sum() > 20
    assert (patients["reportable"].nunique() > 1).sum() > 100


def test_follow_ups_come_in_a_later_file(cases, messages):
    assert messages.duplicated(["control", "text"]).sum() > 20  # resent
    distinct = messages.drop_duplicates("control")
    first, later = distinct.drop_duplicates("id").set_index("id"), distinct["id"].duplicated()
    later = distinct[later].set_index("id")
    assert (later["file"] > first["file"][later.index]).all()
    corrected = cases.index[cases["kind"].str.startswith("corrected")]
    assert set(later.index[later["status"] == "C"]) == set(corrected)
    addenda = later.index[later["sections"] == ("35265-8",)]
    changed = cases.index[cases["kind"].isin(["amended", "retracted"])]
    assert set(changed) < set(addenda) and len(addenda) > 4 * len(changed)


def test_some_texts_print_the_patients_name(messages):
    whole = messages[messages["sections"].map(len) > 1]
    printed = [row.family in row.text.upper() for row in whole.itertuples()]
    assert sum(printed) / len(printed) == pytest.approx(0.15, abs=0.03)


def test_planted_causes_are_as_common_as_in_the_table_demo():
    specimens = [s for patient in Timeline(0).patients(40_000) for s in patient if s.tumour_number]
    causes = Counter(specimen.statement.cause for specimen in specimens)
    expected = pd.concat(generate(10_000))["planted_cause"].value_counts() / 10_000
    for cause, share in expected.items():
        assert causes[cause] / len(specimens) == pytest.approx(share, rel=0.1, abs=0.003)


def test_boilerplate_and_length_do_not_tell_benign_from_cancer():
    writer, found = FeedWriter(Random(0)), defaultdict(list)
    for specimen in (s for patient in Timeline(0).patients(4000) for s in patient):
        text = " ".join(writer.issues(specimen)[0].sections.values())
        marks = [bool(re.search(words, text)) for words in ("weighs", "Ki-67", "Margins:", "board")]
        found[specimen.kind].append([*marks, len(text.split()) / 500])
    cancer, benign = (pd.DataFrame(found[kind]).mean().tolist() for kind in ("cancer", "benign"))
    assert benign == pytest.approx(cancer, abs=0.15)


def test_every_organ_system_has_benign_findings():
    assert set(FEED_PHRASES["lesions"]) == {*SYSTEMS, "any"}


def test_the_seed_alone_decides_the_feed(tmp_path):
    for name, seed in ("a", 1), ("b", 1), ("c", 2):
        demo(200, tmp_path / name, seed, feed=True)
    a, b = ({path.name: path.read_bytes() for path in (tmp_path / n).iterdir()} for n in "ab")
    assert a == b
    first, other = read_cases(tmp_path / "a"), read_cases(tmp_path / "c")
    for column in "id", "patient_id", "tumour_id":
        assert not set(first[column].dropna()) & set(other[column].dropna())


def test_a_new_feed_leaves_no_messages_of_the_last(tmp_path):
    out = tmp_path / "feed"
    demo(300, out, 0, feed=True)
    (out / "mine.hl7").write_text("kept")
    result = demo(2, out, 1, feed=True)
    assert len(list(out.glob("synthetic-*.hl7"))) == result.files
    assert (out / "mine.hl7").read_text() == "kept"


def test_a_folder_with_a_real_case_list_is_refused(tmp_path):
    (tmp_path / "cases.csv").write_text("id\n1\n")
    with pytest.raises(InputError, match="name a new folder"):
        demo(5, tmp_path, 0, feed=True)
    assert (tmp_path / "cases.csv").read_text() == "id\n1\n"


def test_a_count_below_one_is_refused(tmp_path):
    with pytest.raises(InputError, match="number of reports"):
        demo(0, tmp_path / "feed", 0, feed=True)
    assert not (tmp_path / "feed").exists()
