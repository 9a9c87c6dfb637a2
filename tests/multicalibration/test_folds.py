"""Rows are dealt into folds with weights that count independent observations."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from omnitron._estimators._folds import _are_independent, deal

X, Y = np.c_[:500.0], 1.0 * (np.arange(500) % 50 == 0)
SINGLE_PRECISION = 1e-6  # weights are rounded to it


def test_each_fold_gets_its_share_of_each_label():
    rows, folds = deal(X, Y, None, seed=0)
    assert_array_equal(folds.sum(axis=0), 1)
    assert_array_equal([folds.sum(axis=1), folds @ Y[rows]], [[100] * 5, [2] * 5])


def test_the_seed_decides_the_folds():
    assert not np.array_equal(deal(X, Y, None, seed=0)[1], deal(X, Y, None, seed=1)[1])


@pytest.mark.parametrize(
    "pattern",
    [[1, 2.5], [1e-60, 1], [1e300, 3e300], [2, 6]],
    ids=["mixed", "wide", "huge", "whole"],
)
def test_a_weighted_row_stays_whole_and_the_weights_sum_to_kishs_size(pattern):
    weights = np.resize(pattern, 500) * 1.0
    rows, folds = deal(X, Y, weights, seed=0)
    shares = weights[rows] / weights.sum()
    assert np.all(np.count_nonzero(folds, axis=0) <= 1)
    assert_allclose(folds.sum(axis=0), shares / (shares @ shares), SINGLE_PRECISION, atol=1e-30)


@pytest.mark.parametrize(
    ("weights", "observations"),
    [([500, 500], 1000), ([2**52 - 1] * 2, 2**53 - 2), ([2**52] * 2, 2), ([500, 500.5], 2)],
)
def test_only_whole_weights_that_sum_exactly_are_copies(weights, observations):
    folds = deal(np.zeros((2, 1)), np.array([0.0, 1]), np.array(weights, float), seed=0)[1]
    assert folds.sum() == pytest.approx(observations, rel=SINGLE_PRECISION)


@pytest.mark.parametrize(("n_mixed", "independent"), [(0, False), (20, False), (21, True)])
def test_copies_are_observations_if_over_a_tenth_of_repeated_rows_differ_in_label(
    n_mixed, independent
):
    """Of 200 rows that come twice, some have both labels. Another 300 come once."""
    sites = np.r_[:500, :n_mixed]
    copies = np.where((sites >= n_mixed) & (sites < 200), 2, 1)
    assert_array_equal(_are_independent(sites, copies), independent)


def test_a_row_that_is_over_a_hundredth_of_the_data_is_taken_at_its_word():
    copies = np.r_[11, 10, np.ones(979, int)]
    assert_array_equal(np.flatnonzero(_are_independent(np.arange(981), copies)), [0])
