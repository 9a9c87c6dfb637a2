"""Short Isotron runs, chosen so that every square root is rational and nothing is rounded."""

from fractions import Fraction
from math import inf
from typing import Any

import numpy as np

from omnitron_reference.conformance.contract import Case
from omnitron_reference.exact import solve
from omnitron_reference.omnigap import square_root
from omnitron_reference.population import Population
from omnitron_reference.problem import Problem

_LINE: Case = {
    "X": [[-1.0], [-0.25], [0.5], [1.0]],
    "y": [0.0, 1.0, 0.0, 1.0],
    "lipschitz": 0.25,
    "radius": 2.0,
    "n_iter": 4,
}
_PLANE: Case = _LINE | {
    "X": [[0.75, 1.0], [-1.0, 0.5], [0.25, -0.5], [-0.5, -0.75], [0.5, 0.25]],
    "y": [1.0, 0.0, 1.0, 0.0, 0.0],
}
RUNS: dict[str, Case] = {
    "one feature, default step": _LINE,
    "one feature, stopped by the ball": _LINE | {"radius": 0.25, "step_size": 1.5},
    "two features, default step": _PLANE,
    "a steep link": _PLANE | {"lipschitz": 8.0, "step_size": 0.5},
    "no bound on the slope": _PLANE | {"lipschitz": inf, "step_size": 1.0},
    "a population, by masses and fractional labels": _PLANE
    | {"y": [0.75, 0.125, 0.5, 0.25, 1.0], "sample_weight": [1.0, 3.0, 0.5, 2.0, 1.5]},
    "tied rows": _LINE | {"X": [[-1.0], [0.5], [0.5], [1.0]]},
    "bi-Lipschitz links, held in by the end bounds": _PLANE
    | {"y": [1.0, 0.0, 0.0, 0.0, 0.0], "lipschitz": 1.0, "min_slope": 0.125},
    "projection onto a circle": _LINE
    | {"X": [[1.0, 0.0], [0.0, 1.0], [-0.25, -0.5]], "y": [1.0, 1.0, 0.0]}
    | {"radius": 1.0, "step_size": 8.0, "n_iter": 2},
}


def rational_isotron(
    X: Any,
    y: Any,
    *,
    lipschitz: float,
    radius: float,
    n_iter: int,
    step_size: float | None = None,
    min_slope: float = 0.0,
    sample_weight: Any = None,
) -> dict[str, list[list[Fraction]]]:
    """`isotron.isotron` in fractions, for positive weights: each step's w, and its predictions."""
    rows = Population(X, y, sample_weight).in_fractions()
    alpha, ball = Fraction(min_slope), Fraction(radius)
    largest_square = max((rows.x**2).sum(axis=1))
    step = ball / _root(largest_square * n_iter) if step_size is None else Fraction(step_size)

    w, coef, heads = rows.x[0] * 0, [], []
    for t in range(n_iter):
        order = np.argsort(rows.x @ w, kind="stable")
        z = (rows.x @ w)[order]
        upper = [
            dz and (inf if lipschitz == inf else Fraction(lipschitz) * dz) for dz in np.diff(z)
        ]
        ends = {}
        if alpha:
            bound = _root(largest_square) * ball
            ends = {"y_min": alpha * (z[0] + bound), "y_max": 1 - alpha * (bound - z[-1])}
        problem = Problem.read(
            rows.y[order], alpha * np.diff(z), upper, sample_weight=rows.weights[order], **ends
        )
        p = np.array(solve(problem))[np.argsort(order)]
        coef.append(list(w))
        heads.append(list(p))
        if t + 1 < n_iter:
            w = w - step * rows.mean((p - rows.y)[:, None] * rows.x)
            if w @ w > ball**2:
                w = w * ball / _root(w @ w)
    return {"coef": coef, "heads": heads}


def _root(square: Fraction) -> Fraction:
    root = square_root(square)
    if root**2 != square:
        raise ValueError(f"the square root of {square} is irrational, so this run cannot be exact")
    return root
