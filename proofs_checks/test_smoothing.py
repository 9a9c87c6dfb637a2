"""Smoothing: σ'(t) = (1 − 2αB) σ(t) + α (t + B) on [−B, B], where B = LR and 0 ≤ 2αB ≤ 1."""

import numpy as np
from hypothesis import given

from omnitron_reference.links import Continued, PiecewiseLinear, Ramp, Smoothed
from proofs_checks.bounds import about, assert_at_most
from tests import strategies as some

GRID = np.linspace(-1, 1, 65)
links = some.lipschitz_constants.flatmap(some.links)


def smoothed(implementation, link, share, bound):
    """`share` is 2αB."""
    inner = Smoothed(link, share / (2 * bound), bound)
    return implementation.link(Continued(inner, bound, inner.lipschitz))


def slopes(link, bound):
    return np.diff(link(GRID * bound)) / np.diff(GRID * bound)


@given(links, some.probabilities, some.radii)
def test_smoothing_gives_the_least_slope(implementation, link, share, bound):
    least = min(slopes(smoothed(implementation, link, share, bound), bound))
    assert_at_most(share / (2 * bound), least)


@given(links, some.probabilities, some.radii, some.probabilities)
def test_smoothing_changes_the_loss_little(implementation, link, share, bound, y):
    """By at most 2αB²."""
    t, smooth = GRID * bound, smoothed(implementation, link, share, bound)
    change = smooth.matching_loss(t, y) - link.matching_loss(t, y)
    assert_at_most(max(abs(change)), share * bound)


@given(links, some.probabilities, some.between(1.0, 5.0))
def test_smoothing_on_a_wide_range_keeps_the_lipschitz_constant(implementation, link, share, width):
    """`width` is 2βB."""
    bound = width / (2 * link.lipschitz)
    assert_at_most(max(slopes(smoothed(implementation, link, share, bound), bound)), link.lipschitz)


def test_smoothing_on_a_narrow_range_steepens_the_link(implementation):
    assert slopes(smoothed(implementation, Ramp(), 0.5, 0.25), 0.25) == about(1.5)


def test_smoothing_can_use_three_quarters_of_its_allowance(implementation):
    late = PiecewiseLinear([1.0, 2.0], [0.0, 1.0])
    smooth = smoothed(implementation, late, 1.0, 1.0)
    assert smooth.matching_loss(1.0, 0.0) - late.matching_loss(1.0, 0.0) == about(0.75)
