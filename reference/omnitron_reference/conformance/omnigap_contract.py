"""What an omnigap function must do."""

from fractions import Fraction
from math import inf
from typing import Any

import numpy as np

from omnitron_reference.conformance import omnigap_cases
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
from omnitron_reference.conformance.solver_contract import SOLVER
from omnitron_reference.omnigap import exact_omnigap, exact_reach
from omnitron_reference.population import Population


def population_of(case: Case) -> Population:
    """The rows of a case."""
    return Population(case["X"], case["y"], case.get("sample_weight"))


def exact_answer(case: Case) -> tuple[Fraction, Fraction]:
    """The omnigap, and its scale M + LR; a ValueError for bad input."""
    population = population_of(case)
    links = {name: case[name] for name in ("lipschitz", "radius", "reach") if name in case}
    value = exact_omnigap(population, case["p"], head_weights=case.get("head_weights"), **links)
    largest_index = Fraction(population.largest_norm) * Fraction(case["radius"])
    return value, exact_reach(population, **links) + largest_index


def may_refuse(case: Case) -> bool:
    """Whether the ball is a point."""
    return bool(case["radius"] == 0)


def judge(case: Case, outcome: Any, terms: Terms) -> Verdict:
    """Compare what an omnigap function returned or raised with the exact answer."""
    try:
        value, scale = exact_answer(case)
    except ValueError as reason:
        return judge_refusal(outcome, reason)
    outcome = getattr(outcome, "value", outcome)
    if verdict := judge_form(outcome, float(value), may_refuse(case)):
        return verdict
    error = share_of_scale(abs(Fraction(float(outcome)) - value), scale)
    fault = "is inaccurate" if error > terms.tolerance else None
    return Verdict(fault, outcome, float(value), error)


def _has_extreme_scale(case: Case) -> bool:
    return any(is_extreme(case.get(name, 1.0)) for name in ("X", "radius", "sample_weight"))


OMNIGAP = Contract(
    positional=("y", "p", "X"),
    required=("y", "p", "X", "lipschitz", "radius"),
    by_row=("y", "p", "X", "sample_weight"),
    by_edge=(),
    features={
        **{name: SOLVER.features[name] for name in ("weights", "zero-weights", "wide-weights")},
        "heads": lambda case: np.ndim(case["p"]) > 1,
        "head-weights": lambda case: "head_weights" in case,
        "reach": lambda case: "reach" in case,
        "default-reach": lambda case: "reach" not in case,
        "infinite-lipschitz": lambda case: case["lipschitz"] == inf,
        "extreme-scales": _has_extreme_scale,
        "large": SOLVER.features["large"],
        "refusals": lambda case: is_refused(exact_answer, case),
    },
    fixed_cases=omnigap_cases.fixed_cases,
    random_case=omnigap_cases.random_case,
    judge=judge,
)
