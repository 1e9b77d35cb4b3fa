"""Monitoring, sampling, auditing, renewing and comparing, as commands."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.stats import binom, binomtest

import demur
from demur.abstention.bound import lower_bound
from demur.abstention.certificate import Certificate
from demur.abstention.decisions import Decisions
from demur.abstention.policy import Policy
from demur.abstention.search import TuningResult
from demur.audit.comparison import compare_answers
from demur.audit.independence import are_own_codes
from demur.audit.metrics import Answers
from demur.audit.sampling import cases_to_prove
from demur.cli import main
from tests.tickets import NAME, TINY, tickets

TASKS = ["team", "topic", "plan"]


def verdict(*arguments):
    """The exit status and the output."""
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    return result.exit_code, result.output


@pytest.fixture(scope="module")
def feed(tmp_path_factory):
    """South's tickets have many words that the model never saw."""
    table = tickets(5000, seed=2)
    south = table.index >= 3500
    table["laboratory"] = np.where(south, "South <b>", "North")
    table["date"] = np.where(table.index % 2, "2026-11-30", "2026-12-01")
    table.loc[south, "text"] += f" courier parcel crash late invoice, says Dr {NAME}"
    path = tmp_path_factory.mktemp("feed") / "feed.csv"
    table.to_csv(path, index=False)
    return path


def test_predict_withholds_what_has_drifted_as_python_does(
    model, classifier, feed, tmp_path, run, read
):
    said = run("predict", model, feed, "--out", tmp_path / "a.csv")
    run("predict", model, feed, "--out", tmp_path / "b.csv", "--no-drift-check")
    checked, plain, table = read(tmp_path / "a.csv"), read(tmp_path / "b.csv"), read(feed)
    north = table.laboratory == "North"
    assert "reports from SOUTH <B> guessed as" in said
    assert checked[north].equals(plain[north])
    assert (checked.team_reason == "drift").any()
    assert not (plain.team_reason == "drift").any()
    codes = classifier.predict(table.text, laboratories=table.laboratory)
    assert codes.team_reason.fillna("").tolist() == checked.team_reason.tolist()
    assert "laboratory" not in checked


def test_monitor_shows_the_change_and_exits_with_3(model, feed, data, tmp_path):
    assert verdict("monitor", model, data, "--out", tmp_path / "m.json")[0] == 0
    for name in ("m.json", "m.html"):
        assert verdict("monitor", model, feed, "--out", tmp_path / name)[0] == 3
        assert NAME.lower() not in (tmp_path / name).read_text().lower()
    found = json.loads((tmp_path / "m.json").read_text())
    assert found["by"]["laboratory and month"]["SOUTH <B>, 2026-11"]["reports"] == 750
    assert found["new_words"]["SOUTH <B>"]["courier"] == 1500
    assert found["by"]["laboratory"]["NORTH"]["unknown_words"] == 0
    assert "SOUTH &lt;B&gt;" in (tmp_path / "m.html").read_text()


def test_recertifying_takes_the_new_laboratory_on(model, classifier, feed, tmp_path, read):
    south = read(feed).query("laboratory != 'North'")
    south[:1000].to_csv(tmp_path / "coded.csv")
    status, said = verdict("recertify", model, tmp_path / "coded.csv", "--out", tmp_path / "m2")
    renewed = demur.load(tmp_path / "m2")
    lost = [task for task in TASKS if not renewed.outcomes[task].threshold]
    assert status == 3 * bool(lost), said
    assert renewed.model.weights_id == classifier.model.weights_id
    assert renewed.model.id != classifier.model.id
    assert not (renewed.predict(south.text[1000:]).team_reason == "drift").any()


def test_a_task_without_labels_is_lost_in_recertifying(model, fresh, tmp_path):
    fresh[["text", "team"]].to_csv(tmp_path / "coded.csv")
    status, said = verdict("recertify", model, tmp_path / "coded.csv", "--out", tmp_path / "m2")
    assert status == 3
    assert "do not prove the promise for topic, plan" in said
    assert demur.load(tmp_path / "m2").predict(fresh.text).team.notna().mean() > 0.9


def test_a_blind_sample_goes_back_to_evaluate(model, classifier, training, tmp_path, run, read):
    new = tickets(3000, seed=3)
    pd.concat([training[:200], new, new[:5].assign(id="x", text="")]).to_csv(tmp_path / "all.csv")
    run("sample", model, tmp_path / "all.csv", "--group", "customer", "--out", tmp_path / "s.csv")
    drawn = read(tmp_path / "s.csv")
    assert list(drawn) == ["id", "text", "patient_id", "coded_only", *TASKS]
    assert (drawn[TASKS] == "").all(axis=None)
    assert set(drawn.id) <= set(new.id)
    assert not drawn.id.is_monotonic_increasing
    drawn[TASKS] = new.set_index("id").loc[drawn.id, TASKS].to_numpy()
    drawn.to_csv(tmp_path / "s.csv")
    audit = ["evaluate", model, tmp_path / "s.csv", "--out", tmp_path / "a.json", "--check"]
    assert verdict(*audit)[0] == 0
    assert json.loads((tmp_path / "a.json").read_text())["tasks"]["team"]["verdict"] == "met"
    assert "sample --all" in run("recertify", *audit[1:3], "--out", tmp_path / "m2", fails=True)
    drawn.assign(team="billing").to_csv(tmp_path / "s.csv")
    assert (verdict(*audit)[0], verdict(*audit[:-1])[0]) == (3, 0)


