import itertools
import re
from random import Random

import pandas as pd
import pytest

from demur.base.errors import InputError
from demur.corpus.lookups import read_hierarchy
from demur.corpus.synthetic import BATCH, generate
from demur.corpus.synthetic.cases import RATES, SIDES, Statement, Tumour, statements
from demur.corpus.synthetic.catalogue import COMMON, HISTOLOGIES, SITES, SYSTEMS, TAIL
from demur.corpus.synthetic.writer import Writer

TASKS = ["site", "subsite", "histology", "laterality", "behavior"]
LUNG_WORDS = {
    "8140": "adenocarcinoma",
    "8070": "squamous",
    "8041": "(?<!non-)small cell",
    "8046": "non-small cell",
    "8240": "carcinoid|neuroendocrine tumor",
}


@pytest.fixture(scope="module")
def demo():
    return pd.concat(generate(5000))


def test_batches_hold_exactly_n_rows_of_strings():
    batches = list(generate(BATCH + 3))
    assert [len(batch) for batch in batches] == [BATCH, 3]
    assert list(batches[1].columns) == ["id", "patient_id", "text", *TASKS, "planted_cause"]
    assert all(pd.api.types.is_string_dtype(dtype) for dtype in batches[1].dtypes)


def test_the_seed_alone_decides_the_reports(demo):
    pd.testing.assert_frame_equal(next(generate(50)), demo.head(50))
    other = next(generate(50, seed=1))
    for column in "id", "patient_id", "text":
        assert not other[column].isin(demo[column]).any()


def test_no_reports_is_refused():
    with pytest.raises(InputError, match="from 1"):
        next(generate(0))


def test_the_catalogue_has_the_papers_class_counts():
    assert len({site.code for site in SITES}) == 70
    assert len({code for site in SITES for code in site.subsites}) == 325
    assert len(HISTOLOGIES) == 599
    assert len({histology.name for histology in HISTOLOGIES.values()}) == 599
    assert {code for system in SYSTEMS.values() for code in system.histologies} == set(COMMON)
    assert len({*SIDES, "not paired"}) == 7


def test_the_mix_of_classes_is_a_registrys(demo):
    assert 0.41 < demo.site.isin(["C34", "C50"]).mean() < 0.49
    assert 0.01 < demo.histology.isin(list(TAIL)).mean() < 0.04
    assert set(demo.behavior) == set("0123")
    assert (demo.subsite.str[:3] == demo.site).all()
    counts = demo.groupby("site").histology.value_counts()
    assert set(counts["C34"].index[:4]) == {"8140", "8070", "8041", "8046"}
    assert set(counts["C50"].index[:4]) == {"8500", "8520", "8522", "8523"}


def test_a_patients_reports_share_their_labels(demo):
    assert demo.id.is_unique
    assert 1.8 < len(demo) / demo.patient_id.nunique() < 2.2
    assert (demo.groupby("patient_id")[TASKS].nunique() == 1).all(axis=None)


def test_texts_are_distinct_finished_and_free_of_codes(demo):
    assert demo.text.is_unique
    assert demo.text.str.contains("FINAL DIAGNOSIS").all()
    assert not demo.text.str.contains(r"[\[\]{}|#]|\bC\d\d|\b[89]\d{3}").any()
    words = demo.text.str.count(r"\S+")
    assert 440 < words.mean() < 540
    assert words.max() > 2 * words.min()


def test_every_cause_is_planted_and_most_reports_are_clean(demo):
    shares = demo.planted_cause.value_counts() / len(demo)
    assert set(shares.index) == set(RATES)
    assert 0.005 < shares["label_noise"] < 0.011
    assert 0.18 < shares.sum() < 0.28


def test_lung_reports_say_what_their_cause_claims(demo):
    lung = demo[(demo.site == "C34") & demo.histology.isin(list(LUNG_WORDS))]
    hierarchy = read_hierarchy()
    for text, label, cause in lung[["text", "histology", "planted_cause"]].fillna("").to_numpy():
        named = [code for code, word in LUNG_WORDS.items() if re.search(word, text.lower())]
        pairs = list(itertools.combinations({label, *named}, 2))
        related = any(hierarchy.relation(a, b, "C34") for a, b in pairs)
        assert related == (cause == "hierarchy")
        if cause == "":
            assert named == [label]
        elif cause == "label_noise":
            assert len(named) == 1 and label not in named
        elif cause == "insufficient_information":
            assert named == []
        elif cause == "conflicting_evidence":
            assert len(named) == 2 and label in named


def test_label_noise_leaves_no_mark_on_the_text():
    tumour = Tumour(1, SITES[0], "C001", "8070", "not paired", "3")
    clean = Writer(Random(0)).write(tumour._replace(histology="8140"), Statement(None, "8140"))
    assert Writer(Random(0)).write(tumour, Statement("label_noise", "8140")) == clean


def test_planted_pairs_agree_with_the_default_hierarchy():
    hierarchy = read_hierarchy()
    for site in SITES:
        for label, told in statements(SYSTEMS[site.system]).items():
            for statement in told:
                for code in {statement.named, statement.other} - {label, None}:
                    related = hierarchy.relation(label, code, site.code) is not None
                    assert related == (statement.cause == "hierarchy"), (
                        site.code,
                        label,
                        statement,
                    )
