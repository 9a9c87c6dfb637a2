"""The test of calibration rejects calibrated predictions at its stated rate, and others more."""

from itertools import product

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import binom

from omnitron.metrics import calibration_test, smooth_calibration_error
from omnitron.metrics._sample import Observations
from omnitron.metrics._smooth import CELLS_PER_LOGIT, _cells

TRIALS = 300
# A test that rejects at exactly 5% leaves this range with probability under 1e-3.
FEWEST, MOST = binom.interval(0.999, TRIALS, 0.05)


def rejections(p, truth, weights=None, trials=TRIALS, **options):
    rng = np.random.default_rng(0)
    options |= {"n_resamples": 19, "sample_weight": weights, "random_state": rng}
    draws = (rng.random(len(p)) < truth for _ in range(trials))
    return sum(calibration_test(y, p, **options).rejected for y in draws)


@pytest.mark.parametrize(
    "p",
    [np.linspace(0.05, 0.95, 12), np.linspace(0, 1, 2000), np.geomspace(1e-4, 1e-2, 1000)],
    ids=["few rows", "many rows to a cell", "rare events"],
)
def test_false_alarms_come_at_the_stated_rate(p):
    assert FEWEST <= rejections(p, p) <= MOST


def test_false_alarms_come_at_the_stated_rate_under_importance_weights():
    p, weights = np.linspace(0, 1, 200), np.tile([0.5, 1.5, 4, 30], 50)
    assert FEWEST <= rejections(p, p, weights) <= MOST


def test_whole_survey_weights_need_their_kind_stated():
    p, weights = np.linspace(0, 1, 200), np.tile([100, 900], 100)
    assert rejections(p, p, weights, weight_kind="importance") <= MOST
    assert rejections(p, p, weights, trials=20) == 20


def test_overconfidence_is_found_though_the_mean_is_right():
    p = np.linspace(0, 1, 2000)
    assert rejections(p, 0.2 + 0.6 * p, trials=50) >= 45


def test_ties_count_against_rejection():
    assert calibration_test([1], [0.5]).pvalue == 1
    assert calibration_test([0, 1], [0, 1]).pvalue == 1


def test_one_level_gives_the_binomial_p_value():
    result = calibration_test([0.6], [0.5], sample_weight=[100], n_resamples=9999)
    # Four standard errors of the simulation.
    assert result.pvalue == pytest.approx(2 * binom.sf(59, 100, 0.5), abs=0.01)


@pytest.mark.parametrize("y", [[1, 0, 0, 1, 0], [0, 1, 1, 0, 1], [1, 1, 0, 0, 1]])
def test_few_weighted_rows_get_the_p_value_of_listing_every_outcome(y):
    p, weights = expit(np.array([-1, -0.5, 0, 0.25, 1.5])), [0.5, 1, 0.25, 1, 0.5]  # not rounded
    outcomes = np.array(list(product([0, 1], repeat=5)))
    errors = np.array(
        [smooth_calibration_error(each, p, sample_weight=weights) for each in outcomes]
    )
    result = calibration_test(y, p, sample_weight=weights, n_resamples=3999)
    exact = np.where(outcomes, p, 1 - p).prod(axis=1)[errors >= result.statistic].sum()
    assert result.pvalue == pytest.approx(exact, abs=0.032)  # four standard errors


def test_a_cell_rounds_a_prediction_by_1_in_256_and_a_weight_by_a_sixth_of_an_octave():
    p, weights = np.linspace(0, 1, 60), np.geomspace(1e-11, 1, 60)
    data = Observations(np.ones(61), np.r_[p, 0.5], np.r_[weights, 0], are_counts=False)
    steps, rounded, counts, _, _ = _cells(data)
    assert counts.tolist() == [1] * 60
    assert np.abs(expit(steps / CELLS_PER_LOGIT) - p).max() <= 1 / 256
    assert np.abs(np.log2(rounded / weights)).max() <= 1 / 6


def test_a_tie_counts_however_its_sum_was_rounded():
    """Either label on a fair coin gives the same error, so every outcome is as large or larger."""
    for n in range(3, 30, 2):
        weights = np.r_[np.full(n, 0.5 ** (1 / 3)), 1]
        y, p = np.r_[np.arange(n) % 2, 1], np.r_[np.full(n, 0.5), 1]
        assert calibration_test(y, p, sample_weight=weights, n_resamples=19).pvalue == 1


def test_an_impossible_label_is_rejected():
    assert calibration_test([1, 0, 0], [0, 0, 0]) == (pytest.approx(1 / 3), 0.001, True)


def test_the_statistic_is_the_exact_smooth_error():
    y, p = [0, 1, 1, 0], [0.1, 0.1001, 0.7, 0.8]
    assert calibration_test(y, p).statistic == smooth_calibration_error(y, p)


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ([0.5, 1], {}, r"y\[0\] = 0.5, but y must be 0 or 1"),
        ([0, 1], {"n_resamples": 18}, "can never reject"),
        ([0, 1], {"false_alarm_rate": 1.5}, "false_alarm_rate must be at most"),
        ([0, 1], {"weight_kind": "survey"}, "weight_kind must be"),
        ([0, 1], {"weight_kind": "counts", "sample_weight": [0.5, 0.5]}, "whole numbers"),
    ],
)
def test_what_cannot_be_tested_is_refused(y, options, message):
    with pytest.raises(ValueError, match=message):
        calibration_test(y, [0.3, 0.6], **options)