@pytest.mark.parametrize("accuracy", [0.978, 0.99])
def test_the_default_size_has_its_power(accuracy):
    size = cases_to_prove(accuracy, 0.97)

    def power(size):
        right = np.arange(size + 1)
        return binom.pmf(right, size, accuracy) @ (lower_bound(right, size) >= 0.97)

    assert power(size * 3 // 4) < 0.8 <= power(size)


def test_the_models_own_codes_prove_nothing(model, data, tmp_path, run):
    run("predict", model, data, "--out", tmp_path / "codes.csv")
    labelled = [model, data, "--labels", tmp_path / "codes.csv"]
    status, said = verdict("evaluate", *labelled, "--out", tmp_path / "a.json", "--check")
    assert status == 3
    assert "labels not independent" in said
    assert '"met"' not in (tmp_path / "a.json").read_text()
    assert "own codes" in run("recertify", *labelled, "--out", tmp_path / "m2", fails=True)


@pytest.mark.parametrize(
    ("errors", "confidence", "copied"),
    [(0, 0.98, True), (1, 0.98, True), (8, 0.98, False), (8, 0.9, False), (0, 0.999, False)],
)
def test_agreement_can_be_too_good_to_be_true(errors, confidence, copied):
    results = {"team": TuningResult(0.97, "met", accuracy=0.98)}
    certificate = Certificate("", "", {"team": 0.97}, results, Policy())
    labels, zeros = (np.arange(1000) < errors)[:, None], np.zeros((1000, 1), int)
    decisions = Decisions(zeros, zeros + confidence, zeros[:, 0], zeros + 1, zeros[:, 0])
    assert are_own_codes(certificate, zeros, decisions, labels) == copied


def test_labels_that_are_blank_just_where_the_model_abstains_are_its_own(classifier, fresh):
    codes = classifier.predict(fresh.text[:250])
    figures = demur.evaluate(classifier, fresh.text[:250], codes[["topic"]])
    assert figures["tasks"]["topic"]["verdict"] == "labels not independent"


def test_a_sample_to_recertify_on_has_the_drifted_reports_too(model, feed, tmp_path, run, read):
    run("sample", model, feed, "--all", "--size", 1000, "--out", tmp_path / "s.csv")
    drawn = read(tmp_path / "s.csv")
    assert "coded_only" not in drawn
    assert (drawn.laboratory == "North").mean() == pytest.approx(0.7, abs=0.05)


def test_monitor_shows_nothing_that_one_patient_alone_has(model, fresh, tmp_path, run):
    own = fresh.index < 8
    table = fresh.assign(
        text=fresh.text + np.where(own, " hiv", ""), patient_id=fresh.customer.mask(own, NAME)
    )
    table.to_csv(tmp_path / "in.csv")
    run("monitor", model, tmp_path / "in.csv", "--by", "patient_id", "--out", tmp_path / "m.json")
    assert not any(word in (tmp_path / "m.json").read_text() for word in ("hiv", NAME))


def test_copies_count_once_in_an_audit(classifier, fresh):
    copies = pd.concat([fresh[:15]] * 20, ignore_index=True)
    texts = copies.text + " S21-" + (4000 + copies.index).astype(str)
    figures = demur.evaluate(classifier, texts, copies[["team"]])
    assert figures["tasks"]["team"]["verdict"] == "too few cases to tell"


def test_training_reports_with_a_line_added_are_not_audited(classifier, training, fresh):
    reports = pd.concat([fresh, training[:500].assign(text=training.text + "\nSeen again")])
    assert demur.evaluate(classifier, reports.text, reports[TASKS])["left_out"] == 500


def test_compare_finds_the_worse_model(model, training, data, tmp_path):
    few = training[:70]
    demur.Classifier(**TINY).fit(few.text, few[["team"]]).save(tmp_path / "weak")
    out = ["--out", tmp_path / "c.json"]
    for models, status, better in (
        ((model, tmp_path / "weak"), 3, "first"),
        ((tmp_path / "weak", model), 0, "second"),
        ((model, model), 0, "can't tell"),
    ):
        assert verdict("compare", *models, data, *out)[0] == status
        assert json.loads(out[1].read_text())["tasks"]["team"]["better"] == better


def test_the_paired_test_is_mcnemars_and_counts_a_patient_once():
    def p_value(patients):
        def answers(coded):
            yes = np.ones(200, bool)
            return Answers(yes, coded, yes, yes, patients, yes, ~yes)

        first, second = np.arange(200) >= 6, (np.arange(200) < 6) | (np.arange(200) >= 22)
        return compare_answers(answers(first), answers(second), 0.05).coverage.p_value

    assert p_value(np.arange(200)) == pytest.approx(binomtest(6, 22).pvalue, abs=0.01)
    assert p_value(np.arange(200) // 6) > 0.3


def test_a_subsite_is_never_coded_without_its_site(training, fresh):
    labels = {"subsite": training.topic, "site": training.team}
    classifier = demur.Classifier(**TINY).fit(training.text, labels)
    assert classifier.predict(fresh.text).subsite.notna().any()
    codes = classifier.tune({"subsite": 0.97, "site": 0.9999}).predict(fresh.text)
    assert codes.site.isna().all()
    assert codes.subsite.isna().all()
