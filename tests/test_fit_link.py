"""The kernels of a learner's step: the penalised link, its knots, its moments and the descent."""

from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from omnitron import LipschitzIsotonicRegression, _kernels, isotron, stochastic_omnitron
from omnitron._kernels import LinkFitter, LinkRule
from omnitron._step import probability_rule
from omnitron_reference import exact

pytestmark = pytest.mark.usefixtures("dirty_memory")
ROUNDING = 1e-11  # the solver's contract, on targets of up to ten


def pooled_rows(seed, n=24):
    """A fitter with rows pooled at about n / 2 keys, the pools, and the rows."""
    random = np.random.default_rng(seed)
    index = random.integers(0, n, n) / 8 + 1
    y = (random.random(n) < index / index.max()).astype(float)
    weights = random.choice([0.1, 0.5, 1, 3], n)
    fitter = LinkFitter(y, weights, has_min_slope=True)
    return fitter, fitter.pool_ties(index), (index, y, weights)


def fit_with_penalised_rises(pools, penalties, max_slope):
    """Minimise half the squared error plus Σ penalty · rise, by completing the square."""
    targets = (pools.sums + np.diff(penalties, prepend=0, append=0)) / pools.weights
    return exact.bounded_isotonic_regression(
        targets, 0, max_slope * np.diff(pools.keys), sample_weight=pools.weights, y_min=0, y_max=1
    )


@pytest.mark.parametrize("penalty", [0.05, 0.25, 1.5, 8])
@pytest.mark.parametrize("max_slope", [0.7, np.inf])
def test_the_end_penalty_is_a_price_on_every_rise(penalty, max_slope):
    for seed in range(4):
        fitter, pools, _ = pooled_rows(seed)
        fit = fitter.fit(LinkRule(0, max_slope, 0, 1, end_penalty=penalty))
        expected = fit_with_penalised_rises(pools, np.full(len(fit) - 1, penalty), max_slope)
        assert_allclose(fit, expected, atol=ROUNDING)


@pytest.mark.parametrize("seed", range(6))
def test_a_guide_prices_each_rise_by_its_clipped_running_sum(seed):
    fitter, pools, (index, _, _) = pooled_rows(seed)
    guide = np.random.default_rng(seed).normal(0.02, 0.1, len(index))
    running = [guide[index <= key].sum() for key in pools.keys[:-1]]
    fitter.guide(guide, 0.3)
    expected = fit_with_penalised_rises(pools, np.clip(running, 0, 0.3), 2)
    assert_allclose(fitter.fit(LinkRule(0, 2, 0, 1)), expected, atol=ROUNDING)


def test_pooling_again_drops_the_guide():
    fitter, _, (index, y, _) = pooled_rows(0)
    plain = fitter.fit(LinkRule(0, 2, 0, 1)).copy()
    fitter.guide(y, 1.0)
    fitter.pool_ties(index)
    assert_array_equal(fitter.fit(LinkRule(0, 2, 0, 1)), plain)


@pytest.mark.parametrize(("min_slope", "max_slope"), [(0, 0.4), (0.1, 0.4), (0.1, np.inf), (1, 1)])
@pytest.mark.parametrize("offset", [0, -0.5, -9])
def test_the_knots_are_the_ends_and_the_keys_where_the_slope_changes(min_slope, max_slope, offset):
    for seed in range(4):
        index, y, weights = pooled_rows(seed, 80)[2]
        fitter = LinkFitter(y + offset, weights, has_min_slope=True)
        keys = fitter.pool_ties(index / 3).keys
        fit = fitter.fit(LinkRule(min_slope, max_slope, -np.inf, np.inf))
        bends = np.abs(np.diff(np.diff(fit) / np.diff(keys))) > 1e-9  # real ones are above 1e-4
        assert_array_equal(fitter.link(), np.array([keys, fit])[:, np.r_[True, bends, True]])


