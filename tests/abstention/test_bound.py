from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.stats import binomtest

from demur import InputError
from demur.abstention import bound, sequence, tuning
from demur.abstention.external import certify
from demur.abstention.held_out import HeldOut
from demur.abstention.joint import Target, next_alphas
from demur.abstention.search import ThresholdCurve, choose
from demur.abstention.structure import find_dependencies, find_exemptions
from demur.abstention.summary import summarise
from demur.abstention.tuning import tune
from demur.base.scores import Scores


@pytest.mark.parametrize(("right", "total"), [(0, 5), (99, 99), (343, 348), (7, 20)])
def test_the_bound_is_clopper_pearsons(right, total):
    expected = binomtest(right, total, alternative="greater").proportion_ci().low
    assert bound.lower_bound(right, total) == pytest.approx(expected)


def test_ninety_nine_cases_without_an_error_are_the_fewest_that_prove_it():
    assert bound.cases_needed(1.0, 0.97) == 99


def failure_rate(error_at, copies=1, runs=400, patients=1500):
    """How often the chosen rule is truly under 97%, when a case of rank u errs at this rate."""
    rng, cuts, failures = np.random.default_rng(0), np.linspace(0.025, 1, 40), 0
    fine, plan = np.linspace(0, 1, 4001), None
    for _ in range(runs):
        rank = rng.random(patients)
        right, owners = rng.random(patients) >= error_at(rank), np.arange(patients).repeat(copies)
        kept = [rank[owners] <= cut for cut in cuts]
        curve = ThresholdCurve.trace(cuts, kept, right[owners], np.full(len(owners), 0.99), owners)
        plan = plan or sequence.best_plan(curve.patients_expected, curve.patients, 0.97)
        chosen = cuts[sequence.certified(curve.patients_right, curve.patients, plan, 0.97)]
        failures += any(error_at(fine[fine <= cut]).mean() > 0.03 for cut in chosen[-1:])
    return failures / runs


@pytest.mark.parametrize(
    ("error_at", "copies"),
    [(lambda u: 0.0301 + 0 * u, 1), (lambda u: 0.0301 + 0 * u, 4), (lambda u: 0.06 * u**0.7, 1)],
    ids=["every rule just fails", "a patient's reports err together", "errors rise with coverage"],
)
def test_the_search_fails_no_more_often_than_it_says(error_at, copies):
    assert failure_rate(error_at, copies) <= bound.RISK


@pytest.mark.parametrize("rate", [0.002, 0.015, 0.025])
def test_a_plan_risks_no_more_than_is_allowed_and_tests_as_a_plain_loop_does(rate):
    total = np.arange(20, 3000, 15)
    plan = sequence.best_plan(total * (1 - rate), total, 0.97)
    assert plan.shares.sum() == pytest.approx(1)
    assert not plan.shares[~plan.tested].any()
    right = total - np.random.default_rng(0).binomial(15, rate, len(total)).cumsum()
    expected, held = np.zeros(len(total), bool), 0.0
    for i in np.flatnonzero(plan.tested):
        held += plan.shares[i] * bound.RISK
        expected[i] = held > 0 and bound.lower_bound(right[i], total[i], held) >= 0.97
        held *= expected[i]
    assert sequence.certified(right, total, plan, 0.97).tolist() == expected.tolist()


def predictions(count, seed, classes=4):
    """Calibrated probabilities, with labels drawn from them."""
    rng = np.random.default_rng(seed)
    p = rng.dirichlet(np.full(classes, 0.06), count)
    return p, (p.cumsum(1) < rng.random((count, 1))).sum(1).clip(max=classes - 1)


@pytest.mark.parametrize("count", [2500, 10_000])
def test_another_models_probabilities_keep_the_promise(count, monkeypatch):
    monkeypatch.setattr(tuning, "SPLIT_FROM", 10_000)
    abstainer = certify(*predictions(count, 0))
    p, labels = predictions(50_000, 1)
    answers = abstainer.answers(p)
    assert (answers == labels)[answers >= 0].mean() >= 0.97
    assert (answers >= 0).mean() > 0.55
    assert abstainer.outcome.accuracy >= 0.975
    assert abstainer.outcome.coverage == max(
        t.coverage for t in abstainer.outcome.trials if t.feasible and not t.settings
    )


