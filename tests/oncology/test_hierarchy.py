import pytest

from demur.base.errors import InputError
from demur.corpus.lookups import read_hierarchy
from demur.oncology.hierarchy import Hierarchy

HEADER = "site,relation,code,members\n"


def load(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "hierarchy.csv"
    path.write_bytes(text.encode(encoding))
    return read_hierarchy(path)


@pytest.mark.parametrize(
    ("a", "b", "site", "expected"),
    [
        ("8046", "8140", "C34", "subtype"),
        ("8046", "8250", "C34", "subtype"),  # through 8140
        ("8046", "8075", "C34", "subtype"),  # through a rule for any site
        ("8250", "8260", "C34", "subtype"),  # variants of one disease
        ("8000", "9680", None, "subtype"),
        ("8312", "8320", "C64", "subtype"),
        ("8120", "8130", "C67", "subtype"),
        ("8500", "8522", "C50", "combination"),
        ("8201", "8522", "C50", "combination"),  # a subtype of a part
        ("8522", "8523", "C50", "combination"),
        ("8070", "8560", "C34", "combination"),
        ("8140", "8070", "C34", None),
        ("8250", "8071", "C34", None),
        ("8041", "8046", "C34", None),
        ("8500", "8520", "C50", None),
        ("8520", "8523", "C50", None),
        ("8046", "8140", "C50", None),
        ("8046", "8140", None, None),
        ("8140", "8140", "C34", None),
    ],
)
def test_default_relations_hold_both_ways(a, b, site, expected):
    hierarchy = read_hierarchy()
    assert hierarchy.relation(a, b, site) == hierarchy.relation(b, a, site) == expected


def test_an_empty_hierarchy_relates_nothing():
    assert Hierarchy().relation("8000", "8140", "C34") is None


def test_other_fields_need_neither_sites_nor_codes(tmp_path):
    hierarchy = load(tmp_path, "relation,code,members\nsubtype,Billing,Late fee | e-mail bill\n")
    assert hierarchy.relation("billing", "Late Fee", None) == "subtype"
    assert hierarchy.relation("Billing", "e-mail bill", "anywhere") == "subtype"
    assert hierarchy.relation("Late fee", "e-mail bill", None) is None


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("delimiter", [";", "\t", ","])
def test_files_saved_by_a_spreadsheet_load(tmp_path, encoding, delimiter):
    text = ",,,\r\nSite, Relation ,CODE,Members,\r\n\r\nc34,Subtype,8046,8140-8142|Épi,\r\n,,,\r\n"
    hierarchy = load(tmp_path, text.replace(",", delimiter), encoding)
    assert hierarchy.relation("8046", "8141", "C34") == "subtype"
    assert hierarchy.relation("8046", "épi", "C34") == "subtype"


def test_a_cycle_ends(tmp_path):
    hierarchy = load(tmp_path, HEADER + ",subtype,a,b\n,subtype,b,a\n")
    assert hierarchy.relation("a", "c", None) is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("site,relation,code\n", "no column 'members'"),
        (HEADER + "\nany,cousin,a,b\n", "Rule 1 .* 'cousin'"),
        (HEADER + "any,subtype,8140,\n", "Rule 1 .* has no members"),
        (HEADER + "any,subtype,8140,8145-8141\n", "runs backwards"),
        (HEADER + "any,subtype,8140,8141,8142\n", "line 2 has 5 cells"),
    ],
)
def test_a_bad_file_names_its_fault(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text)


def test_a_missing_file_is_an_input_error(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        read_hierarchy(tmp_path / "absent.csv")


@pytest.mark.parametrize("site", ["ANY", "any.", "\uff41\uff4e\uff59", "C34\u00a0C50"])
def test_a_site_is_read_however_it_is_typed(site, tmp_path):
    (tmp_path / "h.csv").write_text(f"site,relation,code,members\n{site},subtype,a,b\n", "utf-8")
    assert read_hierarchy(tmp_path / "h.csv").relation("a", "b", "C50") == "subtype"
