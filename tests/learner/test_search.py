"""The search for a fixed point of Isotron's step."""

from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import null_space

from omnitron import OmnitronClassifier, bounded_isotonic_regression
from omnitron._learner import fixed_point, logistic
from tests.learner.problems import ROUNDING, standardised_problem
from tests.tables import logistic_table


def search_on_a_table(lipschitz=0.25, radius=2.0):
    problem = standardised_problem(*logistic_table(300, 5))[0]
    return fixed_point.Search(problem, logistic.fit_logistic(problem), lipschitz, radius, 1e-4)


def first_point(search):
    direction = search.start.w / np.linalg.norm(search.start.w)
    return search._visit(0, direction, search.radius, True)


@pytest.mark.parametrize(
    ("omnigaps", "binned_steps", "settled"),
    [
        ([9, 0, 0], 2, True),
        ([9, 5, 6, 6, 6, 6, 0], 6, True),  # four binned steps without a better head
        ([*range(30, 16, -1), 0], 13, True),  # too many binned steps
        ([0, 1e-3, 2, 2, 2, 2], 1, True),  # stalled within the noise of 300 rows
        ([0, *[0.5] * 19], 1, False),
    ],
)
def test_the_search_sorts_once_bins_stop_helping(omnigaps, binned_steps, settled, monkeypatch):
    search = search_on_a_table()
    visit, sorts = search._visit, []

    def scripted(count, direction, length, exact):
        sorts.append(exact)
        point = visit(count, direction, length, exact)
        return point._replace(omnigap=omnigaps[count], floor=0, head=omnigaps[count])

    monkeypatch.setattr(search, "_visit", scripted)
    assert search.run(20, False) == (min(omnigaps[binned_steps:]), len(omnigaps), settled)
    assert sorts == [False] * binned_steps + [True] * (len(omnigaps) - binned_steps)


@pytest.mark.parametrize("radius", [0.5, 40])
def test_a_step_finds_the_length_where_the_gradient_is_level_or_else_the_sphere(radius):
    X, y = logistic_table(5000, 3)
    problem, Z = standardised_problem(X, np.where(np.arange(5000) % 2, y, X[:, 0] > 0))
    start = logistic.fit_logistic(problem)
    search, direction = fixed_point.Search(problem, start, 0.25, radius, 1e-4), np.eye(3)[0]
    for length in (radius / 99, radius):
        point = search._visit(0, direction, length, True)
        p = np.interp(X @ point.head.coef, point.head.knots, point.head.values)
        residuals = p - np.where(np.arange(5000) % 2, y, X[:, 0] > 0)
        aligned = np.mean(residuals * (4 * p - radius * Z[:, 0]))  # the omnigap along `direction`
        if radius < 1:
            assert (point.length, point.floor) == (radius, pytest.approx(aligned))
        else:
            assert np.mean(residuals * 4 * p) + radius * abs(np.mean(residuals * Z[:, 0])) <= 1e-4


def test_a_links_values_are_kept_off_zero_and_one():
    rule = fixed_point.link_rule(standardised_problem(*logistic_table(9, 1))[0], np.ones(1), 1)
    assert 0 < rule.y_min == 1 - rule.y_max < 1e-15


@pytest.mark.parametrize(("n", "d", "signal"), [(300, 5, 2), (3000, 2, 2), (40, 3, 30)])
def test_the_classifiers_link_is_the_fit_that_pays_both_penalties(n, d, signal):
    X, y = logistic_table(n, d, signal=signal)
    model = OmnitronClassifier().fit(X, y)
    start = logistic.fit_logistic(standardised_problem(X, y)[0])
    order = np.argsort(index := model.predict_index(X))
    cap = min(2, start.squared_error / 4, 30 * start.parameters / start.band.information)
    penalties = 0.25 + np.clip(np.cumsum(start.residuals[order])[:-1], 0, cap)
    targets = y[order] + np.diff(penalties, prepend=0, append=0)
    link = bounded_isotonic_regression(targets, 0, np.diff(index[order]) / 4, y_min=0, y_max=1)
    assert_allclose(model.predict_proba(X)[order, 1], link, **ROUNDING)