def test_a_bad_class_does_not_hide_in_a_good_average():
    rng = np.random.default_rng(0)
    guesses = rng.choice(3, 4000, p=[0.49, 0.49, 0.02])
    labels = np.where((guesses == 2) & (rng.random(4000) < 0.5), 0, guesses)
    p = np.eye(3)[guesses] * 0.97 + 0.01
    assert set(certify(p, labels).answers(p)) == {0, 1, -1}


def test_rare_classes_that_are_right_together_are_opened():
    labels = np.append(np.arange(1000) % 2, 2 + np.arange(200) % 50)
    p = np.eye(52)[labels] * 0.948 + 0.001
    assert (certify(p, labels).answers(p) == labels).all()


def test_a_poor_class_is_coded_only_where_it_is_sure():
    rng = np.random.default_rng(0)
    guesses = rng.choice(3, 6000, p=[0.47, 0.47, 0.06])
    sure = (guesses < 2) | (rng.random(6000) < 0.5)
    right = rng.random(6000) < np.where(sure, 0.995, 0.75)
    chance = np.where(sure, 0.99, 0.8)[:, None]
    p = np.where(np.eye(3)[guesses], chance, (1 - chance) / 2)
    answers = certify(p, np.where(right, guesses, (guesses + 1) % 3)).answers(p)
    assert ((answers >= 0) == sure).all()


def test_the_patients_that_optuna_searches_on_are_not_in_the_bound(monkeypatch):
    monkeypatch.setattr(tuning, "SEARCH_FROM", 2000)
    p, labels = predictions(4000, 0)
    outcome = certify(p, labels).outcome
    assert len({each.settings for each in outcome.trials if each.settings}) > 10
    coded = round(outcome.coverage * 3200)
    expected = bound.lower_bound(round(outcome.accuracy * coded), coded)
    assert outcome.lower_bound == pytest.approx(expected)


def test_too_little_evidence_codes_nothing_and_says_how_much_is_missing():
    labels = np.arange(60) % 2
    p = np.eye(2)[labels] * 0.98 + 0.01
    abstainer = certify(p, labels)
    assert (abstainer.answers(p) == -1).all()
    assert abstainer.outcome.status == "too little evidence"
    assert 30 <= abstainer.outcome.more_reports <= 60


def test_copies_of_a_few_patients_are_not_evidence():
    labels = np.arange(2000) % 2
    p = np.eye(2)[labels] * 0.98 + 0.01
    assert certify(p, labels).outcome.coverage == 1
    assert certify(p, labels, groups=np.arange(2000) % 40).outcome.coverage == 0


def test_errors_cannot_hide_in_patients_with_many_reports():
    guesses, groups = np.arange(2000) % 2, np.minimum(np.arange(2000), 1920)
    p = np.eye(2)[guesses] * 0.98 + 0.01
    assert (
        certify(p, np.where(groups == 1920, 1 - guesses, guesses), groups).outcome.status
        == "not met"
    )


def test_one_patient_does_not_open_a_class():
    labels = np.append(np.arange(1000) % 2, [2] * 30)
    p = np.eye(3)[labels] * 0.97 + 0.01
    assert set(certify(p, labels, np.minimum(np.arange(1030), 1000)).answers(p)) == {0, 1, -1}


def test_a_modest_promise_can_be_met():
    guesses = np.arange(2000) % 2
    labels = np.where(np.arange(2000) % 9, guesses, 1 - guesses)
    assert certify(np.eye(2)[guesses] * 0.8 + 0.1, labels, accuracy=0.8).outcome.coverage > 0.95


def test_a_weak_model_is_reported_as_such():
    p, _ = predictions(2000, 0)
    assert certify(p, np.arange(2000) % 4).outcome.status == "not met"


def test_the_bound_overrides_the_aim():
    right = np.arange(200) % 50 > 0  # 98% right, which 200 cases can't prove
    curve = ThresholdCurve.trace(
        np.ones(1), [np.ones(200, bool)], right, np.ones(200), np.arange(200)
    )
    assert choose(curve, 0.97, seed=0) is None


