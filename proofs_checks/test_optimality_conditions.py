"""Bounded isotonic regression: its optimality conditions, and the dynamic program's recursion."""

from fractions import Fraction
from itertools import pairwise, product
from math import inf

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from omnitron_reference import exact
from omnitron_reference.optimality import is_optimal
from omnitron_reference.problem import Problem, clip
from proofs_checks.bounds import ROUNDING, about
from tests import strategies as some


def eighths(low, high):
    """Their sums are exact in floats, so a generated problem is feasible."""
    return st.integers(8 * low, 8 * high).map(lambda k: k / 8)


@st.composite
def problems(draw, max_points, bound_values=False):
    """A solver's arguments, with bounds that lie round one feasible path."""
    n = draw(st.integers(1, max_points))
    path, slack = draw(some.arrays(eighths(-1, 1), n)), eighths(0, 1) | st.just(inf)
    arguments = {
        "y": draw(some.arrays(eighths(-3, 3), n)),
        "lower": np.diff(path) - draw(some.arrays(slack, n - 1)),
        "upper": np.diff(path) + draw(some.arrays(slack, n - 1)),
        "sample_weight": draw(some.weights(n, allow_zero=False)),
    }
    if bound_values:
        arguments |= {"y_min": min(path) - draw(slack), "y_max": max(path) + draw(slack)}
    return arguments


def candidates(problem):
    """The best v for each choice of tight bounds, where it is feasible. One is the optimum."""
    choices = [
        [None, *{a, b} - {-inf, inf}] for a, b in zip(problem.lower, problem.upper, strict=True)
    ]
    for tight in product(*choices):
        starts = [0, *(i + 1 for i, step in enumerate(tight) if step is None), len(problem.y)]
        v = []
        for start, stop in pairwise(starts):
            shape = np.cumsum([Fraction(0), *tight[start : stop - 1]])
            weights, y = np.array(problem.weights[start:stop]), problem.y[start:stop]
            level = weights @ (y - shape) / weights.sum()
            v += list(shape + clip(level, problem.y_min - min(shape), problem.y_max - max(shape)))
        if problem.violation(v) == 0:
            yield v


def cost(problem, v):
    return problem.weights @ (np.array(v) - problem.y) ** 2


def meets_conditions(v, y, lower, upper, sample_weight, tolerance=0):
    """λₙ = 0, λᵢ > 0 ⇒ Δvᵢ = bᵢ, and λᵢ < 0 ⇒ Δvᵢ = aᵢ, for a feasible v."""
    *multipliers, last = np.cumsum(sample_weight * (np.array(v) - y))
    return abs(last) <= tolerance and all(
        a - tolerance <= step <= b + tolerance
        and (multiplier <= tolerance or step >= b - tolerance)
        and (multiplier >= -tolerance or step <= a + tolerance)
        for multiplier, step, a, b in zip(multipliers, np.diff(v), lower, upper, strict=True)
    )


@given(problems(max_points=4))
def test_the_conditions_hold_exactly_at_the_optimum_and_nowhere_else(arguments):
    problem = Problem.read(**arguments)
    feasible = list(candidates(problem))
    least = min(cost(problem, v) for v in feasible)
    feasible += [[value + Fraction(1, 10**30) for value in v] for v in feasible]
    for v in feasible:
        holds = meets_conditions(v, problem.y, problem.lower, problem.upper, problem.weights)
        assert holds == (cost(problem, v) == least)


@given(problems(max_points=4, bound_values=True))
def test_the_conditions_extend_to_bounds_on_values(arguments):
    problem = Problem.read(**arguments)
    feasible = list(candidates(problem))
    least = min(cost(problem, v) for v in feasible)
    for v in feasible:
        assert is_optimal(problem, v) == (cost(problem, v) == least)


@given(problems(max_points=12, bound_values=True))
def test_the_dynamic_program_is_exactly_optimal(arguments):
    problem = Problem.read(**arguments)
    assert is_optimal(problem, exact.solve(problem))


@given(problems(max_points=12))
def test_the_solver_meets_the_conditions(implementation, arguments):
    assert meets_conditions(implementation.solve(**arguments), **arguments, tolerance=ROUNDING)


@given(problems(max_points=8))
def test_each_value_is_its_prefix_minimiser_clipped_to_the_next(implementation, arguments):
    """vᵢ = clip(mᵢ, vᵢ₊₁ − bᵢ, vᵢ₊₁ − aᵢ), where mᵢ ends the solution for the first i points."""
    y, a, b, weights = arguments.values()
    v = implementation.solve(**arguments)
    prefixes = [
        implementation.solve(y[:i], a[: i - 1], b[: i - 1], sample_weight=weights[:i])
        for i in range(1, len(y))
    ]
    assert v[:-1] == about(np.clip([prefix[-1] for prefix in prefixes], v[1:] - b, v[1:] - a))


def test_clipping_the_unbounded_solution_fails_the_conditions():
    problem = Problem.read([0, 10], 0, 1, y_max=1)
    clipped = [min(value, Fraction(1)) for value in exact.solve(Problem.read([0, 10], 0, 1))]
    assert problem.violation(clipped) == 0
    assert not is_optimal(problem, clipped)
