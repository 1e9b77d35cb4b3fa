from dataclasses import replace

import numpy as np
import pytest
import torch

from demur.abstention.bound import RISK
from demur.abstention.decisions import Reason
from demur.abstention.held_out import HeldOut
from demur.abstention.screen import Screen, patients_needed
from demur.abstention.summary import summarise
from demur.abstention.tuning import tune
from demur.base.scores import Scores


def reports(count, seed, copies=1):
    """Task 0 is reportability, with "no" as class 1. Task 1 is always guessed as it is labelled."""
    rng = np.random.default_rng(seed)
    negative = rng.random(count) < 0.4
    odds = torch.tensor(rng.normal(np.where(negative, 5, -3), 2.2).repeat(copies)).float()
    negative, other = negative.repeat(copies), np.arange(count * copies) % 2
    scores = Scores.from_logits([torch.stack([0 * odds, odds], 1), 6 * torch.eye(2)[other]])
    labels = np.c_[negative, np.where(negative, -1, other)].astype(np.int32)
    return HeldOut.of(scores, summarise(scores), labels, np.arange(count).repeat(copies))


def missed(screen, fresh):
    return (screen.apply(fresh).held[:, 0] == 0)[(fresh.labels[:, 0] == 0)] & (
        fresh.guesses[fresh.labels[:, 0] == 0, 0] == 1
    )


@pytest.mark.parametrize("copies", [1, 3])
def test_more_than_the_allowed_share_is_lost_no_more_often_than_it_says(copies):
    fresh, screens = reports(100_000, 0), (reports(1500, seed, copies) for seed in range(1, 201))
    losses = [missed(Screen(0, 1).fit(each, 0.99), fresh).mean() for each in screens]
    assert np.mean(np.array(losses) > 0.01) <= RISK
    assert np.mean(losses) > 0.003  # so the cut is not needlessly strict


def test_too_few_patients_dismiss_nothing():
    few = reports(400, 0, copies=5)
    screen = Screen(0, 1).fit(few, 0.99)
    assert screen.least_margin is None
    assert patients_needed(0.99) == 299
    assert "takes 299 patients" in str(screen.result(few, np.zeros(len(few), bool), 0.99))


@pytest.fixture(scope="module")
def policy():
    held_out = reports(5000, 1)
    return tune(held_out, [2, 2], [0.97] * 2, screen=Screen(0, 1).fit(held_out, 0.99))[0]


def test_a_dismissed_report_gets_no_code_and_a_doubtful_one_goes_to_a_person(policy):
    fresh = reports(5000, 2)
    decisions = policy.decide(fresh)
    doubtful = (fresh.guesses[:, 0] == 1) & ~decisions.dismissed
    assert decisions.dismissed[fresh.labels[:, 0] == 1].mean() > 0.8
    assert set(decisions.reasons[decisions.dismissed, 1]) == {Reason.NOT_REPORTABLE}
    assert set(decisions.reasons[doubtful, 1]) == {Reason.MAY_NOT_BE_REPORTABLE}
    assert not decisions.done[doubtful].any()
    assert not decisions.auto[decisions.dismissed].any()


def test_a_dismissal_that_is_withdrawn_unsettles_the_other_tasks(policy):
    reasons = np.array([[Reason.DRIFT, Reason.NOT_REPORTABLE]])
    assert policy.propagate(reasons, np.array([[1, 0]])).tolist() == [[Reason.DRIFT] * 2]


def test_a_text_that_affirms_a_cancer_is_never_dismissed(policy):
    careful, fresh = replace(policy, screen=replace(policy.screen, needs_hold=True)), reports(99, 2)
    assert not careful.decide(fresh).dismissed.any()
    assert careful.decide(replace(fresh, held=fresh.held + Reason.NO_CANCER)).dismissed.any()


def test_codes_for_reports_that_are_not_reportable_count_as_errors():
    held_out = reports(5000, 1)
    held_out.labels[:500] = 1, -1  # many that look reportable are not
    results = tune(held_out, [2, 2], [0.8, 0.97], screen=Screen(0, 1).fit(held_out, 0.99))[1]
    assert results[1].coverage == 0
