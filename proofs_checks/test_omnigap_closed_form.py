"""The omnigap in closed form: E[r p]/β, plus the best cut term, plus R |E[r x]|."""

from fractions import Fraction
from math import inf, nextafter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import omnitron
from omnitron_reference import omnigap as by_definition
from omnitron_reference.population import Population, fractions
from proofs_checks.bounds import CONVEX_SOLVER, ROUNDING, about, assert_at_most
from proofs_checks.definitions import calibration_part, gradient
from proofs_checks.instances import TWO_POINTS, instances, linked_instances, predicted
from tests import strategies as some

TIED = Population([0.0, 0.0], [1.0, 0.0])
widths = some.between(1.0, 20.0)  # 2Mβ


def closed_form(population, p, lipschitz, radius, reach):
    multiaccuracy = radius * np.linalg.norm(gradient(population, p))
    return calibration_part(population, p, lipschitz, reach) + multiaccuracy


@given(predicted(instances()), widths, st.booleans())
def test_the_closed_form_is_the_supremum(drawn, width, any_slope):
    """The supremum comes from cvxpy, which is given the definition alone."""
    case, p = drawn
    limits = case.limits | {"reach": width * 0.5 / case.lipschitz + ROUNDING}
    limits |= {"lipschitz": inf} if any_slope else {}
    supremum = by_definition.omnigap(case.population, p, **limits).value
    assert closed_form(case.population, p, **limits) == pytest.approx(supremum, abs=CONVEX_SOLVER)


@given(predicted(instances()), widths.map(Fraction))
def test_the_best_cut_is_exactly_the_best_vertex_of_the_linear_program(drawn, width):
    case, p = drawn
    lipschitz = Fraction(case.lipschitz)
    reach = width / (2 * lipschitz)
    vertex, _ = by_definition.exact_parts(case.population, p, case.lipschitz, reach)
    assert (
        calibration_part(case.population.in_fractions(), fractions(p), lipschitz, reach) == vertex
    )


@given(predicted(instances(), n_heads=3), some.weights(3), st.booleans())
def test_several_heads_have_the_closed_form_of_their_pooled_pairs(
    implementation, drawn, head_weights, any_slope
):
    case, heads = drawn
    rows = case.population
    pairs = Population(
        rows.x.repeat(3, axis=0), rows.y.repeat(3), np.outer(rows.weights, head_weights).ravel()
    )
    lipschitz = inf if any_slope else case.lipschitz
    limits = {"lipschitz": lipschitz, "radius": case.radius}
    expected = closed_form(pairs, heads.ravel(), **limits, reach=case.bound + 1 / lipschitz)
    value = implementation.omnigap(rows, heads, **limits, head_weights=head_weights)
    assert value == about(expected)


@given(predicted(linked_instances()))
def test_no_continued_link_or_direction_exceeds_the_omnigap(implementation, drawn):
    case, p = drawn
    at_one = by_definition.omnigap_at(case.population, p, implementation.link(case.link), case.w)
    assert_at_most(at_one, implementation.omnigap(case.population, p, **case.limits))


@given(predicted(instances()))
def test_the_maximiser_gives_a_link_and_a_direction_that_attain_the_omnigap(drawn):
    case, p = drawn
    rows = case.population
    worst = omnitron.omnigap(rows.y, p, rows.x, **case.limits, sample_weight=rows.weights)
    knots, values = worst.link.knots, worst.link.values
    assert np.linalg.norm(worst.direction) <= case.radius + ROUNDING
    assert max(abs(knots)) <= case.reach + ROUNDING
    assert max(np.diff(values) - case.lipschitz * np.diff(knots)) <= ROUNDING
    assert by_definition.omnigap_at(rows, p, worst.link, worst.direction) == about(worst.value)


@given(instances())
def test_the_ground_truth_has_exactly_zero_omnigap(implementation, case):
    assert implementation.omnigap(case.population, case.population.y, **case.limits) == 0


def test_the_omnigap_can_be_negative(implementation):
    """Acting on an underconfident prediction beats every comparator in a small ball."""
    assert implementation.omnigap(TWO_POINTS, [0.25, 0.75], lipschitz=0.5, radius=0.25) == -1 / 16


def test_the_omnigap_jumps_when_a_tie_breaks(implementation):
    limits = {"lipschitz": 1.0, "radius": 1.0, "reach": 2.0}
    assert implementation.omnigap(TIED, [0.5, 0.5], **limits) == 0
    assert implementation.omnigap(TIED, [0.5, nextafter(0.5, 1)], **limits) == about(0.75)


def test_a_reach_too_short_for_any_link_is_refused(implementation):
    """With 2Mβ < 1 the formula still gives a number, but the supremum is over nothing."""
    with pytest.raises(ValueError, match="reach"):
        implementation.omnigap(TIED, [0.5, 0.5], lipschitz=1.0, radius=1.0, reach=0.49)


def test_a_prediction_outside_the_unit_interval_is_refused(implementation):
    """No link has an inverse there."""
    with pytest.raises(ValueError, match=r"^p"):
        implementation.omnigap(TIED, [0.5, 1.5], lipschitz=1.0, radius=1.0)
