"""The reference's links and losses, against their definitions."""

from math import inf, log

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import trapezoid

from omnitron_reference import losses
from omnitron_reference.links import Continued, Logistic, PiecewiseLinear, Probit, Ramp, interpolate
from tests import strategies

ROUNDING = 1e-12  # a few operations on numbers below 100
finite_links = strategies.continued_links(2.0, 1.5) | strategies.bi_lipschitz_links(2.0, 0.2, 1.5)
all_links = strategies.links(2.0) | finite_links


@given(all_links, strategies.between(-4.0, 4.0), strategies.probabilities)
def test_matching_loss_is_the_integral_that_defines_it(link, t, y):
    """With step h = 1e-3 the trapezoid rule errs by under βh² at each of fewer than ten kinks."""
    grid = np.linspace(0, t, 4001)
    assert link.matching_loss(t, y) == pytest.approx(trapezoid(link(grid) - y, grid), abs=2e-5)


@given(all_links, strategies.probabilities)
def test_link_undoes_its_inverse(link, v):
    assert link(link.inverse(v)) == pytest.approx(v, abs=ROUNDING)


@given(finite_links)
def test_inverse_at_zero_and_one_is_the_innermost_point(link):
    assert link(link.inverse(0) + 1e-6) > 0
    assert link(link.inverse(1) - 1e-6) < 1


@given(finite_links, strategies.probabilities)
def test_continued_inverse_is_within_the_default_reach(link, v):
    assert abs(link.inverse(v)) <= link.bound + 1 / link.slope


@given(st.data(), strategies.lipschitz_constants)
def test_generated_links_keep_to_their_lipschitz_constant(data, lipschitz):
    link = data.draw(strategies.bi_lipschitz_links(lipschitz, 0.005, 3.0))
    assert link.lipschitz <= lipschitz * (1 + 1e-9)  # knots as close as 2e-5 are rounded


def test_logistic_proper_loss_is_log_loss():
    assert Logistic().proper_loss(0.2, [1, 0]) + log(2) == pytest.approx([-log(0.2), -log(0.8)])


def test_ramp_proper_loss_is_half_the_squared_loss():
    assert Ramp().proper_loss(0.2, 1) == pytest.approx((0.8**2 - 0.5**2) / 2)


@pytest.mark.parametrize("link", [Logistic(), Probit()])
def test_certainty_is_infinitely_costly_only_when_wrong(link):
    assert np.isinf(link.proper_loss([0, 1, 0, 1], [0, 1, 1, 0])).tolist() == [0, 0, 1, 1]


def test_inverse_of_a_nearly_flat_link_is_continued_not_clipped():
    link = Continued(PiecewiseLinear([-1, 1], [0.49, 0.51]), bound=1, slope=0.01)
    assert link.inverse([0, 0.5, 1]) == pytest.approx([-50, 0, 50])


def test_unreached_values_have_an_infinite_inverse():
    assert PiecewiseLinear([0, 1], [0.2, 0.6]).inverse([0.1, 0.7]).tolist() == [-inf, inf]


def test_interpolation_between_knots_a_subnormal_apart():
    assert interpolate(2e-310, np.array([0, 4e-310, 1]), np.array([0.0, 1, 1])) == pytest.approx(
        0.5
    )


@pytest.mark.parametrize(
    ("loss", "low", "expected"),
    [
        (losses.squared, 0, 0.3),
        (losses.log, 0, 0.3),
        (losses.absolute, 0, 0),
        (losses.pinball(0.8), 0, 1),
        (losses.hinge, -3, -1),
    ],
)
def test_best_action_against_a_coin(loss, low, expected):
    """A smooth minimum is located to the square root of the rounding error."""
    assert losses.best_action(loss, [0, 1], [0.7, 0.3], low, 1) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize(("p", "expected"), [(0.16, 0), (0.17, 1)])
def test_costs_put_the_threshold_at_their_ratio(p, expected):
    loss = losses.costs(false_positive=1, false_negative=5)
    assert losses.best_action_among(loss, [0, 1], [1 - p, p], [0, 1]) == expected


def test_bernoulli_loss_ignores_a_label_that_never_occurs():
    assert losses.bernoulli_loss(losses.log, [1, 0.5], [1, 0.5]) == pytest.approx([0, log(2)])
