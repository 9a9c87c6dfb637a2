"""The oracle lemma (Kakade, Kalai, Kanade and Shamir): E[(p − y)(z − f(p))] ≥ 0 for a fit on z."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from omnitron_reference import exact
from omnitron_reference.links import Continued, Logistic, PiecewiseLinear, Ramp
from omnitron_reference.omnigap import omnigap_at
from omnitron_reference.population import Population, fractions
from omnitron_reference.problem import Problem
from proofs_checks.bounds import about, assert_at_most
from proofs_checks.definitions import calibration_part, oracle_error
from proofs_checks.instances import TWO_POINTS, bi_lipschitz_instances, instances, linked_instances
from tests import strategies as some


@given(
    some.populations(n_features=1, allow_zero_mass=False),
    some.lipschitz_constants.map(Fraction),
    some.between(1.0, 100.0).map(Fraction),
)
def test_the_oracle_lemma_holds_exactly_for_the_worst_link(population, lipschitz, width):
    """`width` is 2Mβ."""
    order = np.argsort(population.x[:, 0])
    rows = Population(population.x[order], population.y[order], population.weights[order])
    rows = rows.in_fractions()
    z = rows.x[:, 0]
    problem = Problem.read(rows.y, 0, lipschitz * np.diff(z), sample_weight=rows.weights)
    p = fractions(np.array(exact.solve(problem)))
    worst = calibration_part(rows, p, lipschitz, width / (2 * lipschitz))
    assert rows.mean((p - rows.y) * z) >= worst


@given(linked_instances(), st.booleans())
def test_the_oracle_lemma_holds_for_every_lipschitz_link(implementation, case, is_continued):
    p = implementation.head(case.population, case.w, lipschitz=case.lipschitz)
    link = implementation.link(case.link if is_continued else case.link.link)
    assert_at_most(omnigap_at(case.population, p, link, case.w), 0)


@given(instances())
def test_every_head_of_isotron_obeys_the_oracle_lemma(implementation, case):
    run = implementation.isotron(case.population, **case.limits, n_iter=4)
    errors = [
        oracle_error(case.population, p, w, case.lipschitz, case.reach)
        for p, w in zip(run.heads.T, run.coef, strict=True)
    ]
    assert_at_most(max(errors[1:]), 0)  # the first head is constant, and would hold the target at 0
    assert errors[0] == about(0)


@given(bi_lipschitz_instances())
def test_the_oracle_lemma_holds_for_bi_lipschitz_links(implementation, case):
    slopes = {"lipschitz": case.lipschitz, "min_slope": case.min_slope, "bound": case.bound}
    p = implementation.head(case.population, case.w, **slopes)
    assert_at_most(omnigap_at(case.population, p, implementation.link(case.link), case.w), 0)


def test_a_fit_that_is_not_optimal_breaks_the_oracle_lemma(implementation):
    """Both fits are 1-Lipschitz and have the right mean."""
    population, link = Population([-1.0, 1.0], [0.5, 0.5]), PiecewiseLinear([-4, 4], [0, 1])
    assert omnigap_at(population, [0.25, 0.75], link, [1.0]) == 0.25
    optimal = implementation.head(population, [1.0], lipschitz=1.0)
    assert omnigap_at(population, optimal, link, [1.0]) == about(0)


def test_a_link_steeper_than_the_fit_allows_breaks_the_oracle_lemma(implementation):
    p = implementation.head(TWO_POINTS, [1.0], lipschitz=0.25)
    assert omnigap_at(TWO_POINTS, p, Ramp(), [1.0]) == about(3 / 16)


def test_the_clipped_inverse_breaks_the_oracle_lemma(implementation):
    population = Population([-1.0, 1.0], [0.75, 1.0])
    p, z = implementation.head(population, [1.0], lipschitz=0.01), population.x[:, 0]
    link = Continued(PiecewiseLinear([-1, 1], [0.5 - 1e-6, 0.5 + 1e-6]), bound=1.0, slope=0.01)
    f = implementation.link(link).inverse(p)
    assert population.mean((p - population.y) * (z - f)) == about(0)
    assert population.mean((p - population.y) * (z - np.clip(f, -1, 1))) == about(-0.115)


def test_a_least_slope_breaks_the_oracle_lemma_for_the_plain_logistic(implementation):
    """The logistic link has slope over α = 0.19 on [−1, 1], but flattens outside."""
    population = Population([0.9, 1.0], [0.95, 0.95])
    p = implementation.head(population, [1.0], lipschitz=0.25, min_slope=0.19, bound=1.0)
    assert omnigap_at(population, p, Continued(Logistic(), 1.0, 0.25), [1.0]) <= 0
    assert omnigap_at(population, p, Logistic(), [1.0]) > 1e-3


@pytest.mark.parametrize("label", [0.0, 1.0])
def test_without_end_bounds_a_fit_with_a_least_slope_leaves_the_unit_interval(
    implementation, label
):
    v = implementation.solve([label, label], lower=0.25 * 2, upper=1.0 * 2)
    assert max(abs(v - 0.5)) == about(0.75)


def test_a_lipschitz_fit_is_not_calibrated(implementation):
    """So the lemma is an inequality, where isotonic regression would give an equation."""
    p = implementation.head(TWO_POINTS, [1.0], lipschitz=0.25)
    assert implementation.calibration_error(TWO_POINTS, p) == about(0.25)
