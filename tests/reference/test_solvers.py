"""The reference's two solvers, and the optimality check that vouches for the exact one."""

from fractions import Fraction
from math import inf

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omnitron_reference import exact, quadratic_program
from omnitron_reference.conformance.solver_cases import BAD_INPUT, TRAPS, long_families
from omnitron_reference.conformance.strategies import solver_cases
from omnitron_reference.optimality import is_optimal
from omnitron_reference.problem import Problem
from tests import strategies

LONG = long_families(300)
WORKED_BY_HAND = {
    "no points": [],
    "a heavy point hides light ones from a running sum": [0, 0.5, 0.5],
    "a heavy point before a violation": [0, 0.5, 0.5],
    "a heavy point holds up light ones": [0.7, 0.7, 0.7],
    "a huge slack lower bound": [0.3, 0.7],
    "a huge slack upper bound": [0.5, 0.5, 2],
    "weight times target underflows": [5e-201] * 2,
    "weight times target overflows": [1e200 / 3] * 3,
    "y_max is not a final clip": [0, 1],
    "bounds on values hold exactly": [1 / 3, 1 / 3, 1 / 3, 0.8],
    "only one fit is feasible": [0, 0.5, 1],
    "tied points pool their weight": [0.75] * 4,
    "tied points get one value": [0.5, 0.5, 1, 1],
    "zero weights inside": [0.75] * 4,
}


@pytest.mark.parametrize(("name", "expected"), WORKED_BY_HAND.items())
def test_exact_solver_on_cases_worked_by_hand(name, expected):
    assert exact.bounded_isotonic_regression(**TRAPS[name]).tolist() == expected


@settings(max_examples=4 * settings().max_examples)
@given(solver_cases())
def test_exact_solution_is_proved_optimal(case):
    problem = Problem.read(**case)
    assert is_optimal(problem, exact.solve(problem))


@pytest.mark.parametrize("case", LONG.values(), ids=list(LONG))
def test_exact_solution_of_a_long_family_is_proved_optimal(case):
    problem = Problem.read(**case)
    assert is_optimal(problem, exact.solve(problem))


@given(st.data(), solver_cases(), st.sampled_from([-1, 1]))
def test_optimality_check_rejects_the_least_nudge(data, case, sign):
    """A point of positive weight has one optimal value, so moving any run that holds it fails."""
    problem = Problem.read(**case)
    v = exact.solve(problem)
    point = data.draw(st.sampled_from([i for i, weight in enumerate(problem.weights) if weight]))
    for i in range(data.draw(st.integers(0, point)), data.draw(st.integers(point + 1, len(v)))):
        v[i] += Fraction(sign, 10**400)
    assert not is_optimal(problem, v)


def test_optimality_check_rejects_a_final_clip():
    assert not is_optimal(Problem.read([0, 10], 0, 1, y_max=1), [Fraction(1), Fraction(1)])


@given(st.data(), st.integers(1, 8), st.sampled_from([None, -0.25]), st.sampled_from([None, 0.5]))
def test_quadratic_program_agrees_with_the_exact_solver(data, n, y_min, y_max):
    """Clarabel's objective is good to about 1e-9, so at a degenerate optimum v is good to 1e-4."""
    case = {
        "y": data.draw(strategies.arrays(strategies.between(-1.0, 1.0), n)),
        "lower": data.draw(strategies.arrays(st.sampled_from([0, 0.1, -0.3, -inf]), n - 1)),
        "upper": data.draw(strategies.arrays(st.sampled_from([0.1, 0.4, inf]), n - 1)),
        "sample_weight": data.draw(strategies.arrays(strategies.between(0.5, 3.0), n)),
        "y_min": y_min,
        "y_max": y_max,
    }
    expected = exact.bounded_isotonic_regression(**case)
    assert quadratic_program.bounded_isotonic_regression(**case) == pytest.approx(
        expected, abs=1e-4
    )


@pytest.mark.parametrize("name", BAD_INPUT)
def test_bad_input_is_refused_with_the_name_of_an_argument(name):
    with pytest.raises(ValueError, match=r"^(y|y_min|y_max|lower|upper|sample_weight)\b"):
        exact.bounded_isotonic_regression(**BAD_INPUT[name])


@pytest.mark.parametrize("dtype", [bool, np.int64, np.float32, np.longdouble])
def test_any_numeric_type_is_read_at_its_value(dtype):
    y = np.array([1, 0, 1], dtype=dtype)
    assert exact.bounded_isotonic_regression(y).tolist() == [0.5, 0.5, 1]


def test_fractions_are_not_rounded():
    third = Fraction(1, 3)
    assert exact.solve(Problem.read([0, 1], upper=third)) == [third, 2 * third]