@pytest.mark.parametrize(
    ("margin", "knots"), [(0, [0, 1, 3, 7, 8]), (0.125, [0, 1.125, 2.875, 7.125, 8])]
)
def test_flat_pieces_reach_a_margin_past_their_keys(margin, knots):
    fitter = LinkFitter(np.array([0, 0, 0.5, 0.5, 1]), None)
    fitter.pool_ties(np.array([0.0, 1, 3, 7, 8]))
    fitter.fit(LinkRule(0, np.inf, 0, 1, flat_margin=margin))
    assert_array_equal(fitter.link()[0], knots)


def test_flat_pieces_one_float_apart_keep_their_knots():
    fitter = LinkFitter(np.repeat([0.5, np.nextafter(0.5, 1)], 2), None)
    fitter.pool_ties(np.arange(4.0))
    fitter.fit(LinkRule(0, np.inf, 0, 1))
    assert_array_equal(fitter.link()[0], [0, 1, 2, 3])


def test_a_margin_takes_at_most_an_eighth_of_the_next_gap():
    fitter = LinkFitter(np.array([0, 0, 0.25, 0.5, 0.5, 1]), None)
    fitter.pool_ties(np.array([1.0, 2, 4, 8, 9, 17]))
    fitter.fit(LinkRule(0, np.inf, 0, 1, flat_margin=5))
    assert_array_equal(fitter.link()[0], [1, 2.25, 4, 7.5, 10, 17])


@pytest.mark.parametrize(("lipschitz", "size"), [(4, 1), (4, 1e3), (1e6, 1e3)])
def test_the_margin_covers_rounding_unless_that_would_move_predictions(lipschitz, size):
    margin = probability_rule(lipschitz, size, 100).flat_margin
    # Rounding in a sum of 100 terms is typically √100 units in the last place, or fewer.
    assert margin >= min(10 * size * np.finfo(float).eps, 1e-10 / lipschitz)
    assert margin <= min(100 * size * np.finfo(float).eps, 1e-10 / lipschitz)


@pytest.mark.parametrize("learner", [isotron, stochastic_omnitron, None])
def test_a_least_slope_gets_the_workspace_that_it_may_need(learner, monkeypatch):
    monkeypatch.setattr(_kernels, "_workspace", Mock(wraps=_kernels._workspace))
    X, y = np.linspace(0, 1, 3001)[:, None], np.arange(3001) % 2
    if learner:
        learner(X, y, lipschitz=1, radius=1, n_iter=1, min_slope=0.1)
    else:
        LipschitzIsotonicRegression(1, min_slope=0.1).fit(X, y)
    assert _kernels._workspace.call_args.args[0] >= _kernels.lib.omni_fit_link_workspace(3000, True)


def test_residuals_and_moments_are_those_of_the_rows():
    fitter, _, (index, y, weights) = pooled_rows(1)
    fitter.fit(LinkRule(0, 0.2, 0, 1, end_penalty=0.25))
    p = _kernels.interpolate(*fitter.link(), index)
    residuals = weights * (p - y)
    assert_allclose(fitter.residuals(), residuals, atol=ROUNDING)
    assert_allclose(fitter.moments(), [residuals @ index, residuals @ p], atol=ROUNDING)


def test_an_offset_in_the_index_costs_the_moments_no_accuracy():
    fitter, _, (index, _, _) = pooled_rows(1)
    moments = []
    for offset in (0, 2.0**40):
        fitter.pool_ties(index + offset)
        fitter.fit(LinkRule(0, 0.2, 0, 1))
        moments.append(fitter.moments())
    assert_allclose(*moments, atol=ROUNDING)


@pytest.mark.parametrize(
    ("w", "radius", "expected"),
    [
        ([0, 0], 1, [0, 0]),
        ([3, -4], 6, [3, -4]),
        ([-3, -4], 4.5, [-2.7, -3.6]),
        ([0, -1], 0.5, [0, -0.5]),
        ([3e-200, 4e-200], 1e-200, [6e-201, 8e-201]),
        ([3e200, 4e200], 1, [0.6, 0.8]),
        ([3e30, 4e30], 1e-290, [6e-291, 8e-291]),  # found by fuzzing
    ],
)
def test_descent_projects_onto_the_ball_at_any_scale(w, radius, expected):
    w = np.array(w, float)
    assert_allclose(_kernels.descend(2 * w, 4 * w, 0.25, radius), expected, rtol=1e-15)
