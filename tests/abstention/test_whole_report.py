from dataclasses import replace

import numpy as np
import pytest
import torch

from demur.abstention.decisions import Reason
from demur.abstention.held_out import HeldOut
from demur.abstention.policy import TaskThreshold
from demur.abstention.summary import summarise
from demur.abstention.tuning import tune
from demur.base.scores import Scores


def reports(count, seed):
    """Three calibrated tasks. The last is too hard to be coded at all."""
    rng = np.random.default_rng(seed)
    errors = np.c_[rng.beta(0.3, 30, count), rng.beta(1.6, 25, count), np.full(count, 0.3)]
    logits = torch.tensor(np.log(np.dstack([1 - errors, errors]).clip(min=1e-9))).float()
    scores = Scores.from_logits(logits.unbind(1))
    labels = (rng.random(errors.shape) < errors).astype(np.int32)
    return HeldOut.of(scores, summarise(scores), labels, np.arange(count))


@pytest.fixture(scope="module")
def tuned():
    return tune(reports(7000, 0), [2] * 3, [0.97, 0.97, 0.97], required=[0, 1])


def test_only_the_required_tasks_decide_auto(tuned):
    fresh = reports(60_000, 1)
    decisions, right = tuned[0].decide(fresh), fresh.labels == 0
    assert decisions.auto.mean() > 0.15
    assert (decisions.reasons[decisions.auto, :2] == Reason.CODED).all()
    assert (decisions.reasons[:, 2] != Reason.CODED).all()
    assert right[decisions.auto, :2].all(1).mean() >= 0.97
    for task in (0, 1):
        assert right[decisions.reasons[:, task] == Reason.CODED, task].mean() >= 0.97
    assert tune(reports(3000, 0), [2] * 3, [0.97] * 3)[1][-1].status == "blocked"


def test_a_field_that_misses_its_own_cut_is_given_in_a_whole_report(tuned):
    fresh, policy = reports(5000, 1), tuned[0]
    loss = policy.gates.apply(fresh).expected_loss[:, 1]
    alpha = np.quantile(loss, 0.05) / 2
    strict = [policy.thresholds[0], TaskThreshold(alpha, [0]), policy.thresholds[2]]
    decisions = replace(policy, thresholds=strict).decide(fresh)
    coded = decisions.reasons[:, 1] == Reason.CODED
    assert coded.tolist() == (decisions.auto | (loss <= 2 * alpha)).tolist()
    assert coded.mean() > 0.15


def test_a_tasks_figures_count_those_codes(tuned):
    coded = tuned[0].decide(reports(7000, 0)).reasons[:, 1] == Reason.CODED
    assert tuned[1][1].coverage == pytest.approx(coded.mean(), abs=0.01)


def test_a_lower_promise_for_the_whole_does_not_cost_a_task_its_own():
    policy, results = tune(reports(7000, 0), [2] * 3, [0.9, 0.97, 0.97], required=[0, 1])
    assert not policy.whole_codes
    assert results[1].coverage > 0.2
