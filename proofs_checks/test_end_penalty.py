"""Adding κ (v_last − v_first) to half the objective keeps log loss finite. Derived here."""

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from omnitron_reference.links import Logistic, Ramp
from omnitron_reference.omnigap import omnigap_at
from omnitron_reference.population import Population
from proofs_checks.bounds import ROUNDING, about, assert_at_most
from proofs_checks.definitions import cut_terms, gradient, slope_term
from proofs_checks.instances import TWO_POINTS, instances, linked_instances
from tests import strategies as some

# κ / Σω. Small ones leave the fit room to move.
penalties = some.between(0.001, 0.05) | some.between(0.001, 0.3)


def head(implementation, case, share):
    penalty = share * case.population.weights.sum()
    options = {"lipschitz": case.lipschitz, "penalty": penalty}
    return implementation.end_penalised_head(case.population, case.w, **options)


def spread(case):
    """z_last − z_first."""
    return np.ptp(case.z[case.population.weights > 0])


def test_the_plain_fit_can_have_infinite_log_loss_on_a_new_row(implementation):
    p = implementation.head(TWO_POINTS, [1.0], lipschitz=1.0)
    assert np.isinf(Logistic().proper_loss(p, 1 - TWO_POINTS.y)).all()


@pytest.mark.parametrize("penalty", [0.1, 0.5, 2.0, 10.0])
def test_shifting_the_end_targets_solves_the_penalised_problem(implementation, penalty):
    random = np.random.default_rng(0)
    z, weights = np.sort(random.normal(size=12)), random.uniform(0.5, 2, 12)
    population = Population(z, random.random(12) < Logistic()(3 * z), weights)
    p = implementation.end_penalised_head(population, [1.0], lipschitz=0.5, penalty=penalty)
    v = cp.Variable(len(z))
    objective = weights @ (v - population.y) ** 2 / 2 + penalty * (v[-1] - v[0])
    is_link = [cp.diff(v) >= 0, cp.diff(v) <= 0.5 * np.diff(z)]
    cp.Problem(cp.Minimize(objective), is_link).solve(solver=cp.CLARABEL)
    assert p == pytest.approx(v.value, abs=1e-4)  # the root of Clarabel's 1e-8 in the objective


@given(instances(labels=some.binary_labels) | instances(), penalties)
def test_the_penalised_fit_is_the_mean_or_stays_clear_of_the_ends(implementation, case, share):
    p = head(implementation, case, share)
    if np.ptp(p) > ROUNDING:
        assert_at_most(share, min(p.min(), 1 - p.max()))
    else:
        assert p == about(case.population.mean(case.population.y))


@given(instances(allow_zero_mass=False), some.between(0.25, 2.0))
def test_a_penalty_of_a_quarter_of_the_weight_makes_the_fit_the_mean(implementation, case, share):
    """The fitting function returns the mean directly here, so the solver is called by hand."""
    order = np.argsort(case.z)
    y, weights = case.population.y[order], case.population.mass[order]
    y[0] += share / weights[0]
    y[-1] -= share / weights[-1]
    v = implementation.solve(y, 0, case.lipschitz * np.diff(case.z[order]), sample_weight=weights)
    assert v == about(case.population.mean(case.population.y))


def test_a_smaller_penalty_need_not_make_the_fit_the_mean(implementation):
    p = implementation.end_penalised_head(TWO_POINTS, [1.0], lipschitz=1.0, penalty=0.49)
    assert p == about([0.49, 0.51])


@given(instances(), penalties)
def test_the_penalised_head_keeps_its_omnigap_formula(implementation, case, share):
    """E r = 0, no cut term is positive and c ≤ 0, so the omnigap is c + R |g|."""
    rows, p = case.population, head(implementation, case, share)
    c, g = slope_term(rows, p, case.lipschitz), gradient(rows, p)
    bias = abs(rows.mean(p - rows.y))
    assert_at_most(max(bias, c, *cut_terms(rows, p, case.lipschitz, case.reach)), 0)
    value = implementation.omnigap(rows, p, **case.limits)
    assert value == about(c + case.radius * np.linalg.norm(g))


@given(linked_instances(), penalties)
def test_the_penalty_costs_the_oracle_lemma_at_most_its_share_of_the_spread(
    implementation, case, share
):
    p = head(implementation, case, share)
    shortfall = omnigap_at(case.population, p, implementation.link(case.link), case.w)
    assert_at_most(shortfall, share * spread(case))


def test_the_penalised_fit_breaks_the_plain_oracle_lemma(implementation):
    p = implementation.end_penalised_head(TWO_POINTS, [1.0], lipschitz=1.0, penalty=0.25)
    assert omnigap_at(TWO_POINTS, p, Ramp(), [1.0]) == about(3 / 16)


@given(instances(n_features=1), penalties, st.sampled_from([-1.0, 1.0]))
def test_the_penalty_costs_a_fixed_point_on_the_sphere_no_more(implementation, case, share, sign):
    """With one feature, w = ±R is a fixed point exactly when g·w ≤ 0, which zeroes `inward`."""
    case = case._replace(w=np.array([sign * case.radius]))
    p = head(implementation, case, share)
    inward = 2 * max(gradient(case.population, p) @ case.w, 0)
    value = implementation.omnigap(case.population, p, **case.limits)
    assert_at_most(value - inward, share * spread(case))


def with_price_on_each_rise(implementation, rows, lipschitz, prices):
    """The v that minimises ½ E (v − y)² + Σ prices[i] (v[i+1] − v[i]), for rows in order of x."""
    targets = rows.y + np.diff(prices, prepend=0, append=0) / rows.mass
    upper = lipschitz * np.diff(rows.x[:, 0])
    return implementation.solve(targets, 0, upper, sample_weight=rows.mass)


@given(instances(n_features=1, allow_zero_mass=False), penalties, st.data())
def test_any_higher_price_on_each_rise_keeps_all_of_this(implementation, case, share, data):
    """The classifier's tail penalty is of this kind. The end penalty is one price for all rises."""
    rows, order = case.population, np.argsort(case.population.x[:, 0])
    rows = Population(rows.x[order], rows.y[order], rows.weights[order])
    prices = share + data.draw(some.arrays(some.between(0.0, 0.1), len(rows) - 1))
    p = with_price_on_each_rise(implementation, rows, case.lipschitz, prices)
    c, g = slope_term(rows, p, case.lipschitz), gradient(rows, p)[0]
    assert max(abs(rows.mean(p - rows.y)), c) <= ROUNDING
    assert np.ptp(p) <= ROUNDING or share - ROUNDING <= min(p.min(), 1 - p.max())
    assert implementation.omnigap(rows, p.clip(0, 1), **case.limits) == about(
        c + case.radius * abs(g)
    )
    assert_at_most(c - g, prices @ np.diff(rows.x[:, 0]))


def test_a_negative_price_on_a_rise_makes_a_cut_term_positive(implementation):
    rows = Population([-1.0, 1.0], [0.5, 0.5])
    p = with_price_on_each_rise(implementation, rows, 1.0, np.array([-1 / 8]))
    assert max(cut_terms(rows, p, lipschitz=1.0, reach=2.0)) == about(3 / 8)
