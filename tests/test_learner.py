"""The parts of the classifier's learner, each against its definition.

The certificate is recomputed at the end of a fit, so an error in these would leave it true, and
show only as a slower fit or a worse model.
"""

from functools import partial
from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import brentq, minimize_scalar
from scipy.special import expit, logit
from threadpoolctl import threadpool_info, threadpool_limits

from omnitron import OmnitronClassifier, bounded_isotonic_regression
from omnitron._kernels import Pooled
from omnitron._learner import curvature, fixed_point, logistic
from omnitron._learner.blas import one_blas_thread
from omnitron._learner.curvature import Curvature
from omnitron._learner.problem import Problem
from omnitron._learner.quasi_newton import QuasiNewton
from omnitron._learner.radius import choose_steepness
from omnitron._rows import as_rows
from omnitron._sample import Sample
from tests.tables import logistic_table

ROUNDING = {"rtol": 1e-9, "atol": 1e-9}  # sums over a thousand rows, and small eigenproblems


def standardised_problem(X, y, weights=None, hold=np.asarray):
    """The problem, and the standardised table that it never builds."""
    mean = np.average(X, axis=0, weights=weights)
    Z = (X - mean) / np.sqrt(np.average((X - mean) ** 2, axis=0, weights=weights))
    return Problem(Sample(as_rows(hold(X)), y, weights)), Z


def hessian(Z, slopes):
    centred = Z - np.average(Z, axis=0, weights=slopes)
    return centred.T * slopes @ centred


def test_a_problem_sees_standardised_columns():
    X, y = logistic_table(200, 4)
    X, weights = np.exp(X) * [1, -1, 5, -1e-3] + [0, 0, 7, -2], np.arange(200) % 3 + 0.5
    problem, Z = standardised_problem(X, y, weights)
    assert_allclose((X - problem.mean) * problem.scale, Z, **ROUNDING)
    assert_array_equal(problem.size, np.abs(X).max(axis=0))
    assert_allclose(problem.norm_bound, np.linalg.norm(np.abs(Z).max(axis=0)), **ROUNDING)
    assert_allclose(problem.base_rate, np.average(y, weights=weights), **ROUNDING)
    assert_allclose(problem.gradient(y), y @ Z, **ROUNDING)


def test_rounding_in_a_long_columns_mean_does_not_make_it_vary():
    X = np.tile([0.1, 0.7], (500_001, 1))
    assert_array_equal(Problem(Sample(as_rows(X), np.zeros(len(X)), None)).scale, 0)


def test_bins_are_finest_near_the_standardised_centre():
    x = 100 + np.linspace(-3, 3, 20_000)
    problem, Z = standardised_problem(x[:, None], np.zeros(len(x)))
    pools = problem.bin(np.ones(1), 1.0, 0.5)
    rows_in_bin = pools.weights[problem.fitter.pool_of_row]
    assert rows_in_bin[np.abs(Z[:, 0] - 1) < 0.01].max() <= rows_in_bin[1000:-1000].min() + 1