@pytest.mark.parametrize(("excess", "settled"), [(1.019, True), (1.021, False)])
def test_the_search_settles_within_two_percent_of_the_floor(excess, settled, monkeypatch):
    search = search_on_a_table()
    point = first_point(search)._replace(omnigap=excess, floor=1)
    monkeypatch.setattr(search, "_visit", lambda *arguments: point)
    assert search.run(1, False)[1:] == (1, settled)


@pytest.mark.parametrize("floor", [-0.5, 0.5])
@pytest.mark.parametrize(("margin", "is_noise"), [(-0.1, True), (0.1, False)])
def test_noise_is_a_unit_of_loss_for_each_parameter_and_the_intercept(floor, margin, is_noise):
    search = search_on_a_table()
    omnigap = max(floor, 0) + (search.start.parameters + 1 + margin) / 300
    point = first_point(search)._replace(omnigap=omnigap, floor=floor)
    assert search._is_within_noise(point) == is_noise


def test_bins_hold_the_same_rows_at_any_length_of_w():
    search = search_on_a_table()
    weights = [
        fixed_point.pool(
            search.problem, search.start, length * search.start.w, False
        ).weights.copy()
        for length in (1, 16)
    ]
    assert_array_equal(*weights)


def test_the_margin_of_flat_pieces_does_not_cancel_between_columns():
    problem, w = search_on_a_table().problem, np.array([1.0, -1, 1, -1, 1])
    assert fixed_point.link_rule(problem, w, 1) == fixed_point.link_rule(problem, abs(w), 1)


@pytest.mark.parametrize(("length", "sorts"), [(0.5, 1), (0.1, 2)])
def test_a_step_sorts_again_only_if_the_length_has_changed(length, sorts):
    search = search_on_a_table(radius=0.5)
    search.problem.sort = Mock(wraps=search.problem.sort)
    assert search._fit_link(search.start.w / np.linalg.norm(search.start.w), length, True) == 0.5
    assert search.problem.sort.call_count == sorts


@pytest.mark.parametrize("radius", [0.5, 40])
def test_a_direction_that_only_harms_shrinks_to_a_millionth(radius):
    search = search_on_a_table(radius=radius)
    norm = np.linalg.norm(search.start.w)
    search.problem.fitter.moments = lambda: (1e9, 0.0)  # g points outward at every length
    assert first_point(search).length == pytest.approx(1e-6 * min(radius, norm / 0.25))


@pytest.mark.parametrize("best", np.geomspace(0.003, 30, 9))
def test_a_length_is_bracketed_and_bisected_until_it_leaves_enough_slack(best):
    search, tried = search_on_a_table(radius=40), []
    fitter, slack = search.problem.fitter, 1e-4 + 0.01 / 0.25
    fitter.fit = lambda rule: tried.append(rule.max_slope / 0.25 * 2)
    fitter.moments = lambda: (np.log(tried[-1] / best) * 2 * 300 / 40, -0.01 * 300)
    length = search._best_length(fixed_point.link_rule(search.problem, np.ones(5), 0.25), 2, 0.5)
    misses = np.abs(np.log(np.array(tried) / best))  # the radius times g's outward part
    assert length == pytest.approx(tried[-1])
    assert misses[-1] <= 0.5 * slack < misses[:-1].min()
    assert len(tried) <= 14  # six strides of up to 16, and seven halvings of one


@pytest.mark.parametrize(("lipschitz", "inward"), [(0.25, 50.0), (0.01, 0.0)])
def test_the_preconditioner_is_newtons_step_along_the_sphere(lipschitz, inward):
    search = search_on_a_table(lipschitz, radius=3)
    point, start = first_point(search)._replace(inward=inward), search.start
    norm, residual = np.linalg.norm(start.w), np.arange(5.0)
    mean_slope = min(start.band.information * norm / 300, lipschitz * point.length)
    shape = start.curvature.vectors * start.curvature.values @ start.curvature.vectors.T
    H = shape * 300 * mean_slope / start.curvature.information
    H += max(inward, start.ridge * norm / 4) * np.eye(5)
    tangents = null_space(point.direction[None])
    newton = tangents @ np.linalg.solve(tangents.T @ H @ tangents, residual @ tangents)
    assert_allclose(search._preconditioner(point)(residual), newton, **ROUNDING)
