"""The Karush-Kuhn-Tucker conditions of bounded isotonic regression."""

from collections.abc import Sequence
from fractions import Fraction
from math import inf

from omnitron_reference.problem import Bound, Problem, plus


def is_optimal(problem: Problem, v: Sequence[Fraction]) -> bool:
    """Whether `v` solves the problem. There is no tolerance, so True is a proof. O(n).

    Let λ[i] = Σ_{j≤i} (weights[j] (v[j] − y[j]) + μ[j]), where the multiplier μ[j] may be positive
    only if v[j] = y_max and negative only if v[j] = y_min. A feasible v is optimal exactly when
    some μ makes the last λ zero, λ[i] positive only where the increment is at its upper bound,
    and negative only where it is at its lower bound.
    """
    if len(v) != len(problem.y) or problem.violation(v) > 0:
        return False
    zero = Fraction(0)
    least: Bound = zero  # the values of λ[i] that some μ can reach form an interval
    most: Bound = zero
    for i, (value, y, weight) in enumerate(zip(v, problem.y, problem.weights, strict=True)):
        least = -inf if value == problem.y_min else plus(least, weight * (value - y))
        most = inf if value == problem.y_max else plus(most, weight * (value - y))
        is_last = i == len(v) - 1
        if is_last or v[i + 1] - value < problem.upper[i]:
            most = min(most, zero)
        if is_last or v[i + 1] - value > problem.lower[i]:
            least = max(least, zero)
        if least > most:
            return False
    return True
