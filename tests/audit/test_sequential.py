import numpy as np
import pytest
from scipy import integrate, stats

from benchmarks.desk_audit import delays, suspended_years
from demur.audit.change_detection import ODDS_RATIO, THRESHOLD, find_fall
from demur.audit.confidence_sequence import confidence_bounds, excludes
from demur.audit.sequential import RunningAudit


def test_the_bounds_are_where_the_integrated_mixture_reaches_its_limit():
    def likelihood(accuracy):
        return stats.binom.pmf(190, 200, accuracy)

    prior = stats.beta(0.97 / 0.03, 1)
    mixture = integrate.quad(lambda p: likelihood(p) * prior.pdf(p), 0, 1, points=[0.95])[0]
    for bound in confidence_bounds(np.array([190]), np.array([200]), 0.97, 0.05):
        assert mixture / likelihood(bound[0]) == pytest.approx(20, rel=1e-4)


@pytest.mark.parametrize("accuracy", [0.9, 0.97, 0.995])
def test_the_truth_is_seldom_excluded_though_read_after_every_code(accuracy):
    right = (np.random.default_rng(0).random((600, 2000)) < accuracy).cumsum(1)
    assert excludes(accuracy, right, np.arange(1, 2001), 0.97, 0.05).any(1).mean() <= 0.05


def test_the_detector_equals_pages_recursion():
    right = np.random.default_rng(1).random(1500) < np.repeat([0.98, 0.9], [1000, 500])
    fallen = 0.97 / (0.97 + ODDS_RATIO * 0.03)
    total, start, at = 0.0, 0, -1
    while total < THRESHOLD:
        at += 1
        total += np.log(fallen / 0.97 if right[at] else (1 - fallen) / 0.03)
        if total <= 0:
            total, start = 0.0, at + 1
    assert find_fall(right, 0.97) == (start, at)


def test_a_good_model_is_seldom_suspended_and_a_fall_is_soon_found():
    rng = np.random.default_rng(0)
    assert suspended_years(0.975, 1000, rng) <= 0.05
    assert np.median(delays(0.9, 500, rng)) <= 150


def test_verdicts():
    def verdict(*runs):
        right = np.concatenate([np.full(count, value) for count, value in runs])
        return RunningAudit(right, 0.97, 5).verdict

    assert verdict((0, True)) == verdict((50, True), (1, False)) == "too few cases to tell"
    assert verdict((5000, True)) == "met"
    assert verdict((5000, True), (7, False)) == "not met"  # though 99.9% are right
    assert verdict((7, False), (5000, True)) == "not met"
