"""The kernels behind the audits, at sizes that fill their heaps and blocks, and at their edges."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import linprog

from omnitron import _kernels
from omnitron.metrics import calibration_error, multicalibration_error
from omnitron.metrics._errors import _real_valued_tests
from omnitron_reference import calibration as reference
from omnitron_reference.population import Population

pytestmark = pytest.mark.usefixtures("dirty_memory")


@pytest.mark.parametrize("bias", [-0.4, 0.02, 0.1, 0.4])
def test_smooth_calibration_is_its_linear_program(bias):
    random = np.random.default_rng(0)
    for n in (2, 5, 9, 17, 30, 60, 120, 400):
        keys, sums = np.sort(random.random(n)), random.normal(bias, size=n)
        steps = sparse.eye_array(n - 1, n, k=1) - sparse.eye_array(n - 1, n)
        best = linprog(
            -sums, sparse.vstack([steps, -steps]), np.tile(np.diff(keys), 2), bounds=(-1, 1)
        )
        # The simplex method ends on a vertex, which it finds to rounding.
        assert _kernels.smooth_calibration(keys, sums) == pytest.approx(-best.fun, abs=1e-9)


@pytest.mark.parametrize("n_edges", [0, 1, 2, 7, 100])
@pytest.mark.parametrize("n", [0, 5, 8, 203])
def test_ranks_are_numpys(n, n_edges):
    random = np.random.default_rng(0)
    edges, values = np.sort(random.integers(1, 30, n_edges)) / 2, random.integers(0, 32, n) / 2
    assert_array_equal(_kernels.ranks(edges, values), np.searchsorted(edges, values, "right"))


@pytest.mark.parametrize("n_bins", [1, 3, 100])
@pytest.mark.parametrize("weighted", [False, True])
def test_uniform_bins_hold_their_lower_edges_and_the_last_holds_one(n_bins, weighted):
    random, edges = np.random.default_rng(0), np.arange(n_bins + 1) / n_bins
    p = np.r_[random.random(700), edges, np.nextafter(edges, 0)]
    y, weights = random.random(len(p)), random.random(len(p)) if weighted else None
    bins = np.searchsorted(edges[1:-1], p, "right")
    expected = np.bincount(bins, (p - y) * (weights if weighted else 1))
    found = _kernels.uniform_bin_sums(p, y, weights, n_bins)
    assert_allclose(found, expected, atol=1e-12)  # sums of up to 900 terms


@pytest.mark.parametrize("n_bins", [2, 3, 7])
@pytest.mark.parametrize("strategy", ["uniform", "quantile"])
def test_binned_errors_of_groups_on_many_tied_rows_equal_the_reference(n_bins, strategy):
    random = np.random.default_rng(n_bins)
    p, y, labels = (
        random.random(200).round(2),
        random.random(200),
        random.choice(["a", "b", "c"], 200),
    )
    rows, tests = Population(None, y, random.random(200)), labels[:, None] == ["a", "b", "c"]
    bins = reference.quantile_bins(rows, p, n_bins)
    bins = bins if strategy == "quantile" else reference.uniform_bins(p, n_bins)
    excess = [np.bincount(bins, rows.weights * (p - y) * test) for test in tests.T]
    found = multicalibration_error(y, p, labels, n_bins, strategy, sample_weight=rows.weights)
    assert found == pytest.approx(np.abs(excess).sum(axis=1).max() / rows.weights.sum(), abs=1e-12)


def test_a_row_whose_middle_is_on_a_quantiles_edge_goes_above_it():
    error = calibration_error([1, 0, 0], [0.25, 0.5, 0.75], 2, "quantile")
    assert error.worst_test.bins.tolist() == [[0.25, 0.25], [0.5, 0.75]]


@pytest.mark.parametrize(
    ("column", "are_tests"),
    [
        ([-1, 1, 0], True),
        ([1, 1, -1], True),
        ([0, 0.5, 1], True),
        ([-2, 1, 0], False),
        ([-1, 2, 0], False),
        ([1, 0, 1], False),
    ],
)
def test_only_numbers_within_one_that_are_not_masks_are_tests(column, are_tests):
    assert (_real_valued_tests(np.c_[column], 3) is not None) == are_tests
