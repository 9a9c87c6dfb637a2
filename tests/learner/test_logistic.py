"""The ridge logistic start."""

from functools import partial
from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import brentq, minimize_scalar
from scipy.special import expit, logit

from omnitron._kernels import Pooled
from omnitron._learner import logistic
from omnitron._learner.curvature import Curvature
from omnitron._learner.problem import Problem
from omnitron._learner.quasi_newton import QuasiNewton
from tests.learner.problems import ROUNDING, hessian, standardised_problem
from tests.tables import logistic_table


@pytest.mark.parametrize(("n", "d", "signal"), [(1000, 5, 2), (300, 40, 3), (200, 20, 20)])
def test_the_logistic_start_is_optimal_for_the_ridge_of_most_evidence(n, d, signal):
    X, y = logistic_table(n, d, signal=signal)
    weights = np.arange(n) % 3 + 1.0
    problem, Z = standardised_problem(X + 3, y, weights)
    fit = logistic.fit_logistic(problem)
    p, index = y + fit.residuals / weights, Z @ fit.w
    slopes = weights * p * (1 - p)
    H, gradient = hessian(Z, slopes), fit.residuals @ Z + fit.ridge * fit.w
    ridged = H + fit.ridge * np.eye(d)
    # The fit stops when under a tenth of a nat is left, with a Hessian that may be a little stale.
    assert (
        gradient @ np.linalg.solve(ridged, gradient) + fit.residuals.sum() ** 2 / slopes.sum() < 0.1
    )
    assert fit.ridge * fit.w @ fit.w == pytest.approx(np.trace(np.linalg.solve(ridged, H)), rel=0.1)
    assert np.median(np.abs(logit(p) - index - np.median(logit(p) - index))) < 0.01  # a bin's width
    centre = np.average(index, weights=slopes)
    spread = np.sqrt(np.average((index - centre) ** 2, weights=slopes))
    band = slopes.sum(), centre, spread, np.average(p * (1 - p), weights=slopes)
    assert_allclose(fit.band, band, rtol=1e-5)  # it leaves out the spread within each bin
    assert_allclose(fit.squared_error, weights @ (p - y) ** 2, **ROUNDING)


@pytest.mark.parametrize(
    ("n", "d", "signal", "hessians"),
    [(5000, 5, 2, [1]), (2000, 5, 0.3, [1]), (300, 40, 3, [2, 3, 4]), (200, 20, 20, [2, 3, 4, 5])],
)
def test_the_hessian_is_renewed_only_where_rows_are_scarce(n, d, signal, hessians, monkeypatch):
    problem = standardised_problem(*logistic_table(n, d, signal=signal))[0]
    monkeypatch.setattr(Curvature, "of", Mock(wraps=Curvature.of))
    monkeypatch.setattr(problem, "gradient", Mock(wraps=problem.gradient))
    logistic.fit_logistic(problem)
    assert Curvature.of.call_count in hessians
    assert problem.gradient.call_count <= 12


@pytest.mark.parametrize(("slope", "intercept"), [(1, 0), (0.02, -3), (8, 2)])
def test_a_line_is_fitted_from_afar(slope, intercept):
    index, weights, ridge = np.linspace(-9, 9, 200), np.full(200, 50.0), 3.0
    sums = weights * expit(slope * index + intercept)
    line = logistic._fit_line(Pooled(index, sums, weights), index, ridge, 5.0)
    residuals = weights * expit(line[0] * index + line[1]) - sums
    # The last Newton step gains under 0.01 nats, and squares the error.
    assert_allclose([residuals @ index + ridge * line[0], residuals.sum()], 0, atol=0.05)


@pytest.mark.parametrize("growth", [-0.6, 2])
def test_a_logistic_step_is_halved_just_when_it_raises_the_penalised_loss(growth, monkeypatch):
    X, y = logistic_table(300, 40, signal=3)
    problem, Z = standardised_problem(X, y)
    monkeypatch.setattr(logistic, "_MOST_STEPS", 3)
    aside, outcomes = np.random.default_rng(0).normal(size=40), set()

    def penalised_loss(w, ridge):
        logits = Z @ w + brentq(lambda intercept: np.sum(expit(Z @ w + intercept) - y), -99, 99)
        return np.sum(np.logaddexp(0, logits) - y * logits) + ridge * w @ w / 2

    def at_best_length(w, ridge):
        return minimize_scalar(lambda k: penalised_loss(k * w, ridge), bounds=(0, 4)).fun

    for length in np.geomspace(0.01, 1, 32):
        steps = []

        def step(search, ridge, precondition, length=length, steps=steps):
            w = search._last[0]
            steps.append((w, growth * w + (1 + growth) * length * aside, ridge))
            return steps[-1][1]

        monkeypatch.setattr(QuasiNewton, "step", step)
        problem.bin = Mock(wraps=partial(Problem.bin, problem))
        logistic.fit_logistic(problem)
        w, move, ridge = steps[0]
        rise = at_best_length(w + move, ridge) - penalised_loss(w, ridge)
        is_halved = np.allclose(problem.bin.call_args.args[0], w + move / 2)
        assert is_halved == (rise > 1) or abs(rise - 1) < 0.1  # the fit measures it on bins
        outcomes.add(is_halved)
    assert outcomes == {False, True}


@pytest.mark.parametrize("rare", [0, 1])
@pytest.mark.parametrize(("lean", "is_signal"), [(0.7e-10, False), (1.4e-10, True)])
def test_a_correlation_under_1e_10_of_the_rarer_class_is_rounding(lean, is_signal, rare):
    X, y = np.c_[[-1.0, 1, -1, 1]], np.abs(np.array([1.0, 1, 0, 0]) - rare)
    problem = standardised_problem(X, y, np.array([500, 500, 5 - 5 * lean, 5 + 5 * lean]))[0]
    assert (logistic.fit_logistic(problem) is not None) == is_signal


def test_the_first_step_is_newtons_from_the_base_rate_with_bins_that_suit_it(monkeypatch):
    X, y = logistic_table(2000, 4)
    problem, Z = standardised_problem(X, y)
    problem.bin = Mock(wraps=problem.bin)
    monkeypatch.setattr(logistic, "_fit_line", Mock(wraps=logistic._fit_line))
    logistic.fit_logistic(problem)
    w, centre, spread = problem.bin.call_args_list[1].args
    assert_allclose(w, np.linalg.solve(y.var() * Z.T @ Z + 4 * np.eye(4), y @ Z), **ROUNDING)
    assert (centre, spread) == pytest.approx((0, np.std(Z @ w)), rel=0.01)  # the ridge's share
    assert logistic._fit_line.call_args_list[0].args[-1] == pytest.approx(logit(y.mean()))


def test_near_its_optimum_one_step_of_the_line_squares_the_error():
    index, weights, ridge = np.array([-1.0, 0.5, 2]), np.ones(3), 0.1
    sums = expit(1.001 * index + 0.3) + np.array([-1, 0, 1]) * ridge * 1.001 / 3
    line = logistic._fit_line(Pooled(index, sums, weights), index, ridge, 0.301)
    assert_allclose(line, [1.001, 0.3], rtol=0, atol=1e-5)


@pytest.mark.parametrize("n", [3, 3000])
def test_the_lines_slope_stays_positive_on_an_index_that_points_the_wrong_way(n):
    index = np.array([-0.1, 0.1])
    pools = Pooled(index, n * np.array([0.9, 0.1]), np.full(2, n))
    assert 0 < logistic._fit_line(pools, index, 0.01, 0.0)[0] < 1e-9
