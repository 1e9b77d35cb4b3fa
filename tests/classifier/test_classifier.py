import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import demur
from demur.abstention.decisions import Reason
from demur.classifier.arguments import as_reports
from demur.classifier.inference import Inference
from demur.classifier.remedy import Remedy
from demur.models.mtcnn import training as loop
from demur.text.tokeniser import as_texts
from tests.tickets import TINY

QUICK = TINY | {"mode": "none", "epochs": 3}


def test_the_promise_holds_on_new_texts(classifier, fresh):
    codes = classifier.predict(fresh.text)
    for task in ("team", "topic"):
        assert (codes[task] == fresh[task])[codes[task].notna()].mean() >= 0.97
        assert codes[task].count() > 0.8 * len(fresh)
    assert codes.topic[fresh.vague].notna().mean() < 0.4
    assert codes.topic.isna().equals(codes.topic_reason.notna())
    assert codes.topic_guess.notna().all()


def test_a_task_that_a_text_never_carries_is_not_coded_and_does_not_block_auto(classifier, fresh):
    codes = classifier.predict(fresh.text)[fresh.team != "billing"]
    assert set(codes.plan_reason) == {"not applicable"}
    assert codes.auto.mean() > 0.7
    assert codes[codes.auto].topic.notna().all()


def test_what_is_unfamiliar_or_empty_is_declined(classifier):
    codes = classifier.predict(["", " \n", None, "the quick brown fox jumps over the dog", "word"])
    assert codes.team_reason.tolist() == ["empty text"] * 3 + ["unfamiliar"] * 2
    assert not codes.auto.any()


def test_a_code_that_contradicts_a_coarser_one_is_withheld(classifier, fresh):
    inference = Inference.of(classifier.model, as_texts(fresh.text))
    summary, decisions = inference.summary, inference.decisions
    assert (decisions.reasons[:, 1] == Reason.CODED).mean() > 0.8
    summary.choices[:, 0] = np.roll(summary.choices[:, 0], 1, axis=1)  # another team
    reasons = classifier.model.certificate.policy.decide(summary).reasons[:, 1]
    assert set(reasons) <= {Reason.CONTRADICTION, Reason.UNFAMILIAR}
    assert (reasons == Reason.CONTRADICTION).mean() > 0.8


@given(st.text(st.characters()))
def test_any_text_is_predicted_and_explained(classifier, text):
    explanation = classifier.explain([text], "topic")[0]
    assert explanation.guess == classifier.predict([text]).topic_guess[0]
    assert len(explanation.text) == len(text)
    assert all(explanation.text[span.start : span.end] == span.text for span in explanation.tokens)


def test_explanations_point_at_the_deciding_words(classifier):
    text = "kon Billing mira refund, sux lolt monthly reimburse"
    explanations = classifier.explain([text, text], "topic", target=["REFUND", "invoice"])
    for_refund, for_invoice = explanations
    assert for_refund.words(1)[0][0] in ("refund", "reimburse")
    assert dict(for_refund.words())["refund"] > dict(for_invoice.words())["refund"]
    assert "re" in for_refund.phrases[0].text
    assert list(explanations.table(3).words[0]) == [word for word, _ in for_refund.words(3)]


def test_a_stricter_promise_needs_no_new_training(classifier):
    again = demur.Classifier.from_model(classifier.model)
    again.held_out = classifier.held_out
    outcomes = again.tune({"topic": 0.9999}).outcomes
    assert outcomes["topic"].coverage == 0
    assert outcomes["team"].coverage == classifier.outcomes["team"].coverage


def test_an_interrupted_training_resumes_to_the_same_model(training, tmp_path, monkeypatch):
    def train(resume):
        batches = [as_reports(training.text, training[["topic"]])]
        return demur.Classifier(**QUICK).train(batches, ["topic"], resume=resume).model.id

    step, steps = loop.Trainer.step, []

    def counted(*arguments):
        steps.append(None)
        if len(steps) == 90:
            raise KeyboardInterrupt
        return step(*arguments)

    whole = train(None)
    monkeypatch.setattr(loop.Trainer, "step", counted)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path)
    assert train(tmp_path) == whole
    assert len(steps) == 90 + 41  # only the last epoch was done again
    next(tmp_path.glob("*.epoch")).write_bytes(b"cut short")
    assert train(tmp_path) == whole


def test_joint_mode_keeps_the_weights_that_it_reports(training, fresh):
    trained = demur.Classifier(**TINY | {"mode": "joint", "epochs": 12}).fit(
        training.text, training[["team", "topic"]]
    )
    assert trained.outcomes["team"].status == "met"
    codes = trained.predict(fresh.text)
    assert codes.topic.notna().mean() == pytest.approx(trained.outcomes["topic"].coverage, abs=0.07)
    assert codes.topic[fresh.vague].isna().mean() > 3 * codes.topic[~fresh.vague].isna().mean()


def test_the_baseline_never_abstains_and_keeps_the_training_spelling(training):
    labels = training.team.map({"billing": "C34.1", "technical": 8140, "shipping": "NA"})
    labels[::5] = labels[::5].replace("C34.1", "c341")
    codes = demur.Classifier(**QUICK).fit(training.text, {"site": labels}).predict(training.text)
    assert set(codes.site) == {"C34.1", "8140", "NA"}
    assert codes.auto.all()


