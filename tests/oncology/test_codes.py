import numpy as np
import pandas as pd
import pytest

from demur.base.errors import InputError
from demur.corpus.labels import unify
from demur.oncology.codes import code_key
from demur.oncology.fields import field_named


def unified(labels, task, known=(), dtype=None):
    return unify(pd.Series(labels, dtype=dtype), task, known).fillna("-").tolist()


@pytest.mark.parametrize(
    ("task", "key", "labels"),
    [
        ("subsite", "C341", ["C34.1", "c341", "C34.1-Upper lobe", "C34.1 Upper lobe"]),
        ("site", "C34", ["c34", "C34 (lung)"]),
        ("histology", "8140", ["8140.0", "M-81403", "8140/3: Adenocarcinoma", "81403.0"]),
        ("histology", "8140", ["8,140", "8\xa0140", "8.140e+03", "\uff18\uff11\uff14\uff10"]),
        ("morphology", "8140/3", ["8140/3", "M81403"]),
        ("laterality", "2", ["Left", "LEFT", "2", "2.0", "2 - Left"]),
        ("behavior", "3", ["/3", "Malignant"]),
        ("queue", "café menu", ["Café  menu", "cafe\u0301 menu"]),
    ],
)
def test_the_spellings_of_a_class_share_a_key(task, key, labels):
    assert {code_key(task, label) for label in labels} == {key}


def test_the_models_spelling_wins_and_then_the_commonest():
    labels = ["c341", "C34.1", " C34.1", "c504"]
    assert unified(labels, "subsite") == ["C34.1", "C34.1", "C34.1", "c504"]
    assert unified(labels, "subsite", ["C341", "C50.4"]) == ["C341", "C341", "C341", "C50.4"]


def test_a_tie_does_not_depend_on_the_order_of_rows():
    assert set(unified(["left", "Left"], "side") + unified(["Left", "left"], "side")) == {"Left"}


def test_labels_that_are_no_registry_codes_are_untouched():
    labels = ["NA", "None", "null", "007", "7", "1.0", "1", "81403", "81402", "C34.1", "C341"]
    assert unified(labels, "queue") == labels
    assert unified(["C34-C35", "8140", "L"], "site") == ["C34-C35", "8140", "L"]


def test_whole_numbers_that_passed_through_floats_are_the_models_classes():
    assert unified(["1.0", "2.0"], "priority", ["1", "2"]) == ["1", "2"]


def test_blanks_and_a_bare_site_are_missing_subsites():
    assert unified(["C34", " ", "#N/A", "NaN", "C34.9"], "subsite") == [*"----", "C34.9"]


@pytest.mark.parametrize("dtype", [object, float, "float32", "Int64", "category", "string"])
def test_any_dtype_gives_strings_and_nulls(dtype):
    assert unified([8140, None, 8500], "histology", dtype=dtype) == ["8140", "-", "8500"]
    assert unified([None], "histology", dtype=dtype) == ["-"]


def test_the_index_is_kept():
    labels = pd.Series([np.float64(1), "1", 1], index=[5, 5, 2], name="grade")
    assert unify(labels, "grade").equals(pd.Series(["1"] * 3, index=[5, 5, 2]))


@pytest.mark.parametrize("labels", [[f"Quixote {n}" for n in range(2001)], ["Quixote " * 50]])
def test_free_text_is_refused_unquoted(labels):
    with pytest.raises(InputError, match="free text") as refusal:
        unified(labels, "notes")
    assert "Quixote" not in str(refusal.value)


def test_behaviors_stay_apart_where_no_task_of_their_own_takes_them():
    labels = ["8500/2", "8500/3", "8140/3"]
    assert unified(labels, "tumor_histology") == labels
    assert unified(labels, "tumor_histology", known=["8500", "8140"]) == ["8500", "8500", "8140"]


def test_a_histology_claims_no_behavior_that_its_reports_lack():
    assert unified(["8500/3", "8500/3", "8140/3"], "histology") == ["8500/3", "8500/3", "8140/3"]
    assert unified(["8500/3", "8500/2", "8140/3"], "histology") == ["8500", "8500", "8140"]
    later = unify(pd.Series(["8500-2", "M-85003", "8500"]), "histology", known=["8500/3"])
    assert later.tolist() == ["8500/2", "8500/3", "8500/3"]


