"""`bounded_isotonic_regression`: accuracy, work, and refusals."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import isotonic_regression
from scipy.special import expit

from omnitron import _kernels
from omnitron import bounded_isotonic_regression as solve
from omnitron_reference import exact, quadratic_program
from omnitron_reference.conformance import check_solver
from tests.strategies import arrays, between
from tests.tables import array_forms

CONTRACT = 1e-12  # the documented error, as a share of the largest |y| or |v|
inf = math.inf


def noisy_link(n, slope=0.25, seed=0):
    random = np.random.default_rng(seed)
    z = np.sort(random.normal(size=n))
    return (random.random(n) < expit(z)).astype(float), slope * np.diff(z)


def hard_family(name, n):
    """Targets and upper bounds on which a root that walks piece by piece takes quadratic time."""
    i, gaps = np.arange(n), noisy_link(n, slope=1)[1]
    first = np.random.default_rng(1).integers(0, 2, n // 2)
    return {
        "matched pairs": (np.column_stack([first, 1 - first]).ravel() * 1.0, 1e-6 * gaps),
        "all tied": ((i % 3 == 1) * 1.0, np.zeros(n - 1)),
        "growing seasons": (i * np.sin(2 * np.pi * i / 12), np.full(n - 1, 1 / n)),
        "growing zigzag": ((-1.0) ** i * i, gaps),
    }[name]


def work_per_point(y, upper, y_min=-inf, lower=0.0):
    return _kernels.solve(y, None, lower, upper, y_min, inf)[1].work / len(y)


def assert_within_contract(v, expected, y):
    assert_allclose(v, expected, rtol=0, atol=CONTRACT * max(np.abs(y).max(), np.abs(v).max()))


def test_the_fixed_cases_of_the_conformance_suite_pass():
    assert check_solver(solve, cases=0) > 0


@pytest.mark.parametrize("seed", range(5))
def test_the_generated_cases_of_the_conformance_suite_pass(seed):
    cases = 4 * settings().max_examples
    assert check_solver(solve, cases=cases, seed=seed, without=["large"]) > cases


@pytest.mark.parametrize(
    ("y", "lower", "upper", "options", "expected"),
    [
        ([0, 0, 1], [-1, 0], [1, 0], {"sample_weight": [1e16, 1, 1]}, [0, 0.5, 0.5]),
        ([0.3, 0.7], -1e18, 1, {}, [0.3, 0.7]),
        ([1e-200, 0], 0, 1e-200, {"sample_weight": [1e-200] * 2}, [5e-201] * 2),
        ([1e200, 0, 0], 0, 1, {"sample_weight": [1e200] * 3}, [1e200 / 3] * 3),
        ([0, 1, 0], 0, inf, {"sample_weight": [1e17, 1, 1]}, [0, 0.5, 0.5]),
        ([0.7, 0.1, 0.3], 0, [0.3, 0.2], {"sample_weight": [1e17, 1, 1]}, [0.7] * 3),
        ([0, 10], 0, 1, {"y_max": 1}, [0, 1]),
        ([1, 0, 2], 0, 1e18, {}, [0.5, 0.5, 2]),
        ([2, -1, 0, 3], 0, inf, {"y_min": 0.2, "y_max": 0.8}, [1 / 3, 1 / 3, 1 / 3, 0.8]),
        ([1, 0, 1, 0], 0, inf, {"sample_weight": [3, 0, 0, 1]}, [0.75] * 4),
        ([1, 3, 0], -inf, 0, {}, [2, 2, 0]),
        ([0, 0.5], -inf, 1, {}, [0, 0.5]),
        ([0, 0.5], 1, 2, {"y_min": 0, "y_max": 1}, [0, 1]),
        ([0, 0.5], -2, -1, {"y_min": 0, "y_max": 1}, [1, 0]),
        ([0, 4e300], 0, 2e300, {}, [1e300, 3e300]),
        ([3, 0, 0], 0, 1, {"sample_weight": [1e308, 0, 1.5e308]}, [1.2] * 3),
        ([0, 3], 0, 1, {"sample_weight": [1, 2.0**-62]}, [0, 1]),
        ([9, 1, 3], -inf, 0, {"sample_weight": [1e100, 1, 1]}, [9, 2, 2]),
    ],
)
def test_inputs_that_break_a_plain_solver(y, lower, upper, options, expected):
    assert_within_contract(solve(y, lower, upper, **options), expected, y)


@given(st.integers(1, 12).flatmap(lambda n: arrays(between(0.05, 2.0), 4, n)))
def test_the_fit_is_the_quadratic_programs(numbers):
    y, weights, lower, room = numbers
    call = {
        "y": y,
        "lower": lower[1:] - 1,
        "upper": (lower + room)[1:] - 1,
        "sample_weight": weights,
    }
    # Clarabel's own accuracy on well-scaled input.
    assert_allclose(solve(**call), quadratic_program.bounded_isotonic_regression(**call), atol=1e-4)


@pytest.mark.parametrize("seed", range(12))
def test_problems_large_enough_to_screen_are_exact(seed):
    random = np.random.default_rng(seed)
    n = int(random.integers(520, 900))
    y, upper = noisy_link(n, [0.05, 0.25, 1, 10][seed % 4], seed)
    y = y + (seed % 3 == 1) * random.standard_cauchy(n)
    lower = [0 * upper, -upper, upper / 3][seed // 4]
    weights = [None, random.exponential(size=n), 10 ** random.uniform(0, 15, n)][seed % 3]
    call = {"y": y, "lower": lower, "upper": upper, "sample_weight": weights}
    assert_within_contract(solve(**call), exact.bounded_isotonic_regression(**call), y)


@pytest.mark.parametrize("slope", [0.05, 0.25, 1, 30])
@pytest.mark.parametrize("seed", range(5))
def test_screening_agrees_with_the_whole_program(slope, seed):
    y, upper = noisy_link(30_000, slope, seed)
    # A last point, free to move but held by y_max, forces the whole program and changes no other.
    whole = solve(np.r_[y, 3], np.r_[0 * upper, -inf], np.r_[upper, inf], y_max=2)[:-1]
    assert_within_contract(solve(y, 0, upper), whole, y)


@pytest.mark.parametrize("y_max", [None, 2.0])
def test_a_million_steps_of_one_rounding_do_not_drift(y_max):
    n, step = 10**6, 1e-7 / 3
    y = np.r_[np.tile([1.0, 0.0], n // 2), 3]
    v = solve(y, np.r_[np.full(n - 1, step), -inf], np.r_[np.full(n - 1, 0.7), inf], y_max=y_max)
    # Every increment is at its lower bound, round the mean of the targets.
    assert_within_contract(v[:-1], 0.5 + step * (np.arange(n) - (n - 1) / 2), y)


def test_a_long_pool_has_its_exact_mean():
    y = np.linspace(0.3, 0.1, 10**6)
    assert_within_contract(solve(y), float(Fraction(math.fsum(y)) / len(y)), y)


@pytest.mark.parametrize("increasing", [True, False])
def test_without_a_slope_bound_it_is_scipys_pav(increasing):
    random = np.random.default_rng(0)
    y = np.linspace(0, 20, 5000) * (1 if increasing else -1) + random.normal(size=5000)
    weights, bounds = random.exponential(size=5000), (0, inf) if increasing else (-inf, 0)
    expected = isotonic_regression(y, weights=weights, increasing=increasing).x
    assert_within_contract(solve(y, *bounds, sample_weight=weights), expected, y)


@pytest.mark.parametrize("boxed", [False, True])
@pytest.mark.parametrize("name", ["matched pairs", "all tied", "growing seasons", "growing zigzag"])
def test_work_grows_as_n_log_n_on_the_hard_families(name, boxed):
    for n in (2_000, 100_000):
        y, upper = hard_family(name, n)
        y_min = solve(y, 0, upper)[n // 2] + 1e-9 if boxed else -inf
        # A step reads each of 24 entries at most three times on each level of a half-full tree, and
        # an active bound can repeat the program. A plain walk would visit thousands.
        assert work_per_point(y, upper, y_min) < (1 + boxed) * 3 * 24 * math.log(2 * n, 12)


@pytest.mark.parametrize("slope", [0.05, 0.25, 1])
def test_screening_spares_a_noisy_link_the_whole_program(slope):
    # One attempt takes 6 visits a point and a second 6 more; the whole program would add 40.
    assert work_per_point(*noisy_link(200_000, slope)) < 15


def test_plain_isotonic_regression_takes_a_few_visits_a_point():
    assert work_per_point(noisy_link(100_000)[0], inf) < 3


@pytest.mark.parametrize(
    ("y", "pieces"),
    [([0, 0, 0, 0, 0, 1e3], 5), ([0] * 13, 12)],
    ids=["the root meets a piece from each earlier point", "half a leaf is summarised"],
)
def test_work_counts_both_passes_and_every_piece_that_is_read(y, pieces):
    """The bounds on work above would hold vacuously if it counted less."""
    assert _kernels.solve(np.array(y), None, -1.0, 1.0, -inf, inf)[1].work == 2 * len(y) + pieces


def test_the_workspace_and_the_result_fit_in_100_bytes_a_point():
    assert _kernels.lib.omni_solve_workspace(10**6) + 8 * 10**6 <= 100 * 10**6


@pytest.mark.parametrize("form", array_forms)
def test_any_form_of_the_arrays_gives_the_same_fit(form):
    y, lower, upper, weights = np.array([[5, 1, 9, 2], [0, -1, 0, 0], [2, 2, 1, 0], [1, 2, 3, 1.0]])
    held = array_forms[form]
    fit = solve(held(y), held(lower[:3]), held(upper[:3]), sample_weight=held(weights))
    assert_array_equal(fit, solve(y, lower[:3], upper[:3], sample_weight=weights))


@pytest.mark.parametrize("y", [[], [0]])
@pytest.mark.parametrize(
    "bounds",
    [
        {"lower": inf},
        {"lower": -inf, "upper": -inf},
        {"lower": 1, "upper": 0},
        {"y_min": inf},
        {"y_max": -inf},
        {"y_min": 1, "y_max": 0},
    ],
)
def test_impossible_bounds_are_refused_even_without_an_increment(y, bounds):
    with pytest.raises(ValueError, match=next(reversed(bounds))):
        solve(y, **bounds)


def test_one_target_takes_empty_arrays_of_bounds():
    assert_array_equal(solve([7], [], []), [7])


def test_the_limit_on_points_is_itself_allowed():
    assert _kernels._check_length(10**9) == 10**9


def test_no_targets_give_an_empty_fit():
    assert solve([]).shape == (0,)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": [0, np.nan, 1]}, r"y\[1\] = nan"),
        ({"y": [0, -np.nan, 1]}, r"y\[1\] = nan"),
        ({"y": [0, 1, -inf]}, r"y\[2\] = -inf"),
        ({"y": [[0, 1], [1, 0]]}, "y must be one-dimensional"),
        ({"y": ["a", "b"]}, "y must hold real numbers"),
        ({"y": np.ma.masked_equal([0, 1, 2], 1)}, "y must hold real numbers: it has masked"),
        ({"y": np.broadcast_to(0.0, 10**9 + 1)}, "the limit is 1000000000"),
        ({"lower": [0, 0.5], "upper": [1, 0.2]}, r"lower\[1\] = 0.5 exceeds upper\[1\] = 0.2"),
        ({"lower": [0.5, 0], "upper": [0.2, 1]}, r"lower\[0\] = 0.5 exceeds upper\[0\] = 0.2"),
        ({"lower": [1, 0.5], "upper": [1, 0.2]}, r"lower\[1\] = 0.5 exceeds"),
        ({"lower": 2, "upper": 1}, "lower = 2.0 exceeds upper = 1.0"),
        ({"lower": [0, np.nan]}, r"lower\[1\] = nan"),
        ({"lower": [0, -np.nan]}, r"lower\[1\] = nan"),
        ({"lower": [inf, 0]}, r"lower\[0\] = inf"),
        ({"lower": -inf, "upper": [0, -inf]}, r"upper\[1\] = -inf"),
        ({"upper": np.nan}, "upper = nan"),
        ({"upper": [1, 1, 1]}, "upper has 3 entries, but 2"),
        ({"sample_weight": [1, np.nan, 1]}, r"sample_weight\[1\] = nan"),
        ({"sample_weight": [1, 1, -1]}, r"sample_weight\[2\] = -1"),
        ({"sample_weight": [1, 1]}, "sample_weight has 2 entries"),
        ({"sample_weight": [1e19, 0, 1], "upper": 1}, "too wide a range"),
        ({"sample_weight": [2.0**62, 2.0**61, 1], "upper": 1}, "too wide a range"),
        ({"sample_weight": [1, 1e-200, 1e-200]}, "too wide a range"),
        ({"y_min": 1, "y_max": 0}, "y_min = 1.0 exceeds y_max = 0.0"),
        ({"y_min": inf}, "y_min = inf"),
        ({"y_max": np.nan}, "y_max must be a number"),
        ({"lower": 0.6, "y_min": 0, "y_max": 1}, r"out of \[y_min, y_max\] at position 2"),
        ({"lower": 0.6, "upper": 0.6, "y_min": 0, "y_max": 1}, "at position 2"),
        ({"lower": -inf, "upper": [5, -2], "y_min": 0, "y_max": 1}, "at position 2"),
        ({"lower": [-5, 2], "y_min": 0, "y_max": 1}, "at position 2"),
        ({"y": [1e308] * 3, "lower": 1e308}, "overflows"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        solve(**{"y": [0, 1, 2]} | change)
