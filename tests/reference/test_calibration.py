"""The reference's calibration measures and multicalibrating learners, on worked examples."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from omnitron_reference import calibration, losses
from omnitron_reference.multicalibration import (
    agnostic_classifier,
    best_actions,
    calibrated_multiaccuracy,
    multicalibrate,
)
from omnitron_reference.population import Population
from tests import strategies

PARITY = Population(None, [1, 0, 0, 1])
FIRST_BIT = [0, 0, 1, 1]
SECOND_BIT = [0, 1, 0, 1]


def test_bias_lets_errors_cancel_and_calibration_error_does_not():
    population, p = Population(None, [1, 0], [1, 3]), [0.25, 0.5]
    assert calibration.bias(population, p) == 0.1875
    assert calibration.calibration_error(population, p) == 0.5625


@pytest.mark.parametrize(
    ("p", "y", "expected"),
    [([0.92, 0.92, 1, 1], [1, 1, 1, 0], 0.21), ([0.25] * 4 + [0.85], [1, 0, 0, 0, 0], 0.17)],
)
def test_binned_calibration_error(p, y, expected):
    bins = calibration.uniform_bins(p, 10)
    assert calibration.binned_calibration_error(Population(None, y), p, bins) == pytest.approx(
        expected
    )


def test_quantile_bins_keep_ties_together():
    population = Population(None, [0] * 4, [1, 1, 1, 3])
    assert calibration.quantile_bins(population, [0.2, 0.2, 0.1, 0.9], 2).tolist() == [0, 0, 0, 1]


def test_quantile_bins_go_by_the_middle_of_the_mass():
    population = Population(None, [0, 0], [5, 95])
    assert calibration.quantile_bins(population, [0.1, 0.9], 10).tolist() == [0, 5]


def test_smooth_calibration_error_of_two_near_predictions():
    """The residuals are ±0.55 and u can differ by only 0.1 between them."""
    error = calibration.smooth_calibration_error(Population(None, [1, 0]), [0.45, 0.55])
    assert error == pytest.approx(0.0275)


def test_multicalibration_sees_what_multiaccuracy_misses():
    p = [0.4, 0.4, 0.6, 0.6]
    assert calibration.multiaccuracy_error(PARITY, p, SECOND_BIT) == pytest.approx(0)
    assert calibration.multicalibration_error(PARITY, p, SECOND_BIT) == pytest.approx(0.2)


@pytest.mark.parametrize(("labels", "expected"), [(None, 0.25), (np.eye(2)[[1, 0, 0, 1]], 0.5)])
def test_partition_alpha_sums_over_the_values_of_the_label(labels, expected):
    assert calibration.partition_alpha(PARITY, FIRST_BIT, SECOND_BIT, labels) == expected


@given(st.data(), strategies.populations(), st.sampled_from([0.1, 0.03, 0.01]))
def test_boosting_reports_the_alpha_of_its_partition(data, population, alpha):
    tests = data.draw(strategies.bounded_tests(len(population)))
    partition = multicalibrate(population, tests, alpha)
    measured = calibration.partition_alpha(population, partition.cells, tests)
    assert partition.alpha == pytest.approx(measured, abs=1e-15)
    assert partition.alpha <= alpha


def test_boosting_takes_the_first_test_and_the_lowest_threshold_on_ties():
    partition = multicalibrate(Population(None, [0, 0.5, 1]), [[-1, 1], [0, 0], [1, -1]], 0.2)
    assert partition.rounds == [0]
    assert partition.p.tolist() == [0, 0.75, 0.75]


@given(st.data(), strategies.populations())
def test_calibrated_multiaccuracy_meets_its_target(data, population):
    tests = data.draw(strategies.bounded_tests(len(population)))
    p = calibrated_multiaccuracy(population, tests, 0.05).p
    assert calibration.multiaccuracy_error(population, p, tests) <= 0.05
    assert calibration.calibration_error(population, p) == pytest.approx(0, abs=1e-15)


def test_calibrated_multiaccuracy_gives_up_when_a_wide_bucket_undoes_its_steps():
    result = calibrated_multiaccuracy(Population(None, [0, 1]), [-1, 1], 0.25, bucket_width=1)
    assert (len(result.rounds), result.alpha) == (9, 0.5)


@pytest.mark.parametrize(("loss", "expected"), [(losses.squared, 0.54), (losses.absolute, 0.8)])
def test_one_label_distribution_serves_several_losses(loss, expected):
    """A smooth minimum is located to the square root of the rounding error."""
    population = Population(None, [0, 0, 0], [4, 3, 3])
    options = {"labels": [0, 0.8, 1], "label_probabilities": np.eye(3)}
    assert best_actions(population, [0, 0, 0], loss, **options) == pytest.approx(
        [expected] * 3, abs=1e-7
    )


def test_agnostic_classifier_says_one_at_a_half():
    assert agnostic_classifier([0.49, 0.5]).tolist() == [0, 1]


@given(st.data(), strategies.populations())
def test_smooth_calibration_error_lies_between_bias_and_calibration_error(data, population):
    """A constant u is Lipschitz, and calibration error allows any u. The solver is good to 1e-8."""
    p = data.draw(strategies.predictions(len(population)))
    error = calibration.smooth_calibration_error(population, p)
    assert calibration.bias(population, p) - 1e-8 <= error
    assert error <= calibration.calibration_error(population, p) + 1e-8
