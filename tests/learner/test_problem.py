"""A table seen in standardised columns."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from omnitron._learner.problem import Problem
from omnitron._rows import as_rows
from omnitron._sample import Sample
from tests.learner.problems import ROUNDING, standardised_problem
from tests.tables import logistic_table


def test_a_problem_sees_standardised_columns():
    X, y = logistic_table(200, 4)
    X, weights = np.exp(X) * [1, -1, 5, -1e-3] + [0, 0, 7, -2], np.arange(200) % 3 + 0.5
    problem, Z = standardised_problem(X, y, weights)
    assert_allclose((X - problem.mean) * problem.scale, Z, **ROUNDING)
    assert_array_equal(problem.size, np.abs(X).max(axis=0))
    assert_allclose(problem.norm_bound, np.linalg.norm(np.abs(Z).max(axis=0)), **ROUNDING)
    assert_allclose(problem.base_rate, np.average(y, weights=weights), **ROUNDING)
    assert_allclose(problem.gradient(y), y @ Z, **ROUNDING)


def test_rounding_in_a_long_columns_mean_does_not_make_it_vary():
    X = np.tile([0.1, 0.7], (500_001, 1))
    assert_array_equal(Problem(Sample(as_rows(X), np.zeros(len(X)), None)).scale, 0)


def test_bins_are_finest_near_the_standardised_centre():
    x = 100 + np.linspace(-3, 3, 20_000)
    problem, Z = standardised_problem(x[:, None], np.zeros(len(x)))
    pools = problem.bin(np.ones(1), 1.0, 0.5)
    rows_in_bin = pools.weights[problem.fitter.pool_of_row]
    assert rows_in_bin[np.abs(Z[:, 0] - 1) < 0.01].max() <= rows_in_bin[1000:-1000].min() + 1


@pytest.mark.parametrize(("variation", "counts"), [(0.7e-12, False), (1.4e-12, True)])
def test_a_column_counts_once_it_varies_by_a_trillionth_of_its_size(variation, counts):
    X = 5 + 5 * variation * np.array([[-1], [1]])
    assert Problem(Sample(as_rows(X), np.zeros(2), None)).scale.any() == counts
