"""One feature: isotonic regression and the double-index model (Hu, Tian and Yang)."""

from math import inf

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from omnitron_reference import exact
from omnitron_reference.links import Continued, Logistic, PiecewiseLinear, Ramp
from omnitron_reference.one_dimension import double_index_model
from omnitron_reference.population import Population, fractions
from omnitron_reference.problem import Problem
from proofs_checks.bounds import about, assert_at_most
from proofs_checks.definitions import regret, squared_error
from tests import strategies as some

populations = some.populations(n_features=1)
# No bound on the slope matters here, so some links are all but vertical.
links = st.sampled_from([0.25, 1.0, 1e6]).flatmap(lambda slope: some.continued_links(slope, 3.0))


@st.composite
def with_both_labels(draw):
    """A classifier needs two classes."""
    population = draw(some.populations(min_rows=2, n_features=1))
    population.weights[:2] += 0.01
    population.y[:2] = min(population.y[0], 0.999), max(population.y[1], 0.001)
    return population


def rational_fit(population):
    """The population in order of x, and its isotonic regression, both in fractions."""
    order = np.argsort(population.x[:, 0])
    rows = Population(population.x[order], population.y[order], population.weights[order])
    upper = np.where(np.diff(rows.x[:, 0]) > 0, inf, 0)
    p = exact.solve(Problem.read(rows.y, 0, upper, sample_weight=rows.weights))
    return rows.in_fractions(), fractions(np.array(p))


@given(populations)
def test_isotonic_regression_is_exactly_calibrated(population):
    """So E[(p − y) f(p)] = 0 for every link, Lipschitz or not."""
    rows, p = rational_fit(population)
    assert all(rows.mean((p - rows.y) * (p == level)) == 0 for level in p)


@given(populations)
def test_no_step_function_gains_on_isotonic_regression(population):
    """A non-decreasing comparator is a constant plus a non-negative sum of steps. Exact."""
    rows, p = rational_fit(population)
    assert all(rows.mean((p - rows.y) * (rows.x[:, 0] >= x)) >= 0 for x in rows.x[:, 0])


@given(populations, links, st.data())
def test_isotonic_regression_has_no_omnigap_against_rising_comparators(
    implementation, population, link, data
):
    c = data.draw(some.monotone_comparators(population.x[:, 0]))
    p = implementation.monotone_fit(population)
    assert implementation.calibration_error(population, p) == about(0)
    f = implementation.link(link).inverse(p)
    assert_at_most(population.mean((p - population.y) * (f - c)), 0)


@given(populations, links, st.data())
def test_isotonic_regression_minimises_every_proper_loss(implementation, population, link, data):
    """The rival is any non-decreasing predictor, however near to the fit."""
    p = implementation.monotone_fit(population)
    other = Logistic()(data.draw(some.monotone_comparators(population.x[:, 0])))
    rival = np.clip(p + data.draw(some.probabilities) * (other - p), 0, 1)
    link = implementation.link(link)
    assert_at_most(regret(population, link, link.inverse(p), link.inverse(rival)), 0)


def test_a_falling_comparator_beats_the_increasing_fit(implementation):
    population = Population([-0.5, 0.5], [1.0, 0.0])
    action = Ramp().inverse(implementation.monotone_fit(population))
    assert regret(population, Ramp(), action, -population.x[:, 0]) == about(1 / 8)


def test_a_fit_that_does_not_pool_ties_is_no_function_of_x(implementation):
    population = Population([0.0, 0.0], [0.0, 1.0])
    assert implementation.solve(population.y).tolist() == [0, 1]
    assert implementation.monotone_fit(population).tolist() == [0.5, 0.5]


@given(populations, links)
def test_a_calibrated_fit_knows_its_proper_loss_without_the_labels(population, link):
    model = double_index_model(population)
    for fit in model.increasing, model.decreasing:
        actual = population.mean(link.proper_loss(fit(population.x[:, 0]), population.y))
        assert fit.expected_proper_loss(link) == about(actual)


@given(with_both_labels(), links, st.sampled_from([-1, 1]), st.data())
def test_the_double_index_model_has_no_regret_against_monotone_comparators(
    implementation, population, link, sign, data
):
    x = population.x[:, 0]
    lines = some.between(0.0, 3.0).map(lambda slope: slope * x)
    comparator = sign * data.draw(some.monotone_comparators(x) | lines)
    action = implementation.double_index_action(population, link)
    assert_at_most(regret(population, link, action, comparator), 0)


def test_the_better_direction_depends_on_the_loss(implementation):
    """So keeping only the fit with the lower squared error has regret."""
    population = Population([0, 1, 2], [0.3, 0.9, 0.0], [4, 4, 1])
    model, x = double_index_model(population), population.x[:, 0]
    rising, falling = model.increasing(x), model.decreasing(x)
    assert squared_error(population, rising) < squared_error(population, falling)
    # A link that is flat at 0.1 charges for being on the wrong side of 0.1.
    link = Continued(PiecewiseLinear([-3, 3], [0.1, 0.1]), bound=3.0, slope=10.0)
    action = implementation.double_index_action(population, link)
    assert regret(population, link, link.inverse(rising), action) > 0.05


def test_a_comparator_that_is_not_monotone_beats_the_double_index_model(implementation):
    population = Population([0, 1, 2], [0, 1, 0])
    action = implementation.double_index_action(population, Ramp())
    assert regret(population, Ramp(), action, population.y - 0.5) == about(1 / 12)
