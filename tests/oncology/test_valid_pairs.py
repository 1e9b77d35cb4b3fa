import pytest

from demur import InputError
from demur.corpus.lookups import read_valid_pairs
from demur.oncology.valid_pairs import forbidden_pairs

CLASSES = {"site": ["C34", "C50"], "subsite": ["C34.1", "C50.0"], "histology": ["8140/3", "8500"]}


def masks(tmp_path, table):
    (tmp_path / "pairs.csv").write_text(table)
    found = forbidden_pairs(read_valid_pairs(tmp_path / "pairs.csv"), CLASSES)
    return [mask.tolist() for _, _, mask in found]


@pytest.mark.parametrize(
    "table",
    [
        "site,histology\nC34,8140\nC50,8140\nC50,8500\n",
        'Site;Histology\nc34.0-c34.9;8140/3\nC500 - C509;"8100-8200, 8500/2"\n',
        'List\nSite recode,Histology,Histology/Behavior\n"C340-C343,C500",814,8140/3\nC50,,8500/3',
    ],
)
def test_each_spelling_of_the_table_forbids_the_same_pair(tmp_path, table):
    assert masks(tmp_path, table) == [[[False, True], [False, False]]] * 2


def test_a_site_allows_what_any_of_its_subsites_does(tmp_path):
    site, subsite = masks(tmp_path, "site,histology\nC343,8140\n")
    assert (site[0], subsite[0]) == ([False, True], [True, True])


def test_a_row_without_a_code_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"Row 2 .* no site"):
        masks(tmp_path, "site,histology\nC34,8140\nlung,8140\n")
