"""The choices within a round of boosting, which the guarantees at the end do not pin down."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from omnitron.multicalibration import Linear, calibrated_multiaccuracy, multicalibrate
from omnitron.multicalibration._boosting import _merge
from omnitron.multicalibration._multiaccuracy import _nearest, _widest_buckets
from omnitron.multicalibration._partition import Sample
from omnitron_reference import multicalibration as reference
from omnitron_reference.population import Population
from tests.tables import unit_ball_table

ROUNDING = 1e-12  # means of a few hundred labels


def weighted_table(n, seed):
    return *unit_ball_table(n, 3, seed), np.random.default_rng(seed).choice([0.3, 1, 2], n)


def bucket_means(moved, width, y, weights):
    ids = np.unique(np.minimum(moved, 1 - 1e-12) // width, return_inverse=True)[1]
    return (np.bincount(ids, weights * y) / np.bincount(ids, weights))[ids]


def default_round(X, y, weights, p, alpha):
    """A least-squares step, then the widest buckets that keep half of its gain."""
    shares = weights / weights.sum()
    c = X[:, np.argmax(np.abs(shares * (y - p) @ X))]
    gamma, c = shares @ (c * (y - p)), c - shares @ c
    moved, gain = np.clip(p + gamma * c / (shares @ c**2), 0, 1), gamma**2 / (shares @ c**2)
    for power in range(2, int(-2 * np.log2(alpha))):
        new = bucket_means(moved, 2.0**-power, y, weights)
        if shares @ ((y - p) ** 2 - (y - new) ** 2) >= gain / 2:
            return new
    return bucket_means(moved, alpha**2, y, weights)


@pytest.mark.parametrize("seed", range(4))
def test_default_rounds_are_least_squares_steps_in_the_widest_buckets(seed):
    X, y, weights = weighted_table(500, seed)
    options = {"alpha": 1e-4, "sample_weight": weights}
    p = np.full(len(y), np.average(y, weights=weights))
    for rounds in range(1, 13):
        fit = calibrated_multiaccuracy(X, y, Linear(rescale=False), max_rounds=rounds, **options)
        if fit.n_rounds == rounds:
            p = default_round(X, y, weights, p, 1e-4)
        assert_allclose(fit.predict(X), p, atol=ROUNDING)
    assert fit.n_rounds > 3


@pytest.mark.parametrize("seed", range(3))
def test_boosting_on_dozens_of_weighted_rows_equals_the_reference(seed):
    X, y, weights = weighted_table(40, seed)
    fit = multicalibrate(X, y, Linear(rescale=False), alpha=0.0314159, sample_weight=weights)
    twin = reference.multicalibrate(Population(None, y, weights), X, alpha=0.0314159)
    assert_allclose(fit.predict(X), twin.p, atol=ROUNDING)
    assert_allclose(fit.mass, np.bincount(fit.cells(X), weights) / weights.sum(), atol=ROUNDING)


@pytest.mark.parametrize("seed", range(3))
def test_no_two_cells_have_means_in_one_bin_of_width_alpha(seed):
    X, y, weights = weighted_table(300, seed)
    means = multicalibrate(X, y, Linear(), alpha=1 / 64, sample_weight=weights).means
    assert len(means) > 8
    assert np.all(np.diff(np.minimum(np.floor(64 * means + ROUNDING), 63)) > 0)


def test_halves_merge_only_within_a_bin_and_an_empty_one_follows_its_sibling():
    assert_array_equal(_merge(np.array([0.1, 0.3, 0.2, 0.6, np.nan, 1]), 4), [0, 1, 0, 2, 3, 3])


def test_only_the_round_that_was_undone_is_dropped():
    X, y, weights = weighted_table(200, 0)
    options = {"alpha": 1e-4, "bucket_width": 0.02, "sample_weight": weights}
    fit = calibrated_multiaccuracy(X, y, Linear(), **options)
    assert fit.n_rounds > 0
    assert fit.alpha > 1e-4
    assert_allclose(np.bincount(fit.cells(X), weights) / weights.sum(), fit.mass, atol=ROUNDING)


def test_rounds_that_go_in_a_circle_are_dropped():
    X, y = [[1, 0, 0], [1, 1, 1], [2, 2, 2], [1, 2, 1], [0, 2, 0]], [1, 0, 1, 1, 1]
    fit = calibrated_multiaccuracy(X, y, Linear(), alpha=1e-4, bucket_width=0.25)
    assert (fit.n_rounds, fit.means.tolist()) == (0, [0.8])


@pytest.mark.parametrize("fit", [multicalibrate, calibrated_multiaccuracy])
def test_a_violation_of_exactly_alpha_needs_no_round(fit):
    partition = fit([[-1], [1]], [0.25, 0.75], Linear(rescale=False), alpha=0.25)
    assert (partition.n_rounds, partition.alpha) == (0, 0.25)


def test_a_cut_parts_values_that_are_one_float_apart():
    X, y = [[-1], [-1], [1 - 2**-53], [1]], [0.5, 0.5, 0, 1]
    partition = multicalibrate(X, y, Linear(rescale=False), alpha=0.01, sample_weight=[1, 1, 2, 3])
    assert partition.predict(X)[3] == 1


def test_a_row_without_weight_makes_no_cell():
    X, y, weights = weighted_table(60, 0)
    weights[::2] = 0
    options = {"bucket_width": 1e-4, "sample_weight": weights, "max_rounds": 2}
    assert np.all(calibrated_multiaccuracy(X, y, Linear(), **options).mass > 0)


@pytest.mark.parametrize("power", range(2, 28))
def test_every_width_is_tried_down_to_alpha_squared(power):
    sample = Sample([[0], [1]], [0, 1], Linear(), 1e-4, None, None)
    width = _widest_buckets(sample, np.array([0, 2.0**-power]), 0.75 * sample.total / 2)
    assert width == (2.0**-power if power < 26 else 1e-4**2)


def test_an_empty_bucket_joins_the_nearest_and_the_lower_on_a_tie():
    assert_array_equal(_nearest(np.array([1, 5, 8]), np.arange(10)), [0, 0, 0, 0, 1, 1, 1, 2, 2, 2])


def test_the_lowest_occupied_bucket_counts_toward_the_gain():
    sample = Sample([[0], [1]], [1, 0], Linear(), 0.01, None, None)
    assert _widest_buckets(sample, np.array([0.3, 0.6]), 1) == 0.25


def test_the_default_limit_on_rounds_is_beyond_both_theorems():
    assert Sample([[0]], [0], Linear(), 0.125, None, None).max_rounds > 1 / (2 * 0.125**2)


@pytest.mark.parametrize(("allowed", "refused"), [(1e-9, 9e-10), (1, 1.5)])
def test_the_width_of_buckets_has_limits(allowed, refused):
    assert calibrated_multiaccuracy([[0]], [0], Linear(), bucket_width=allowed).alpha == 0
    with pytest.raises(ValueError, match="bucket_width must be at"):
        calibrated_multiaccuracy([[0]], [0], Linear(), bucket_width=refused)