def test_little_text_gets_a_schedule_that_does_not_learn_its_noise(training):
    reports = training[:400]
    noisy = reports.team.mask(
        reports.index % 3 == 0, reports.team.sample(frac=1, random_state=0).to_numpy()
    )
    trained = demur.Classifier(**QUICK | {"epochs": None}).fit(reports.text, noisy)
    assert len(trained.model.curves["final"]) == trained.model.settings.epochs < 24


def test_a_large_corpus_gets_one_split(training, monkeypatch):
    monkeypatch.setattr("demur.classifier.fitting.ONE_SPLIT_FROM", 1000)
    trained = demur.Classifier(**TINY).fit(training.text, training.team)
    assert list(trained.model.curves) == ["final"]
    assert len(trained.held_out) == 300


def test_remedies_change_what_is_learnt(training):
    def refund_probability(remedy):
        batches = [as_reports(training.text, training[["topic"]])]
        trained = demur.Classifier(**QUICK).train(batches, ["topic"], remedy=remedy)
        column = trained.model.classes["topic"].index("refund")
        return trained.probabilities(["billing ban refund repay kox"], "topic")[0, column]

    assert refund_probability(None) > 0.7
    assert refund_probability(Remedy("topic", ignore=(training.topic == "refund").to_numpy())) < 0.1
    assert refund_probability(Remedy("topic", related=lambda a, b, site: True, credit=1)) < 0.4


def test_numpy_settings_and_mixed_ids_are_taken_as_they_come(training):
    trained = demur.Classifier(np.float32(0.9), **TINY | {"seed": np.int64(1), "epochs": 1})
    trained.fit(training.text[:200], iter(training.team[:200]))
    assert trained.predict(["a", "b"], [7, "x1"]).id.tolist() == ["7", "x1"]


def test_a_failed_tuning_leaves_the_promise_as_it_was(model):
    loaded = demur.load(model)
    with pytest.raises(demur.InputError, match="held-out"):
        loaded.tune(0.8)
    assert set(loaded.accuracy.values()) == {0.97}


def test_a_handful_of_reports_gives_guesses_and_no_codes():
    trained = demur.Classifier(**TINY).fit(["a b", "c", "d e f", ""], ["x", "y", "x", "y"])
    assert trained.predict(["a"]).label_guess[0] in "xy"
    assert trained.outcomes["label"].status == "too little evidence"


@pytest.mark.parametrize(
    ("settings", "labels", "cause"),
    [
        ({}, ["x", "x", None], "single class"),
        ({}, ["x", "y"], "3 texts"),
        ({}, {"auto": "xyz"}, "can't be called 'auto'"),
        ({"epoch": 3}, "xyz", "epoch is not a setting"),
        ({"epochs": 0.5}, "xyz", "epochs must"),
        ({"accuracy": 97}, "xyz", "accuracy must"),
        ({"accuracy": {"site": 0.9}}, "xyz", "names 'site'"),
    ],
)
def test_bad_arguments_are_named(settings, labels, cause):
    with pytest.raises(demur.InputError, match=cause):
        demur.Classifier(**settings).fit(["a", "b", "c"], labels)


def test_prediction_needs_none_of_the_pipelines_libraries(model):
    code = (
        "import sys, json; sys.modules.update(dict.fromkeys(json.loads(sys.argv[2])));"
        "import demur; c = demur.load(sys.argv[1]); c.predict(['a']); c.explain(['a'], 'team')[0]"
    )
    absent = json.dumps(
        ["mlflow", "dvc", "great_expectations", "optuna", "pydantic", "sklearn", "click"]
    )
    assert subprocess.run([sys.executable, "-c", code, model, absent]).returncode == 0


def test_explanations_do_not_depend_on_the_batches(classifier, fresh, monkeypatch):
    texts, targets = fresh.text[:25], fresh.topic[:25]
    whole = classifier.explain(texts, "topic", targets)
    monkeypatch.setattr("demur.models.mtcnn.ensemble.BATCH_REPORTS", {"cpu": 8})
    joined = classifier.explain(texts, "topic", targets)
    assert [each.target for each in joined] == list(targets)
    assert [each.tokens for each in joined] == [each.tokens for each in whole]
    assert [each.phrases for each in joined] == [each.phrases for each in whole]
    assert joined.table().words.map(list).equals(whole.table().words.map(list))


def test_cross_fitting_stops_at_enough_held_out_reports(training, monkeypatch):
    monkeypatch.setattr("demur.classifier.fitting.ENOUGH_HELD_OUT", 900)
    made = demur.Classifier(**TINY | {"epochs": 1}).fit(training.text, training.team)
    assert list(made.model.curves) == ["fold 1", "fold 2", "final"]
    assert len(made.held_out) == 1000


def test_results_line_up_with_a_filtered_frame(classifier, fresh):
    some = fresh[fresh.team == "billing"]
    assert classifier.predict(some.text).index.equals(some.index)
    assert classifier.explain(some.text, "team").table().index.equals(some.index)
