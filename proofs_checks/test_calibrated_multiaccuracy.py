"""Calibrated multiaccuracy and outcome indistinguishability (Gopalan et al., 2023)."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from omnitron_reference.calibration import correlations
from omnitron_reference.links import Ramp
from omnitron_reference.omnigap import omnigap_at
from omnitron_reference.population import Population
from proofs_checks.bounds import ROUNDING, about, assert_at_most
from proofs_checks.definitions import gradient
from proofs_checks.instances import TWO_POINTS, audited, instances, linked_instances, predicted


@given(audited(), st.sampled_from([0.03, 0.12, 0.24, 0.49]))
def test_narrow_buckets_reach_calibrated_multiaccuracy_in_few_rounds(implementation, drawn, alpha):
    population, tests = drawn
    fit = implementation.calibrated_multiaccuracy(
        population, tests, alpha, bucket_width=alpha**2, max_rounds=10_000
    )
    p = np.minimum(fit.p, 1)
    assert implementation.calibration_error(population, p) == about(0)
    assert max(abs(correlations(population, p, tests))) <= alpha + ROUNDING
    assert_at_most(fit.n_rounds, 1 / (2 * alpha**2))


def test_wide_buckets_can_undo_the_step_for_ever(implementation):
    """The step moves both rows from 1/4 by 1/8, which leaves them in one bucket."""
    population, alpha = Population([-1.0, 1.0], [0.125, 0.375]), 0.1
    options = {"bucket_width": 0.5, "max_rounds": 200}
    fit = implementation.calibrated_multiaccuracy(population, population.x, alpha, **options)
    assert implementation.multiaccuracy_error(population, fit.p, population.x) == 0.125


@given(predicted(instances()))
def test_calibration_and_multiaccuracy_bound_the_omnigap(implementation, drawn):
    """OG ≤ M · ECE + R |E[r x]|."""
    case, p = drawn
    bound = case.reach * implementation.calibration_error(case.population, p)
    bound += case.radius * np.linalg.norm(gradient(case.population, p))
    assert_at_most(implementation.omnigap(case.population, p, **case.limits), bound)


def test_multiaccuracy_alone_does_not_bound_the_omnigap(implementation):
    population, p = Population([1.0, 1.0], [0.5, 0.5]), np.array([0.0, 1.0])
    assert not gradient(population, p).any()
    assert implementation.omnigap(population, p, lipschitz=1.0, radius=1.0) == 1


def test_calibration_alone_does_not_bound_the_omnigap(implementation):
    p = np.full(2, 0.5)
    assert implementation.calibration_error(TWO_POINTS, p) == 0
    assert implementation.omnigap(TWO_POINTS, p, lipschitz=1.0, radius=1.0) == 0.5


def change_on_redrawing(population, p, link, action):
    """What the action's expected matching loss gains when labels are drawn from p instead."""
    at_zero, at_one = link.matching_loss(action, 0.0), link.matching_loss(action, 1.0)
    real, redrawn = (population.mean(q * at_one + (1 - q) * at_zero) for q in (population.y, p))
    return redrawn - real


@given(predicted(linked_instances()))
def test_the_omnigap_is_the_difference_of_two_changes_on_redrawing(implementation, drawn):
    """They are −E[r f(p)] for the predictor, and −E[r w·x] for the comparator."""
    case, p = drawn
    rows, link = case.population, implementation.link(case.link)
    own, rival = (change_on_redrawing(rows, p, link, t) for t in (link.inverse(p), case.z))
    assert own == about(-rows.mean((p - rows.y) * link.inverse(p)))
    assert rival == about(-rows.mean((p - rows.y) * case.z))
    assert omnigap_at(rows, p, link, case.w) == about(rival - own)


def test_a_small_omnigap_does_not_make_outcomes_indistinguishable(implementation):
    """The omnigap is one-sided, so the implication does not run backwards."""
    p, link = np.array([0.25, 0.75]), implementation.link(Ramp())
    assert implementation.omnigap(TWO_POINTS, p, lipschitz=1.0, radius=0.25) <= ROUNDING
    assert change_on_redrawing(TWO_POINTS, p, link, link.inverse(p)) == about(1 / 16)
