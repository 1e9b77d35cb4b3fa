import numpy as np
import pandas as pd
import pytest

from demur.base.errors import InputError
from demur.corpus.labels import unify
from demur.oncology.codes import code_key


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


def test_a_histology_claims_no_behavior_that_its_reports_lack():
    assert unified(["8500/3", "8500/3", "8140/3"], "histology") == ["8500/3", "8500/3", "8140/3"]
    assert unified(["8500/3", "8500/2", "8140/3"], "histology") == ["8500", "8500", "8140"]
    later = unify(pd.Series(["8500-2", "M-85003", "8500"]), "histology", known=["8500/3"])
    assert later.tolist() == ["8500/2", "8500/3", "8500/3"]
