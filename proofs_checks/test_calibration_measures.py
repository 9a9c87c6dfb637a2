"""How the measures of calibration bound one another."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from omnitron_reference.calibration import partition_alpha
from omnitron_reference.population import Population
from proofs_checks.bounds import CONVEX_SOLVER, ROUNDING, about, assert_at_most
from proofs_checks.instances import audited
from tests import strategies as some


@given(audited(), st.data())
def test_each_measure_is_at_most_the_next_stronger(implementation, drawn, data):
    population, tests = drawn
    p = data.draw(some.predictions(len(population)))
    tests = np.column_stack([tests, -np.ones(len(p))])
    bias = implementation.bias(population, p)
    smooth = implementation.smooth_calibration_error(population, p)
    calibration = implementation.calibration_error(population, p)
    multiaccuracy = implementation.multiaccuracy_error(population, p, tests)
    multicalibration = implementation.multicalibration_error(population, p, tests)
    assert bias - CONVEX_SOLVER <= smooth <= calibration + CONVEX_SOLVER
    assert bias <= multiaccuracy + ROUNDING
    assert_at_most(max(calibration, multiaccuracy), multicalibration)


@given(audited(), st.data())
def test_alpha_bounds_the_multicalibration_error_and_equals_it_for_distinct_means(
    implementation, drawn, data
):
    population, tests = drawn
    cells = data.draw(some.partitions(len(population)))
    p = np.minimum(population.conditional_mean(population.y, cells), 1)
    tests = np.column_stack([tests, -np.ones(len(p))])
    error = implementation.multicalibration_error(population, p, tests)
    alpha = partition_alpha(population, cells, tests)
    assert_at_most(error, alpha)
    if len(set(p)) == len(set(cells)):
        assert error == about(alpha)


@pytest.fixture
def exclusive_or():
    x = np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]])
    return Population(x, x[:, 0] != x[:, 1])


def test_cells_with_equal_means_can_hide_their_covariances(implementation, exclusive_or):
    cells, tests = exclusive_or.x[:, 0], exclusive_or.x
    assert partition_alpha(exclusive_or, cells, tests) == 0.5
    assert implementation.multicalibration_error(exclusive_or, np.full(4, 0.5), tests) == 0