@pytest.mark.parametrize(
    ("task", "field"),
    [
        *[
            (name, None)
            for name in (
                "website",
                "upgrade_term",
                "history",
                "polymorph",
                "composite",
                "grade_date",
            )
        ],
        *[
            (name, "site")
            for name in ("Primary Site", "primarySite", "PRIMARYSITE", "icd_o_3_site")
        ],
        *[(name, "histology") for name in ("tumor_histology", "histologicTypeIcdO3", "Hist")],
        ("Sub-Site", "subsite"),
        ("Histology/Behavior", "morphology"),
        ("histologic grade", "grade"),
        ("Site laterality", "laterality"),
    ],
)
def test_only_a_whole_word_names_a_field(task, field):
    assert field_named(task) == field


@pytest.mark.parametrize(
    ("task", "labels"),
    [
        ("upgrade_term", ["1 week", "1 decade", "1"]),
        ("website", ["C34.1", "C341"]),
        ("job_grade", ["5 A", "5 B", "5", "5 - senior"]),
        ("grade", ["2", "2 to 3", "2 of 3", "2 or 3", "2 - Gleason", "2 - Well differentiated"]),
        ("behavior", ["angry", "0", "benign", "calm", "1 call", "1 email"]),
        ("laterality", ["1", "1 - Left", "2", "2 or 1", "left or right", "left?", "9", "0", "4"]),
        (
            "histology",
            ["8500", "8500 and 8520", "8500/3, 8520/3", "8500 vs lobular", "8500 ductal?"],
        ),
        ("histology", ["8140", "8140 or 8070", "8070", "8500", "8520"]),
        ("Histology / Behaviour", ["8500/2", "8500/3", "8500"]),
        ("ICD-O-3 Hist/behav", ["8500/2", "8500/3"]),
        ("histology", ["8500", "8500 - ruled out", "8070", "8520"]),
        ("histology", ["8500", "8500 ductal, cannot exclude lobular", "8070", "8520"]),
        ("histology", ["8500", "8500 (uncertain)", "8070", "8520"]),
        ("subsite", ["C34.1 RUL", "C34.1 LUL", "C50.9 Breast Lt", "C50.9 Breast Rt"]),
        ("site", ["C101 north", "C101 south"]),
        ("morphology", ["8140/31", "8140/32"]),
        ("site", ["C10 north", "C10 south", "C10"]),
        ("subsite", ["C50.4 left", "C50.4 right", "C50.4 and C50.2", "C50.2", "C34.1"]),
        ("unit", ["10\xb2", "102"]),
    ],
)
def test_labels_that_could_mean_different_things_stay_apart(task, labels):
    assert unified(labels, task) == labels
    assert unified(labels[1:], task, known=labels[:1]) == labels[1:]


@pytest.mark.parametrize(
    ("task", "labels"),
    [
        ("laterality", ["0", "Not a paired site", "0 - Not paired"]),
        ("laterality", ["2", "02", "Left: origin of primary", "2 Left - origin of primary"]),
        ("laterality", ["3", "Only one side involved, right or left origin unspecified"]),
        ("laterality", ["4", "Bilateral, single primary"]),
        ("laterality", ["5", "Paired site: midline tumor"]),
        ("laterality", ["9", "Paired site, but no information concerning laterality"]),
        ("behavior", ["2", "Carcinoma in situ", "2 - In situ"]),
        ("grade", ["2", "2.0", "2 - Moderately differentiated", "2 (Grade II)"]),
        ("histology", ["8140", "8140/32", "M-8140/39", "8140-03-01", "3/1/8140", "01.03.8140"]),
        ("histology", ["8500", "8500 Ductal carcinoma", "8500 Infiltrating duct carcinoma, NOS"]),
        ("Primary Site", ["C34", "C34 Lung", "c34 - Bronchus and lung"]),
    ],
)
def test_the_wordings_of_a_code_are_one_class(task, labels):
    assert set(unified(labels, task)) == {labels[0]}


def test_a_code_that_became_a_date_is_recovered_or_refused():
    assert unified(["8500-02-01", "8500-03-01"], "morphology") == ["8500/2", "8500/3"]
    lost = {
        "histology": ["Mar-40", "01-Mar-40", "3/1/40", "Mar-8140"],
        "grade": ["2-Mar", "2027-02-03", "2/3/2027"],
    }
    for task, labels in lost.items():
        with pytest.raises(InputError, match=f"{len(labels)} dates where codes should be"):
            unified(labels, task)
