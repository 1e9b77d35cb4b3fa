import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.decomposition import PCA

from demur.corpus.lookups import read_hierarchy
from demur.diagnosis.ale import choose_cohorts, principal_components, truncate
from demur.diagnosis.remedies import cross_fitted_causes, remedy_for
from demur.diagnosis.settings import CohortSettings
from demur.oncology.hierarchy import Hierarchy, relations


def test_the_components_are_scikit_learns():
    rng = np.random.default_rng(0)
    ale = (rng.normal(size=(200, 12)) * np.arange(1, 13) * (rng.random((200, 12)) < 0.5)).astype(
        "f4"
    )
    ours = principal_components(sparse.csr_array(ale), CohortSettings())
    theirs = PCA(0.9).fit(ale[:, ours.words].astype(float))
    np.testing.assert_allclose(ours.eigenvalues, theirs.explained_variance_)
    np.testing.assert_allclose(ours.loadings, theirs.components_.T, atol=1e-9)


def test_a_word_must_lead_somewhere_and_weigh_enough():
    ale = sparse.csr_array(np.array([[9, 8, 0, 0], [0, 8, -10, 0], [0, 0, 0, 0.05]], "f4"))
    assert truncate(ale, top_words=1, threshold=0.01).tolist() == [2, 0]


def test_a_cohort_is_built_as_in_the_paper():
    groups = [
        ("lung", True, "a", "a", None, 9),
        ("lung", True, "a", "a", "low confidence", 9),
        ("lung", True, "b", "a", None, 3),
        ("lung", True, "c", "a", None, 1),
        ("lung", False, "b", "b", None, 3),
        ("skin", True, "a", "a", None, 5),
    ]
    rows = [group[:5] for group in groups for _ in range(group[5])]
    cases = pd.DataFrame(rows, columns=["cohort", "cohort_right", "label", "guess", "reason"])
    (site, cohort), *others = choose_cohorts(
        cases, CohortSettings(count=1, classes=2, most_per_pair=4)
    ).items()
    assert (site, others) == ("lung", [])
    assert cohort.label.value_counts().to_dict() == {"a": 8, "b": 3}


@pytest.fixture
def planted(fresh):
    cases = {
        "noise": ("billing kon refund repay monthly sux", "crash"),
        "relative": ("technical mira crash freezes ban", "login"),
        "silent": ("shipping kon sux mira telt", "late"),
        "silent too": ("shipping kon sux mira telt lox", "broken"),
        "torn": ("billing refund repay kon invoice receipt yearly", "refund"),
        "torn too": ("billing refund repay kon invoice receipt yearly ban", "invoice"),
    }
    extra = pd.DataFrame(
        [(name, *case) for name, case in cases.items()], columns=["id", "text", "topic"]
    )
    return pd.concat([fresh, extra], ignore_index=True)


def test_diagnose_names_each_cause(run, read, model, planted, tmp_path):
    planted.to_csv(tmp_path / "in.csv", index=False)
    (tmp_path / "kin.csv").write_text("relation,code,members\nsubtype,login,crash\n")
    options = [
        "--task",
        "topic",
        "--hierarchy",
        tmp_path / "kin.csv",
        "--site",
        "team",
        "--out",
        tmp_path / "out",
    ]
    run("diagnose", model, tmp_path / "in.csv", *options)
    causes = read(tmp_path / "out" / "causes.csv").set_index("id")
    assert (causes.index[0], causes.cause.iloc[0]) == ("noise", "label_noise")
    assert "refund" in causes.evidence.iloc[0].split(";")[0].split(":")[1]
    assert causes.cause["relative"] == "hierarchy"
    assert set(causes.cause.filter(like="silent")) == {"insufficient_information"}
    assert set(causes.cause.filter(like="torn")) == {"conflicting_evidence"}
    assert (causes.cause == "label_noise").sum() == 1
    assert read(tmp_path / "out" / "loadings.csv").cohort.nunique() == 2


def test_a_wrong_training_label_is_found_by_cross_fitting(classifier, training):
    reports = training.assign(group=training.customer)
    row = reports.index[(reports.topic == "late") & ~reports.vague][0]
    reports.loc[row, "topic"] = "crash"
    causes = cross_fitted_causes(
        classifier.model, [reports[:700], reports[700:]], "topic", Hierarchy()
    )
    assert causes.id.tolist() == reports.id.tolist()
    assert remedy_for(
        "topic", Hierarchy(), causes=causes, drop=["label_noise"]
    ).ignore.tolist() == [row]
    assert causes.suspicion.idxmax() == row


def test_a_hierarchy_matches_in_any_spelling(tmp_path):
    (tmp_path / "kin.csv").write_text("site,relation,code,members\nC34.1,subtype,8140/3,M-84803\n")
    assert (
        relations(read_hierarchy(tmp_path / "kin.csv"), "histology")("8140.0", "8480", "c349")
        == "subtype"
    )
    assert relations(read_hierarchy(), "morphology")("8500/3", "8522/3", "C50") == "combination"


def test_site_rules_use_the_files_site_whatever_parts_the_cohorts(
    run, read, model, planted, tmp_path
):
    planted.assign(site="north").to_csv(tmp_path / "in.csv", index=False)
    (tmp_path / "kin.csv").write_text("site,relation,code,members\nnorth,subtype,login,crash\n")
    command = ["diagnose", model, tmp_path / "in.csv", "--task", "topic", "--out", tmp_path / "out"]
    run(*command, "--hierarchy", tmp_path / "kin.csv", "--site", "none")
    assert read(tmp_path / "out" / "causes.csv").set_index("id").cause["relative"] == "hierarchy"
    assert "no task 'teem'" in run(*command, "--site", "teem", fails=True)
