"""The omnigap of fitted heads, and the one head at a fixed point. Derived for this project."""

from math import inf, sqrt

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq, linprog

from omnitron_reference.isotron import project
from omnitron_reference.population import Population
from proofs_checks.bounds import CONVEX_SOLVER, ROUNDING, about, assert_at_most
from proofs_checks.definitions import cut_terms, gradient, regret, slope_term
from proofs_checks.instances import instances
from tests import strategies as some


def fitted(implementation, population, w, lipschitz):
    """The head along w, with its c and g."""
    p = implementation.head(population, w, lipschitz=lipschitz)
    return p, slope_term(population, p, lipschitz), gradient(population, p)


@given(instances(), some.between(1.0, 20.0))
def test_a_fitted_head_has_no_bias_and_no_positive_cut_term(implementation, case, width):
    """`width` is 2Mβ."""
    p, _, _ = fitted(implementation, case.population, case.w, case.lipschitz)
    assert case.population.mean(p - case.population.y) == about(0)
    terms = cut_terms(case.population, p, case.lipschitz, width / (2 * case.lipschitz))
    assert_at_most(max(terms), 0)


@given(instances())
def test_a_fitted_head_has_slope_term_at_most_zero_and_g_dot_w(implementation, case):
    _, c, g = fitted(implementation, case.population, case.w, case.lipschitz)
    assert_at_most(c, min(0, g @ case.w))


@given(instances(), st.integers(1, 3).flatmap(some.weights), st.data())
def test_fitted_heads_have_omnigap_c_plus_r_norm_g(implementation, case, weights, data):
    ws = [data.draw(some.comparators(len(case.w), case.radius)) for _ in weights]
    fits = [fitted(implementation, case.population, w, case.lipschitz) for w in ws]
    heads, c, g = map(np.array, zip(*fits, strict=True))
    shares = weights / weights.sum()
    value = implementation.omnigap(case.population, heads.T, **case.limits, head_weights=shares)
    assert value == about(shares @ c + case.radius * np.linalg.norm(shares @ g))


def test_a_head_that_is_not_fitted_exceeds_c_plus_r_norm_g(implementation):
    population, p = Population([0.0, 0.0], [0.5, 0.5]), np.array([0.25, 0.75])
    assert not gradient(population, p).any()
    value = implementation.omnigap(population, p, lipschitz=1.0, radius=1.0, reach=2.0)
    assert value - slope_term(population, p, 1.0) == about(3 / 8)


@pytest.mark.parametrize("d", [1, 2, 3])
def test_some_best_mixture_has_at_most_d_plus_one_heads(implementation, d):
    """Among the mixtures with the best one's Σ πg, a vertex has the least Σ πc and few heads."""
    random = np.random.default_rng(d)
    population = Population(random.uniform(-1, 1, (12, d)), random.random(12))
    fits = [fitted(implementation, population, w, 2.0) for w in random.normal(size=(20, d))]
    heads, c, g = map(np.array, zip(*fits, strict=True))
    shares = cp.Variable(len(c), nonneg=True)
    best = cp.Problem(cp.Minimize(shares @ c + cp.norm(shares @ g)), [cp.sum(shares) == 1])
    best.solve(solver=cp.CLARABEL)
    equations = np.vstack([g.T, np.ones(len(c))])
    few = linprog(c, A_eq=equations, b_eq=equations @ shares.value, method="highs-ds").x
    assert np.count_nonzero(few) <= d + 1
    value = implementation.omnigap(population, heads.T, lipschitz=2.0, radius=1.0, head_weights=few)
    assert value == pytest.approx(best.value, abs=CONVEX_SOLVER)


@given(instances(), st.integers(0, 12), st.data())
def test_the_gradient_is_continuous(implementation, case, digits, data):
    """|g − g'| ≤ L √(βL |w − w'|): the fits project y on sets within βL |w − w'| of each other."""
    shift = data.draw(some.comparators(len(case.w), 10.0**-digits))
    g, moved = (
        fitted(implementation, case.population, w, case.lipschitz)[2]
        for w in (case.w, case.w + shift)
    )
    norm = case.population.largest_norm
    bound = norm * sqrt(case.lipschitz * norm * np.linalg.norm(shift))
    assert_at_most(np.linalg.norm(g - moved), bound)