@pytest.mark.parametrize("hold", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("sketched", [False, True])
def test_the_curvature_of_a_table_of_low_rank_is_its_hessian(hold, sketched, monkeypatch):
    if sketched:
        monkeypatch.setattr(curvature, "_EXACT_COLUMNS", (0, 0))
    random = np.random.default_rng(0)
    X = random.normal(1, size=(60, 5)) @ random.normal(size=(5, 120))
    problem, Z = standardised_problem(X, np.zeros(60), hold=hold)
    slopes, gradient = random.random(60), random.normal(size=120)
    H, found = 3 * hessian(Z, slopes), Curvature.of(problem, slopes).rescaled(3 * slopes.sum())
    ridged = H + 20 * np.eye(120)
    assert_allclose(found.solve(gradient, 20), np.linalg.solve(ridged, gradient), **ROUNDING)
    # A sketch keeps a millionth of the trace for its tail.
    assert found.effective_parameters(20) == pytest.approx(
        np.trace(np.linalg.solve(ridged, H)), abs=2e-6 * np.trace(H) / 20
    )


@pytest.mark.parametrize(("d", "is_exact"), [(120, True), (700, False)])
def test_only_a_wide_table_is_sketched(d, is_exact):
    found = Curvature.of(standardised_problem(*logistic_table(30, d))[0], np.ones(30))
    assert (found.vectors.shape == (d, d)) == is_exact


def test_a_sketch_stands_in_for_the_directions_that_it_misses(monkeypatch):
    monkeypatch.setattr(curvature, "_EXACT_COLUMNS", (0, 0))
    random = np.random.default_rng(0)
    X = random.normal(size=(1500, 200)) + random.normal(size=(1500, 1))
    problem, Z = standardised_problem(X, np.zeros(1500))
    slopes, gradient = random.random(1500), random.normal(size=200)
    H, found = 3 * hessian(Z, slopes), Curvature.of(problem, slopes).rescaled(3 * slopes.sum())
    ridged = H + 2000 * np.eye(200)  # about the size of the missed eigenvalues
    newton = np.linalg.solve(ridged, gradient)
    # Those spread by ±40% round the one value that stands for them all.
    assert np.linalg.norm(found.solve(gradient, 2000) - newton) < 0.2 * np.linalg.norm(newton)
    parameters = np.trace(np.linalg.solve(ridged, H))
    assert found.effective_parameters(2000) == pytest.approx(parameters, rel=0.1)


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

    for length in np.geomspace(0.01, 1, 16):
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


def walk(points, gradients, ridge):
    search = QuasiNewton()
    for w, gradient in zip(np.array(points, float), np.array(gradients, float), strict=True):
        search.observe(w, gradient, ridge)
    return search


def test_quasi_newton_steps_are_those_of_dense_bfgs():
    random = np.random.default_rng(0)
    A, ridge, centre = np.diag([0.5, 1, 2, 3]), 0.7, np.full(4, 50.0)
    points = centre + random.random((4, 4)) * 0.2 ** np.arange(4)[:, None]
    gradients = (points - centre) @ A - ridge * centre
    inverse = np.eye(4) / 2
    for move in np.diff(points, axis=0):
        change = A @ move + ridge * move
        turn = np.eye(4) - np.outer(move, change) / (move @ change)
        inverse = turn @ inverse @ turn.T + np.outer(move, move) / (move @ change)
    search, residual = walk(points, gradients, ridge), gradients[-1] + ridge * points[-1]
    assert_allclose(search.step(ridge, lambda r: r / 2), -inverse @ residual, **ROUNDING)
    search.forget()
    assert_allclose(search.step(ridge, lambda r: r / 2), -residual / 2, **ROUNDING)


@pytest.mark.parametrize("change", [[-1, 0], [0, 0], [0.01, 1]])
def test_a_move_that_shows_little_or_negative_curvature_teaches_nothing(change):
    gradient = np.add([-2, 0], change)
    search = walk([[50, 0], [51, 0]], [[-2, 0], gradient], 0)
    assert_array_equal(search.step(0, lambda r: r), -gradient)


@pytest.mark.parametrize(
    ("points", "slopes", "longest"),
    [
        ([10], [-1], 10),  # the point's norm
        ([10, 14], [-2, 1.5], 14),
        ([10, 14], [-2, 2.5], 2),  # an overshoot: half the last move
        ([10, 14, 13], [-2, 2.5, 1], 2 * 2 / 14 * 13),  # then trust doubles
    ],
)
def test_an_overshoot_shortens_the_steps(points, slopes, longest):
    ridge = 3
    search = walk(np.c_[points], np.c_[slopes] - ridge * np.c_[points], ridge)
    search.forget()
    assert_allclose(search.step(ridge, lambda r: 1e3 * r), [-np.sign(slopes[-1]) * longest])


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
    problem = standardised_problem(*logistic_table(300, 5))[0]
    search = fixed_point.Search(problem, logistic.fit_logistic(problem), 0.25, 2, 1e-4)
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


@pytest.mark.parametrize(
    ("n", "d", "signal"),
    [
        (2000, 3, 2),
        (300, 40, 3),
        (100, 30, 20),
        (400, 10, 0.3),
        (99, 1, 99),
        (60, 20, 1),
        (200, 60, 0.5),
    ],
)
def test_the_radius_is_the_widest_near_the_most_evidence(n, d, signal):
    problem = standardised_problem(*logistic_table(n, d, signal=signal))[0]
    start = logistic.fit_logistic(problem)
    chosen = choose_steepness(problem, start) * 4 / np.linalg.norm(start.w)
    pools = fixed_point.pool(problem, start, start.w, exact=False)

    def evidence(steepness):
        p = problem.fitter.fit(fixed_point.link_rule(problem, start.w, steepness / 4))
        likelihood = pools.sums @ np.log(p) + (pools.weights - pools.sums) @ np.log(1 - p)
        return likelihood - start.parameters * np.log(steepness)

    grid = [k for k in 2 ** (np.arange(-24, 9) / 4) if k >= 4 * start.band.typical_slope]
    best = max(grid, key=evidence)
    near = [k for k in grid if evidence(k) >= evidence(best) - 1 - n / 1000 and k <= max(best, 1.2)]
    assert chosen == pytest.approx(max(near))


def test_blas_has_one_thread_until_the_last_fit_ends():
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2, "blas"):
        before = threads()
        with one_blas_thread():
            assert 1 in threads()
            with one_blas_thread():
                pass
            assert 1 in threads()
        assert threads() == before
