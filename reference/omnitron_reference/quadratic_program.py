"""Bounded isotonic regression as it is defined: a quadratic program, handed to cvxpy."""

from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray

from omnitron_reference.problem import Problem


def bounded_isotonic_regression(
    y: Any,
    lower: Any = 0.0,
    upper: Any = inf,
    *,
    sample_weight: Any = None,
    y_min: float | None = None,
    y_max: float | None = None,
) -> NDArray[np.float64]:
    """The problem of `exact.bounded_isotonic_regression`, solved by Clarabel.

    Good to about 1e-4 when the data and weights are of order one, and no oracle otherwise. Its
    noise also parts values that should be equal, and the omnigap is sensitive to that.
    """
    from omnitron_reference._convex import CLARABEL

    problem = Problem.read(y, lower, upper, sample_weight=sample_weight, y_min=y_min, y_max=y_max)
    return solve(problem, CLARABEL)


def solve(problem: Problem, options: dict[str, Any]) -> NDArray[np.float64]:
    """Solve with the given keyword arguments of `cvxpy.Problem.solve`."""
    from omnitron_reference._convex import cp, optimum

    if not problem.y:
        return np.empty(0)
    y, weights = np.array(problem.y, dtype=float), np.array(problem.weights, dtype=float)
    v = cp.Variable(len(y))
    constraints = [v[i + 1] - v[i] >= a for i, a in _finite(problem.lower)]
    constraints += [v[i + 1] - v[i] <= b for i, b in _finite(problem.upper)]
    constraints += [v >= y_min for _, y_min in _finite([problem.y_min])]
    constraints += [v <= y_max for _, y_max in _finite([problem.y_max])]
    optimum(cp.Minimize(weights @ cp.square(v - y)), constraints, options)
    return np.asarray(v.value, dtype=np.float64)


def _finite(bounds: list[Any]) -> list[tuple[NDArray[np.intp], NDArray[np.float64]]]:
    """The positions and values of the finite bounds, or nothing if there are none."""
    values = np.array(bounds, dtype=float)
    where = np.flatnonzero(np.isfinite(values))
    return [(where, values[where])] if len(where) else []
