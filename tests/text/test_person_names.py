import pandas as pd
import pytest

from demur.text import person_names
from demur.text.person_names import name_test, sample_texts

BODY = "Invasive ductal carcinoma of the breast, invasive to a depth of 3 mm in the left lobe. "


@pytest.mark.parametrize("case", [str, str.upper, str.lower])
@pytest.mark.parametrize(
    "line", ["Seen by Dr. Quillfeather", "Ann Quillfeather, M.D.", "Patient: Quillfeather, Don"]
)
def test_a_name_is_found_by_its_place_in_any_case(case, line):
    is_name = name_test([case(BODY + line), case(BODY)] * 3)
    assert is_name("quillfeather")
    assert is_name("lobe quillfeather")
    assert not any(map(is_name, ["invasive", "ductal carcinoma", "3 mm"]))


def test_a_name_is_found_by_its_capital_or_by_being_common():
    assert name_test([BODY + "and Quillfeather agrees"])("quillfeather")
    assert name_test([(BODY + "and Nguyen agrees").upper()])("nguyen")
    assert name_test([BODY + "typed by Quillfeather2"])("quillfeather2")
    assert name_test([BODY])("absent")


def test_the_sample_is_drawn_from_the_whole_stream(monkeypatch):
    monkeypatch.setattr(person_names, "SAMPLE", 40)
    sample = sample_texts(pd.Series([letter] * 100) for letter in "abc")
    assert (len(sample), set(sample)) == (40, set("abc"))
