"""The solver's three methods agree with each other on problems too large for the reference."""

import math
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from omnitron import _kernels
from omnitron import bounded_isotonic_regression as solve
from omnitron_reference import exact
from tests.test_solver import assert_within_contract, noisy_link

pytestmark = pytest.mark.usefixtures("dirty_memory")
inf = math.inf


def varied_problem(random, n):
    """Targets, bounds, weights and a feasible box, in combinations that often mislead a guess."""

    def pick(*choices):
        return choices[random.integers(len(choices))]

    t, noise = np.linspace(0, 1, n), random.normal(size=n)
    trend = pick(t, 0 * t, t**3, np.sin(9 * t), np.round(4 * t) / 4, 1 - t)
    y = pick(
        1.0 * (random.random(n) < trend),
        trend + noise / 3,
        trend + noise**5 / 300,
        trend + noise / 99,
    )
    upper = pick(0.3, 1, 3, 30) * pick(np.ones(n - 1), random.exponential(size=n - 1)) / n
    upper = pick(upper, upper, upper * (random.random(n - 1) < 0.7))
    lower = pick(0, 0, 0, 0.1, 0.9, -1) * upper
    upper = pick(upper, upper, upper, np.where(random.random(n - 1) < 0.02, inf, upper))
    weights = pick(np.ones(n), random.exponential(size=n), 10 ** random.uniform(-3, 3, n))
    floor, width = pick(0, 0.2, -0.3), max(lower.sum(), 0) + pick(1e-13, 0.05, 0.3, 0.6)
    y_min, y_max = pick(
        (-inf, inf), (floor, inf), (-inf, floor + width), *[(floor, floor + width)] * 2
    )
    lower = pick(lower, lower, lower, lower, np.where(random.random(n - 1) < 0.1, -inf, lower))
    rising = y, lower, upper, weights, y_min, y_max
    return pick(rising, rising, rising, (-y, -upper, -lower, weights, -y_max, -y_min))


def whole_program(y, lower, upper, weights, y_min, y_max):
    """A last point that is free to move, but outside the box, rules out screening."""
    y_max = min(y_max, 1e3)
    arguments = np.r_[y, 1.001 * abs(y_max) + 1], np.r_[lower, -inf], np.r_[upper, inf]
    return solve(*arguments, sample_weight=np.r_[weights, 1], y_min=y_min, y_max=y_max)[:-1]


def with_uneven_weights(random, n):
    """Rounding at the heavy points could pass for the sign of a multiplier at the light ones."""
    y, lower, upper, weights, *box = varied_problem(random, n)
    digits = random.choice([9, 15])
    choices = [
        10 ** random.uniform(0, digits, n),
        np.where(random.random(n) < 0.02, 10.0**digits, 1),
        np.where(np.arange(n) < random.integers(n), 10.0**digits, 1),
        np.where(np.arange(n) > random.integers(n), 10.0**digits, 1),
        weights * (random.random(n) < 0.3),
    ]
    return y, lower, upper, choices[random.integers(5)], *box


def with_a_few_huge_bounds(random, n):
    y, lower, upper, *rest = varied_problem(random, n)
    few = random.random(n - 1) < random.choice([0.003, 0.03])
    huge, sides = random.choice([3, 1e3, 1e9, 1e18, inf]), random.integers(4)
    lower = np.where(few & (sides != 1), -huge, lower)
    few = np.roll(few, random.integers(1, 9)) if sides == 3 else few
    upper = np.where(few & (sides != 0), huge, upper)
    return y * random.choice([1, 1, -3, 3]), lower, upper, *rest


# About one problem in a thousand misleads a slip in the check of a guess. The last seeds do.
@pytest.mark.parametrize(
    ("make", "seeds"),
    [(with_uneven_weights, [*range(99), 633]), (with_a_few_huge_bounds, [*range(99), 570])],
)
def test_screening_is_not_misled_by_extreme_numbers(make, seeds):
    for random in map(np.random.default_rng, seeds):
        y, lower, upper, weights, y_min, y_max = problem = make(random, random.integers(256, 900))
        fit = solve(y, lower, upper, sample_weight=weights, y_min=y_min, y_max=y_max)
        counted = weights > 0  # the others may take any feasible value
        assert_within_contract(fit[counted], whole_program(*problem)[counted], y)


@pytest.mark.parametrize("seed", range(6))
def test_screening_never_changes_the_answer(seed):
    random = np.random.default_rng(seed)
    for n in random.integers(256, 2600, 100):
        y, lower, upper, weights, y_min, y_max = problem = varied_problem(random, n)
        fit = solve(y, lower, upper, sample_weight=weights, y_min=y_min, y_max=y_max)
        assert_within_contract(fit, whole_program(*problem), y)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("y", "lower", "upper"),
    [(np.arange(256) % 8 / 8, 0, 1e300), (1.0 * (np.arange(2000) >= 1000), -1e300, 1e-3)],
)
def test_a_huge_finite_bound_is_never_guessed_to_hold(y, lower, upper, sign):
    bounds = np.sort([sign * lower, sign * upper])
    endless = np.where(abs(bounds) == 1e300, np.copysign(inf, bounds), bounds)
    assert_within_contract(solve(sign * y, *bounds), solve(sign * y, *endless), y)