def fixed_point(implementation, population, lipschitz, radius):
    """A population with a known fixed point, and that point.

    On the first axis a root finder must succeed. The other columns are then made uncorrelated
    with the residual, which changes no index.
    """
    axis = np.eye(population.x.shape[1])[0]

    def displacement(t):
        g = fitted(implementation, population, t * axis, lipschitz)[2]
        return np.clip(-g[0], -radius - t, radius - t)

    w = brentq(displacement, -radius, radius, xtol=1e-14, maxiter=1000) * axis
    p, _, g = fitted(implementation, population, w, lipschitz)
    r, x = p - population.y, population.x.copy()
    if (variance := population.mean(r**2)) > ROUNDING**2:
        x[:, 1:] -= np.outer(r, g[1:]) / variance
    return Population(x, population.y, population.weights), w


@given(instances())
def test_a_fixed_point_exists_and_its_one_head_has_no_omnigap(implementation, case):
    population, w = fixed_point(implementation, case.population, **case.limits)
    p, _, g = fitted(implementation, population, w, case.lipschitz)
    assert project(w - g, case.radius) == about(w)
    assert_at_most(implementation.omnigap(population, p, **case.limits), 0)


@given(instances(), some.lipschitz_constants, some.radii, st.data())
def test_a_head_with_no_gradient_is_no_worse_than_any_generalised_linear_model(
    implementation, case, lipschitz, radius, data
):
    """The comparator's β and R are unrelated to the fit's."""
    # So far out, the bound on the slope is slack for any two rows, and g no longer points outward.
    rows, w = fixed_point(implementation, case.population, case.lipschitz, radius=1e6)
    p, _, g = fitted(implementation, rows, w, case.lipschitz)
    assert g == about(0)
    link = data.draw(some.continued_links(lipschitz, rows.largest_norm * radius))
    w = data.draw(some.comparators(len(case.w), radius))
    assert implementation.omnigap(rows, p, lipschitz=lipschitz, radius=radius) <= ROUNDING
    assert_at_most(regret(rows, link, implementation.link(link).inverse(p), rows.x @ w), 0)


def test_a_fixed_point_on_the_sphere_says_nothing_of_a_larger_ball(implementation):
    population = Population([-1.0, 1.0], [0.0, 1.0])
    _, w = fixed_point(implementation, population, lipschitz=0.25, radius=1.0)
    p, _, _ = fitted(implementation, population, w, 0.25)
    assert implementation.omnigap(population, p, lipschitz=0.25, radius=2.0) == about(0.25)


def test_without_a_lipschitz_bound_there_is_no_fixed_point(implementation):
    """Only the sign of w matters. On either side g points across zero, and it is not zero there."""
    population = Population([-1.0, 0.0, 1.0], [1.0, 0.0, 0.5])
    for w, expected in (-1, -1 / 12), (-1e-9, -1 / 12), (0, 1 / 6), (1e-9, 1 / 6), (1, 1 / 6):
        p, _, g = fitted(implementation, population, [w], inf)
        assert g[0] == about(expected)
        assert implementation.omnigap(population, p, lipschitz=inf, radius=1) == about(abs(g[0]))


def test_the_gradient_is_not_monotone(implementation):
    """So no theorem on monotone operators makes an iteration converge."""
    population = Population([[1, 0], [0, 1], [0, 0], [-1, -1]], [1, 0, 0.5, 1])
    ws = np.random.default_rng(0).normal(size=(30, 2))
    gs = np.array([fitted(implementation, population, w, 4.0)[2] for w in ws])
    assert ((gs[:, None] - gs) * (ws[:, None] - ws)).sum(axis=2).min() < -0.01
