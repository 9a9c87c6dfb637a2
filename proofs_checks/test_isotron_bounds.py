"""Isotron is an omnipredictor on the distribution that it ran on (Hu, Tian and Yang)."""

from math import sqrt

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from omnitron_reference.links import Continued, PiecewiseLinear
from omnitron_reference.omnigap import omnigap_at
from omnitron_reference.population import Population
from proofs_checks.bounds import about, assert_at_most
from proofs_checks.definitions import regret, squared_error
from proofs_checks.implementations import Fast
from proofs_checks.instances import (
    OUTLIERS,
    TWO_POINTS,
    bi_lipschitz_instances,
    instances,
    linked_instances,
)

step_counts = st.sampled_from([1, 2, 4, 9])


@given(instances(), step_counts)
def test_isotron_has_omnigap_at_most_lr_over_root_t(implementation, case, n_iter):
    run = implementation.isotron(case.population, **case.limits, n_iter=n_iter)
    value = implementation.omnigap(case.population, run.heads, **case.limits)
    assert_at_most(value, case.bound / sqrt(n_iter))


@given(instances(), st.integers(100, 400))
def test_the_isotron_bound_holds_over_long_runs(case, n_iter):
    """Short runs leave the bound loose enough to hide a row that slips off its flat piece."""
    run = Fast().isotron(case.population, **case.limits, n_iter=n_iter)
    value = Fast().omnigap(case.population, run.heads, **case.limits, reach=100 * case.reach)
    assert_at_most(value, case.bound / sqrt(n_iter))


@given(instances(), step_counts)
def test_the_second_moment_can_stand_for_the_largest_norm(implementation, case, n_iter):
    rows = case.population
    norm = sqrt(rows.mean((rows.x**2).sum(axis=1)))
    step_size = case.radius / (norm * sqrt(n_iter)) if norm else 0.0
    run = implementation.isotron(rows, **case.limits, n_iter=n_iter, step_size=step_size)
    value = implementation.omnigap(rows, run.heads, **case.limits)
    assert_at_most(value, norm * case.radius / sqrt(n_iter))


@given(linked_instances(), step_counts)
def test_the_post_processed_action_has_regret_within_the_omnigap(implementation, case, n_iter):
    run = implementation.isotron(case.population, **case.limits, n_iter=n_iter)
    lost = regret(case.population, case.link, run.action(case.link), case.z)
    assert_at_most(lost, implementation.omnigap(case.population, run.heads, **case.limits))


@given(bi_lipschitz_instances(), step_counts)
def test_with_a_least_slope_the_bound_holds_for_each_bi_lipschitz_link(
    implementation, case, n_iter
):
    rows, options = case.population, {"n_iter": n_iter, "min_slope": case.min_slope}
    run = implementation.isotron(rows, **case.limits, **options)
    value = omnigap_at(rows, run.heads, implementation.link(case.link), case.w)
    assert_at_most(value, case.bound / sqrt(n_iter))


def test_with_a_least_slope_the_bound_fails_for_other_lipschitz_links(implementation):
    """The fit must rise, though the labels do not, and a link that is flat there punishes it."""
    population = Population([[1, 0], [-1, 0], [0, 1], [0, -1]], [0, 0, 1, 0], [1, 1, 1, 1])
    limits = {"lipschitz": 4.0, "radius": 1.0}
    run = implementation.isotron(population, **limits, n_iter=100, min_slope=0.5)
    assert implementation.omnigap(population, run.heads, **limits) > 1 / sqrt(100)


@pytest.mark.parametrize("step_size", [1e-4, 1e4], ids=["timid", "wild"])
def test_the_isotron_bound_needs_its_step_size(implementation, step_size):
    population = TWO_POINTS if step_size < 1 else Population([-1, 0, 1], [1, 0, 0.5])
    limits = {"lipschitz": 1.0, "radius": 1.0}
    n_iter = 25 if step_size < 1 else 900
    run = implementation.isotron(population, **limits, n_iter=n_iter, step_size=step_size)
    assert implementation.omnigap(population, run.heads, **limits) > 1 / sqrt(n_iter)


def test_the_isotron_bound_says_nothing_of_another_distribution(implementation):
    limits = {"lipschitz": 1.0, "radius": 1.0}
    run = implementation.isotron(TWO_POINTS, **limits, n_iter=25)
    flipped = Population(TWO_POINTS.x, 1 - TWO_POINTS.y)
    assert implementation.omnigap(flipped, run.heads, **limits) > 5 / sqrt(25)


def test_the_clipped_inverse_breaks_the_isotron_bound():
    population = Population([-1, -0.01, 0.01, 1], [0, 1, 0, 1], [0.26, 0.24, 0.24, 0.26])
    link = Continued(PiecewiseLinear([-1, 1], [0.5 - 1e-6, 0.5 + 1e-6]), bound=1.0, slope=0.01)
    run = Fast().isotron(population, lipschitz=0.01, radius=1.0, n_iter=20_000, step_size=0.01)
    actions = [population.x[:, 0], run.action(link), link.inverse(run.heads).clip(-1, 1).mean(1)]
    best, continued, clipped = (regret(population, link, action, 0.0) for action in actions)
    assert np.round([best, continued, clipped], 4).tolist() == [-0.2576, -0.2725, -0.0200]


@given(linked_instances(), step_counts)
def test_some_head_recovers_a_planted_model(implementation, case, n_iter):
    """The realizable case: y = σ*(w*·x), for a β-Lipschitz σ* and |w*| ≤ R."""
    planted = Population(case.population.x, case.link(case.z), case.population.weights)
    run = implementation.isotron(planted, **case.limits, n_iter=n_iter)
    least = min(squared_error(planted, p) for p in run.heads.T)
    assert_at_most(least, case.lipschitz * case.bound / sqrt(n_iter))


def test_the_squared_error_bound_needs_its_factor_beta(implementation):
    run = implementation.isotron(TWO_POINTS, lipschitz=50.0, radius=0.01, n_iter=1)
    assert squared_error(TWO_POINTS, run.heads[:, 0]) > 10 * 0.01


def test_without_a_planted_model_no_head_nears_the_best_one(implementation):
    """Isotron stays at w = 0, while a 4-Lipschitz link along w = 1 has squared error 1/9."""
    n_iter = 900
    run = implementation.isotron(OUTLIERS, lipschitz=4.0, radius=1.0, n_iter=n_iter)
    least = min(squared_error(OUTLIERS, p) for p in run.heads.T)
    assert least == about(1 / 4)
    assert least - 1 / 9 > 4.0 / sqrt(n_iter)