@pytest.mark.parametrize("seed", range(3))
def test_the_whole_program_is_exact_between_walls(seed):
    random = np.random.default_rng(seed)
    for n in random.integers(3, 40, 40):
        y, lower, upper, weights, y_min, y_max = varied_problem(random, n)
        call = {"sample_weight": weights, "y_min": y_min, "y_max": y_max}
        expected = exact.bounded_isotonic_regression(y, lower, upper, **call)
        assert_within_contract(solve(y, lower, upper, **call), expected, y)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_last_outlier_sends_the_root_across_the_whole_tree(sign):
    random = np.random.default_rng(0)
    for n in (30, 60, 90):
        y = np.r_[4 * np.sin(np.arange(n) / 5) + random.normal(size=n), sign * 3e3]
        assert_within_contract(
            solve(y, -0.2, 0.1), exact.bounded_isotonic_regression(y, -0.2, 0.1), y
        )


def test_the_fullest_tree_fits_the_workspace():
    """Every point leaves two pieces and none is crossed, so every node stays half empty."""
    assert_array_equal(solve(np.zeros(50_000), -1, 1), 0)


@pytest.mark.parametrize("scale", [2.0**-900, 2.0**-9, 2.0**9, 2.0**900])
def test_screening_works_in_any_units(scale):
    random = np.random.default_rng(0)
    for n in random.integers(256, 2600, 20):
        y, lower, upper, weights, y_min, y_max = problem = varied_problem(random, n)
        box = {"y_min": scale * y_min, "y_max": scale * y_max}
        fit = solve(scale * y, scale * lower, scale * upper, sample_weight=weights / scale, **box)
        assert_within_contract(fit / scale, whole_program(*problem), y)


@pytest.mark.parametrize("scale", [1, 2.0**-30, 2.0**30])
@pytest.mark.parametrize(("y_min", "y_max"), [(0.3, inf), (-inf, 0.7), (0.3, 0.7)])
def test_screening_spares_the_whole_program_when_the_box_binds(y_min, y_max, scale):
    y, upper = noisy_link(50_000, slope=1)
    weights = np.random.default_rng(0).uniform(1, 2, len(y))
    box = scale * y_min, scale * y_max
    work = _kernels.solve(scale * y, weights, 0.0, scale * upper, *box)[1].work
    assert 4 * len(y) < work < 15 * len(y)  # four passes at least; two attempts, as without a box


def test_a_box_that_binds_bounds_of_both_signs_costs_the_whole_program_more():
    y, upper = noisy_link(5000)
    free, boxed = (_kernels.solve(y, None, -upper, upper, low, inf)[1].work for low in (-inf, 0.5))
    assert free + 2 * len(y) < boxed < free + 100 * len(y)


def test_a_wrong_guess_at_the_last_increment_is_caught():
    random = np.random.default_rng(0)
    for n in random.integers(256, 400, 150):
        y, lower, upper, weights, y_min, y_max = problem = varied_problem(random, n)
        y[-3:], weights[-3:] = random.normal(0.5, 0.5, 3), 10 ** random.uniform(0, 3, 3)
        upper[-1] = max(upper[-1], random.random())
        fit = solve(y, lower, upper, sample_weight=weights, y_min=y_min, y_max=y_max)
        assert_within_contract(fit, whole_program(*problem), y)


def test_a_box_with_no_room_to_spare_gives_the_one_feasible_path():
    y = noisy_link(1025)[0]
    assert_array_equal(solve(y, 1 / 1024, 1, y_min=0, y_max=1), np.linspace(0, 1, 1025))


@pytest.mark.parametrize("lower", [0.0, 1.0, -1.0])
def test_one_lower_bound_equals_an_array_of_it(lower):
    y, upper = np.array([0.5, 0.25, 1, -1]), np.array([1, 1.5, 1])
    assert_within_contract(solve(y, lower, upper), solve(y, np.full(3, lower), upper), y)


@pytest.mark.parametrize("n", [2, 3, 511, 512, 513, 1500])
@pytest.mark.parametrize("shape", ["falling pairs", "rising", "falling", "noise"])
def test_pooling_violators_agrees_with_the_program(shape, n):
    i, random = np.arange(n), np.random.default_rng(n)
    y = {"falling pairs": i ^ 1, "rising": i, "falling": -i, "noise": i / 99 + random.random(n)}[
        shape
    ]
    weights = random.uniform(1, 2, n)
    assert_within_contract(*(solve(y, 0, top, sample_weight=weights) for top in (inf, 1e9)), y)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_mean_of_the_largest_doubles_stays_finite(sign):
    """Found by fuzzing."""
    y = np.full(6, sign * sys.float_info.max)
    for weights in np.random.default_rng(0).random((20, 6)):
        assert_within_contract(solve(y, sample_weight=weights), y, y)
