"""The reference's learners of single- and double-index models."""

from math import inf, sqrt

import numpy as np
import pytest
from hypothesis import given

from omnitron_reference import quadratic_program
from omnitron_reference.isotron import (
    FittedLink,
    fit_end_penalised_link,
    fit_link,
    isotron,
    stochastic_omnitron,
)
from omnitron_reference.links import Logistic, Ramp
from omnitron_reference.one_dimension import double_index_model, pool_adjacent_violators
from omnitron_reference.population import Population
from tests import strategies

TWO_ROWS = Population([-1, 1], [0, 1])


def test_isotron_steps_worked_by_hand():
    """The gradients are −1/2 and −1/4, and the second step is cut short by the ball."""
    model = isotron(TWO_ROWS, lipschitz=0.5, radius=0.6, n_iter=3, step_size=1)
    assert model.coef.ravel() == pytest.approx([0, 0.5, 0.6])
    assert model.heads([1])[0] == pytest.approx([0.5, 0.75, 0.8])
    assert model.action([1], Ramp()) == pytest.approx([0.55 / 3])


def test_default_step_ignores_rows_of_no_mass():
    population = Population([-2, 2, 100], [0, 1, 0], [1, 1, 0])
    assert isotron(population, lipschitz=1, radius=3, n_iter=4).coef[1] == pytest.approx(
        [3 / (2 * 2)]
    )


@pytest.mark.parametrize(("row", "largest_norm"), [(0.5, 1), (4.0, 4)])
def test_omnitron_takes_its_norm_from_step_and_oracle_rows_together(row, largest_norm):
    model = stochastic_omnitron([row, 0], [1, 0], TWO_ROWS, lipschitz=1, radius=1)
    assert model.coef[1] == pytest.approx([0.5 * row / (largest_norm * sqrt(2))])


def test_isotron_on_cvxpy_follows_the_exact_run():
    """Clarabel is good to 1e-4 on data of order one."""
    rng = np.random.default_rng(0)
    population = Population(rng.normal(size=(12, 2)), rng.random(12))
    options = {"lipschitz": 1, "radius": 1, "n_iter": 5}
    run = isotron(population, solver=quadratic_program.bounded_isotonic_regression, **options)
    assert run.coef == pytest.approx(isotron(population, **options).coef, abs=1e-4)


def test_fitted_link_goes_on_with_the_least_slope():
    link = FittedLink(np.array([0.0, 1.0]), np.array([0.25, 0.75]), min_slope=0.125)
    assert link([-9, -1, 0.5, 2, 9]).tolist() == [0, 0.125, 0.5, 0.875, 1]


def test_bi_lipschitz_link_leaves_room_for_its_slope_at_both_ends():
    link = fit_link(TWO_ROWS, [1], lipschitz=5, min_slope=0.1, bound=3)
    assert link.values == pytest.approx([0.2, 0.8])


@given(strategies.populations(n_features=1))
def test_largest_least_slope_leaves_one_link(population):
    link = fit_link(population, [1], lipschitz=1, min_slope=0.1, bound=5)
    assert link([-5, 0, 5]) == pytest.approx([0, 0.5, 1], abs=1e-15)


@pytest.mark.parametrize(("penalty", "expected"), [(0.25, [0.25, 0.75]), (1e30, [0.5, 0.5])])
def test_end_penalty_pulls_the_ends_in(penalty, expected):
    link = fit_end_penalised_link(TWO_ROWS, [1], lipschitz=inf, penalty=penalty)
    assert link.values.tolist() == expected


@given(strategies.populations(n_features=1))
def test_pav_equals_the_exact_solver_with_no_bound_on_the_slope(population):
    expected = fit_link(population, [1], lipschitz=inf).values
    assert pool_adjacent_violators(population).values.tolist() == expected.tolist()


@given(strategies.populations(n_features=1))
def test_stored_levels_give_the_expected_proper_loss(population):
    fit = pool_adjacent_violators(population, increasing=False)
    loss = population.mean(Logistic().proper_loss(fit(population.x[:, 0]), population.y))
    assert fit.expected_proper_loss(Logistic()) == pytest.approx(loss, abs=1e-12)


def test_double_index_model_finds_a_decreasing_trend():
    model = double_index_model(Population([1, 2, 3], [0.9, 0.1, 0.3]))
    assert model.action([1, 2, 3], Ramp()) == pytest.approx([0.4, -0.3, -0.3])
