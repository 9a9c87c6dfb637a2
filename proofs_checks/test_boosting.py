"""Boosting ends, and ends multicalibrated (after Hébert-Johnson, Kim, Reingold and Rothblum)."""

from fractions import Fraction
from math import ceil, floor

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from omnitron_reference.calibration import covariances, partition_alpha
from omnitron_reference.population import Population, fractions
from proofs_checks.bounds import ROUNDING, assert_at_most
from proofs_checks.definitions import squared_error
from proofs_checks.implementations import Fast
from proofs_checks.instances import TWO_POINTS, audited
from tests import strategies as some

alphas = st.sampled_from([0.01, 0.05, 0.12, 0.24, 0.49])


def error(population, cells):
    """The squared error of each cell's mean label."""
    return squared_error(population, population.conditional_mean(population.y, cells))


def split_gain(population, cells, test):
    """What cutting each cell at its best threshold takes off the squared error."""
    before = error(population, cells)
    return sum(
        before - min(error(population, 2 * cells + (rows & (test > t))) for t in set(test[rows]))
        for rows in (cells == cell for cell in set(cells))
    )


def merged(population, cells, n_bins):
    means = population.conditional_mean(population.y, cells)
    return np.array([min(floor(mean * n_bins), n_bins - 1) for mean in means])


@given(audited(), st.data())
def test_a_split_gains_at_least_the_violation_squared(drawn, data):
    population, test = drawn[0].in_fractions(), fractions(drawn[1][:, :1])
    cells = data.draw(some.partitions(len(population), max_cells=2))
    (violation,) = covariances(population, cells, test, population.y)
    assert split_gain(population, cells, test[:, 0]) >= violation**2


def test_a_split_on_a_test_beyond_the_unit_range_gains_less():
    cells, test = np.zeros(2, dtype=int), 2 * TWO_POINTS.x
    assert split_gain(TWO_POINTS, cells, test[:, 0]) == 1 / 4
    assert partition_alpha(TWO_POINTS, cells, test) == 1


@given(some.populations(n_features=1), st.integers(1, 5), st.data())
def test_a_merge_loses_at_most_a_quarter_of_the_bin_width_squared(population, n_bins, data):
    population, cells = population.in_fractions(), data.draw(some.partitions(len(population)))
    lost = error(population, merged(population, cells, n_bins)) - error(population, cells)
    assert lost <= Fraction(1, 4 * n_bins**2)


def test_merging_into_too_few_bins_undoes_the_split():
    """The violation is 1/8, so it would take eight bins to be safe."""
    population = Population([-1.0, 1.0], [0.125, 0.375])
    cells = merged(population, np.array([0, 1]), n_bins=2)
    assert partition_alpha(population, cells, population.x) == 1 / 8


@given(audited(), alphas)
def test_boosting_reaches_alpha_in_few_rounds_and_cells(implementation, drawn, alpha):
    population, tests = drawn
    fit = implementation.multicalibrate(population, tests, alpha)
    assert partition_alpha(population, fit.cells, tests) <= alpha + ROUNDING
    assert len(set(fit.cells)) <= ceil(1 / alpha)
    assert_at_most(fit.n_rounds, 1 / (3 * alpha**2))


@given(audited(min_rows=4, max_rows=12), alphas, st.integers(0, 2))
def test_each_round_of_boosting_gains_the_split_less_the_merge(drawn, alpha, done):
    population, tests = drawn
    before, after = (Fast().multicalibrate(*drawn, alpha, max_rounds=k) for k in (done, done + 1))
    violation = partition_alpha(population, before.cells, tests)
    promised = (after.n_rounds - before.n_rounds) * (violation**2 - 1 / (4 * ceil(1 / alpha) ** 2))
    assert_at_most(promised, error(population, before.cells) - error(population, after.cells))
