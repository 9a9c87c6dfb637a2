"""What a solver of bounded isotonic regression must do."""

import sys
from fractions import Fraction
from typing import Any

import numpy as np

from omnitron_reference.conformance import solver_cases
from omnitron_reference.conformance.contract import (
    Case,
    Contract,
    Terms,
    Verdict,
    is_extreme,
    is_refused,
    judge_form,
    judge_refusal,
    share_of_scale,
)
from omnitron_reference.exact import solve
from omnitron_reference.optimality import is_optimal
from omnitron_reference.problem import Problem, increments

WEIGHT_RANGE = 10**18  # the ratio of the total weight to the least positive one
LARGEST_FLOAT = Fraction(sys.float_info.max)


def exact_answer(case: Case) -> tuple[Problem, list[Fraction]]:
    """The problem and its solution; a ValueError if there is none among the floats."""
    problem = Problem.read(**case)
    v = solve(problem)
    if any(abs(value) > LARGEST_FLOAT for value in v):
        raise ValueError("the solution is beyond the largest float")
    return problem, v


def may_refuse(problem: Problem) -> bool:
    """Whether the weights are all zero, or too far apart for the contract."""
    positive = [weight for weight in problem.weights if weight]
    return sum(positive) > WEIGHT_RANGE * min(positive) if positive else bool(problem.y)


def judge(case: Case, outcome: Any, terms: Terms) -> Verdict:
    """Compare what a solver returned or raised with the exact answer."""
    try:
        problem, v = exact_answer(case)
    except ValueError as reason:
        verdict = judge_refusal(outcome, reason)
        if verdict.fault and _solves_widened_case(case, outcome, terms):
            return Verdict()
        return verdict
    verdict = _compare(problem, v, outcome, terms)
    if verdict.fault and not is_optimal(problem, v):  # prove the answer before blaming anyone
        raise RuntimeError(f"the reference itself is wrong on {case}")
    return verdict


def _compare(problem: Problem, v: list[Fraction], outcome: Any, terms: Terms) -> Verdict:
    expected = [float(value) for value in v]
    if verdict := judge_form(outcome, expected, may_refuse(problem)):
        return verdict

    got = [Fraction(value) for value in np.asarray(outcome, dtype=float).tolist()]
    scale = _largest(problem.y + v)
    errors = [a - b for a, b, weight in zip(got, v, problem.weights, strict=True) if weight]
    error = share_of_scale(_largest(errors), scale)
    if not all(problem.weights):  # a point of zero weight may be anywhere feasible, however far out
        breach = problem.violation(got) / 2  # an increment has two ends to be wrong at
        error = max(error, share_of_scale(breach, _largest([scale, *got])))

    if error > terms.tolerance:
        return Verdict("is inaccurate", outcome, expected, error)
    if "exact-bounds" not in terms.without and not _keeps_exact_bounds(problem, got):
        return Verdict("breaks y_min, y_max or a tie by a little", outcome, expected, error)
    return Verdict(None, outcome, expected, error)


def _keeps_exact_bounds(problem: Problem, v: list[Fraction]) -> bool:
    """Rounding is no excuse for a probability above 1, or for two values at one index."""
    edges = zip(increments(v), problem.lower, problem.upper, strict=True)
    ties_hold = all(step == 0 for step, a, b in edges if a == b == 0)
    return ties_hold and all(problem.y_min <= value <= problem.y_max for value in v)


def _solves_widened_case(case: Case, outcome: Any, terms: Terms) -> bool:
    """Ten steps of 0.1 overshoot [0, 1] only by rounding, so a solver need not refuse them."""
    if not -np.inf < case.get("y_min", np.nan) <= case.get("y_max", np.nan) < np.inf:
        return False
    margin = terms.tolerance * max(abs(case["y_min"]), abs(case["y_max"]))
    widened = case | {"y_min": case["y_min"] - margin, "y_max": case["y_max"] + margin}
    if is_refused(exact_answer, widened):
        return False
    return not judge(widened, outcome, Terms(2 * terms.tolerance, terms.without)).fault


def _largest(values: list[Fraction]) -> Fraction:
    return max(map(abs, values), default=Fraction(0))


def _positive_weights(case: Case) -> list[float]:
    return [weight for weight in case.get("sample_weight", []) if weight > 0] or [1.0]


def _has_extreme_scale(case: Case) -> bool:
    values = [value for name, value in case.items() if name != "sample_weight"]
    return any(map(is_extreme, [*values, min(_positive_weights(case))]))


SOLVER = Contract(
    positional=("y",),
    required=("y",),
    by_row=("y", "sample_weight"),
    by_edge=("lower", "upper"),
    features={
        "lower": lambda case: "lower" in case,
        "upper": lambda case: "upper" in case,
        "value-bounds": lambda case: "y_min" in case or "y_max" in case,
        "weights": lambda case: "sample_weight" in case,
        "zero-weights": lambda case: 0 in case.get("sample_weight", []),
        "wide-weights": lambda c: max(_positive_weights(c)) > 1e6 * min(_positive_weights(c)),
        "extreme-scales": _has_extreme_scale,
        "empty": lambda case: not case["y"],
        "large": lambda case: len(case["y"]) > 100,
        "refusals": lambda case: is_refused(exact_answer, case),
        "exact-bounds": lambda case: False,  # a demand on the answer, which `judge` looks up
    },
    fixed_cases=solver_cases.fixed_cases,
    random_case=solver_cases.random_case,
    judge=judge,
)
