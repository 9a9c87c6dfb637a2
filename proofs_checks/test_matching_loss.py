"""Links, their inverses, and the matching and proper losses."""

from math import log

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from omnitron_reference import losses
from omnitron_reference.links import Continued, Logistic, Ramp
from proofs_checks.bounds import about, assert_at_most
from tests import strategies as some

ACTIONS = np.linspace(-6, 6, 97)
LEVELS = np.linspace(0, 1, 41)
links = some.lipschitz_constants.flatmap(some.links)


@st.composite
def continued_links(draw):
    return draw(some.continued_links(draw(some.lipschitz_constants), draw(some.radii)))


@given(links | continued_links())
def test_the_inverse_grows_at_rate_one_over_lipschitz(implementation, link):
    f = implementation.link(link).inverse(LEVELS)
    assert_at_most(max(np.diff(LEVELS) / link.lipschitz - np.diff(f)), 0)


@given(links | continued_links(), some.probabilities, some.between(1e-6, 1.0))
def test_the_matching_loss_is_convex_with_the_residual_as_derivative(implementation, link, y, step):
    """Each chord's slope lies between σ − y at its two ends, which says both things at once."""
    link = implementation.link(link)
    rise = link.matching_loss(ACTIONS + step, y) - link.matching_loss(ACTIONS, y)
    least, most = step * (link(ACTIONS) - y), step * (link(ACTIONS + step) - y)
    assert_at_most(np.max([least - rise, rise - most]), 0)


@given(links | continued_links(), some.populations())
def test_the_inverse_of_the_mean_label_is_the_best_action(implementation, link, population):
    link, y = implementation.link(link), population.y
    best = link.inverse(min(population.mean(y), 1))
    losses = link.matching_loss(np.append(best, ACTIONS), y[:, None])
    least, *others = population.mean(losses)
    assert_at_most(least, min(others))


@given(continued_links())
def test_the_proper_loss_is_least_at_the_truth(implementation, link):
    losses = implementation.link(link).proper_loss(LEVELS[:, None], LEVELS)
    assert_at_most(max(np.diag(losses) - losses.min(axis=0)), 0)


def test_the_matching_loss_itself_is_not_proper(implementation):
    """Without the inverse, reporting the true probability is not the best action."""
    link = implementation.link(Logistic())
    assert link.matching_loss(0.0, 0.5) < link.matching_loss(0.5, 0.5) - 0.03


def test_the_logistic_link_gives_log_loss(implementation):
    v, y = LEVELS[1:-1, None], LEVELS
    assert implementation.link(Logistic()).proper_loss(v, y) == about(losses.log(y, v) - log(2))


def test_the_ramp_gives_half_the_squared_loss(implementation):
    v, y = LEVELS[:, None], LEVELS
    halved = (losses.squared(y, v) - losses.squared(y, 0.5)) / 2
    assert implementation.link(Ramp()).proper_loss(v, y) == about(halved)


@given(continued_links())
def test_a_continued_link_acts_within_the_default_reach(implementation, link):
    actions = implementation.link(link).inverse(LEVELS)
    assert_at_most(max(abs(actions)), link.bound + 1 / link.slope)


@given(continued_links(), some.probabilities)
def test_continuing_keeps_the_loss_inside_and_does_not_lower_it_outside(implementation, link, y):
    t = ACTIONS * link.bound
    new, old = (implementation.link(each).matching_loss(t, y) for each in (link, link.link))
    assert_at_most(max(np.where(abs(t) <= link.bound, abs(old - new), old - new)), 0)


def test_continuing_with_a_lower_slope_can_lower_the_loss(implementation):
    gentle = implementation.link(Continued(Logistic(), bound=1.0, slope=0.01))
    assert gentle.matching_loss(5.0, 0.0) < Logistic().matching_loss(5.0, 0.0) - 0.5
