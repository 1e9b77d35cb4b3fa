import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

import demur

TASKS = ["team", "topic", "plan"]


def test_figures_equal_those_counted_from_the_predictions(classifier, fresh):
    figures = demur.evaluate(classifier, fresh.text, fresh[TASKS])
    codes = classifier.predict(fresh.text)
    topic, coded = figures["tasks"]["topic"], codes.topic.notna()
    assert topic["coverage"] == coded.mean()
    assert topic["accuracy"] == (codes.topic == fresh.topic)[coded].mean()
    assert topic["baseline_macro_f1"] == pytest.approx(
        f1_score(fresh.topic, codes.topic_guess, average="macro")
    )
    assert topic["risk_coverage"][-1] == {"coverage": 1, "accuracy": topic["baseline_accuracy"]}
    late = next(row for row in topic["classes"] if row["class"] == "late")
    assert late["precision"] == (fresh.topic[codes.topic == "late"] == "late").mean()
    assert late["abstention"] == pytest.approx(1 - coded[fresh.topic == "late"].mean())
    assert sum(cell["coded"] for cell in topic["confusion"]) == coded.sum()
    assert figures["tasks"]["plan"]["labelled"] == fresh.plan.count()
    assert figures["overall"]["coverage"] == codes.auto.mean()


def test_the_audit_has_three_verdicts_and_new_labels_are_errors(classifier, fresh):
    def verdict(rows, labels):
        return demur.evaluate(classifier, fresh.text[:rows], {"team": labels[:rows]})["tasks"][
            "team"
        ]["verdict"]

    assert verdict(600, fresh.team.str.upper()) == "met"
    assert verdict(30, fresh.team) == "too few cases to tell"
    assert verdict(600, np.where(fresh.index % 8, fresh.team, "never seen")) == "not met"


def test_training_reports_are_cross_fitted_or_left_out(classifier, training, fresh):
    figures = demur.evaluate(classifier, training.text, training[TASKS], training.customer)
    assert figures["cross_fitted"] == len(training)
    assert figures["tasks"]["topic"]["baseline_accuracy"] == np.mean(
        classifier.held_out.guesses[:, 1] == classifier.held_out.labels[:, 1]
    )
    assert figures["tasks"]["team"]["verdict"] == "too few cases to tell"
    mixed = demur.evaluate(
        classifier, [*training.text[:9], *fresh.text], {"team": [*training.team[:9], *fresh.team]}
    )
    assert (mixed["reports"], mixed["left_out"]) == (len(fresh), 9)
    with pytest.raises(demur.InputError, match="trained on all"):
        demur.evaluate(classifier, training.text[:9], training[TASKS][:9])


def test_copies_of_a_few_training_reports_are_not_cross_fitted(classifier, training, fresh):
    reports = pd.concat([fresh, *[training[:4]] * 300])
    figures = demur.evaluate(classifier, reports.text, reports[TASKS])
    assert (figures["reports"], figures["left_out"]) == (len(fresh), 1200)


def test_the_audit_sees_errors_in_one_patients_many_reports(classifier, fresh):
    crowded = fresh.index < 60
    labels, groups = {"team": fresh.team.mask(crowded, "other")}, fresh.id.mask(crowded, "one")
    team = demur.evaluate(classifier, fresh.text, labels, groups)["tasks"]["team"]
    assert team["verdict"] == "not met"
    assert team["accuracy_interval"][0] < team["accuracy"] < team["accuracy_interval"][1]