@pytest.mark.parametrize(
    ("p", "labels"), [([[0.5, 0.9]], [0]), ([[0.5, 0.5]], ["a"]), ([0.5, 0.5], [0])]
)
def test_bad_probabilities_are_refused(p, labels):
    with pytest.raises(InputError):
        certify(p, labels)


def test_minus_one_must_be_explained_and_an_unseen_label_is_an_error():
    numbers = np.arange(2000) % 2
    p, gap = np.eye(2)[numbers] * 0.8 + 0.1, np.arange(2000) % 10 < 2
    with pytest.raises(InputError, match="minus_one='missing' or 'unseen'"):
        certify(p, np.where(gap, -1, numbers))
    names = np.array(["a", "b"], object)[numbers]
    for meaning, label, status in (("missing", None, "met"), ("unseen", "c", "not met")):
        assert certify(p, np.where(gap, -1, numbers), minus_one=meaning).outcome.status == status
        assert certify(p, np.where(gap, label, names), classes=["a", "b"]).outcome.status == status


def test_easy_reports_do_not_pay_for_codes_that_are_as_likely_wrong():
    rng, unsure = np.random.default_rng(0), np.arange(5000) % 50 == 0
    first = np.where(unsure, 0.55, 0.999)
    p = np.column_stack([first, 1 - first])
    answers = certify(p, (unsure & (rng.random(5000) < 0.5)).astype(int)).answers(p)
    assert ((answers == -1) == unsure).all()


@pytest.mark.parametrize(
    ("own_margin", "own_errs", "status"),
    [(4, False, "met"), (4, True, "too little evidence"), (7, False, "too little evidence")],
    ids=["alike", "less accurate", "surer"],
)
def test_other_networks_do_not_vouch_for_one_that_is_unlike_them(own_margin, own_errs, status):
    rng, own = np.random.default_rng(0), np.arange(3000) < 80
    margins = rng.normal(np.where(own, own_margin, 4), 0.5)
    scores = Scores.from_logits([torch.tensor(np.c_[margins, 0 * margins]).float()])
    order = np.argsort(np.argsort(-margins[own]))
    wrong = np.r_[(order % 10 == 0) & own_errs, margins[~own] < 2.7]
    held_out = HeldOut.of(scores, summarise(scores), wrong.astype(int)[:, None], np.arange(3000))
    assert tune(replace(held_out, deployed=own), [2], [0.97])[1][0].status == status


def test_a_nearly_constant_task_is_not_determined_by_the_others():
    fine = np.arange(1000) % 10
    found = find_dependencies(np.stack([fine, fine // 5, np.arange(1000) < 7], 1), [10, 2, 2])
    assert [(each.fine, each.coarse, each.parents) for each in found] == [(0, 1, [0] * 5 + [1] * 5)]
    assert found[0].contradicted(np.array([[7, 0, 0], [7, 1, 0]])).tolist() == [True, False]


def test_labels_missing_at_random_exempt_nothing():
    rng = np.random.default_rng(0)
    guesses = rng.integers(30, size=(3000, 3))
    labelled = np.stack([guesses[:, 0] >= 0, rng.random(3000) < 0.05, guesses[:, 0] > 1], 1)
    assert [(e.task, e.by, e.classes) for e in find_exemptions(guesses, labelled)] == [
        (2, 0, [0, 1])
    ]


@pytest.mark.parametrize(
    ("target", "accuracy", "abstention", "factor"),
    [
        (Target(0.975, None), 0.972, 0.3, None),
        (Target(0.975, None), 0.999, 0.0, None),
        (Target(0.975, None), 0.985, 0.3, 1.1),
        (Target(0.975, None), 0.5, 0.3, 0.8),
        (Target(None, 0.2), 0.5, 0.203, None),
        (Target(None, 0.2), 0.99, 0.6, 1.25),
        (Target(None, 0.2), 0.99, 0.0, 0.8),
        (Target(0.975, 0.2), 0.99, 0.1, None),
        (Target(0.975, 0.2), 0.99, 0.5, 1.25),
        (Target(0.975, 0.2), 0.9, 0.1, 0.8),
    ],
)
def test_joint_mode_adjusts_alpha_until_the_target_is_met(target, accuracy, abstention, factor):
    alphas = next_alphas([1.0], [target.miss(accuracy, abstention)], epochs=1, planned=1)
    assert alphas == (factor and pytest.approx([factor]))
