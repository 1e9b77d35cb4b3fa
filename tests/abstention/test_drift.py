import numpy as np
import pytest

from demur.abstention.baseline import Baseline
from demur.abstention.decisions import Decisions, Reason
from demur.abstention.drift import DriftCheck
from demur.abstention.gates import Gates
from demur.abstention.novelty import NoveltyGate
from demur.abstention.policy import Policy
from demur.abstention.structure import Exemption, Prerequisite

GATE = NoveltyGate([[1.0]] * 3, min_ratio=0.75)


def reports(guesses, shift=0.0, seed=0):
    """Two tasks with the same guess. Only the first one's familiarity is shifted."""
    guesses = np.repeat(np.array(guesses)[:, None], 2, axis=1)
    familiarity = np.random.default_rng(seed).normal(1, 0.1, guesses.shape)
    familiarity[:, 0] -= shift
    declined = np.maximum.accumulate(familiarity < GATE.min_ratio, axis=1)
    reasons = np.where(declined, Reason.UNFAMILIAR, Reason.CODED)
    return guesses, Decisions(
        reasons, np.ones(guesses.shape), ~reasons.any(1), familiarity, np.zeros(len(reasons), bool)
    )


@pytest.fixture(scope="module")
def policy():
    guesses, held = reports(np.arange(900) % 3, seed=1)
    coded, deployed = held.reasons[:, 0] == 0, np.arange(900) < 300
    baseline = Baseline.fit(GATE, guesses[:, 0], held.familiarity[:, 0], coded, deployed)
    return Policy(Gates([], [GATE] * 2, [], []), [], None, [Prerequisite(1, 0)], [baseline] * 2)


def checked(policy, guesses, decisions, laboratories=None, size=10**9):
    check = DriftCheck(policy)
    for start in range(0, len(guesses), size):
        rows = slice(start, start + size)
        check.add(guesses[rows], decisions[rows], laboratories and laboratories[rows])
    return check.withhold(guesses, decisions, laboratories), check.drifted


@pytest.mark.parametrize("count", [1, 30, 100_000])
def test_another_mix_of_familiar_classes_is_no_drift(policy, count):
    assert checked(policy, *reports([2] * count))[1] == []


def test_a_drifted_class_is_withheld_with_what_rests_on_it(policy):
    classes = np.arange(600) % 3
    guesses, decisions = reports(classes, shift=0.15 * (classes == 1))
    after, drifted = checked(policy, guesses, decisions)
    assert [(each.laboratory, each.task, each.number) for each in drifted] == [(None, 0, 1)]
    assert drifted[0].codes == (after.reasons[:, 0] == Reason.DRIFT).sum()
    assert after.reasons[classes == 1].all()
    assert not after.auto[classes == 1].any()
    assert (after.reasons == decisions.reasons)[classes != 1].all()
    assert checked(policy, guesses, decisions, size=7)[1] == drifted


def test_a_small_laboratory_is_tested_alone_and_the_others_keep_their_codes(policy):
    new = np.arange(3000) < 60
    guesses, decisions = reports([0] * 3000, shift=0.15 * new)
    assert checked(policy, guesses, decisions)[1] == []
    after, drifted = checked(policy, guesses, decisions, np.where(new, "B", "A").tolist(), size=50)
    assert [each.laboratory for each in drifted] == ["B"]
    assert after.reasons[new].all()
    assert (after.reasons == decisions.reasons)[~new].all()


def test_reports_that_the_gate_stops_cost_the_others_nothing(policy):
    assert checked(policy, *reports([0] * 400, shift=0.9 * (np.arange(400) % 2)))[1] == []


def test_not_applicable_does_not_rest_on_a_declined_guess():
    policy = Policy(Gates([], [], [], [Exemption(task=1, by=0, classes=[0])]))
    before = np.array([[first, Reason.NOT_APPLICABLE] for first in (0, Reason.LOW_CONFIDENCE)])
    after = policy.propagate(before, np.zeros((2, 2), int))
    assert after[:, 1].tolist() == [Reason.NOT_APPLICABLE, Reason.LOW_CONFIDENCE]
