"""Ridge logistic regression, with the ridge that maximises the evidence (MacKay, 1992)."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit

from omnitron._kernels import Pooled
from omnitron._learner.curvature import Curvature
from omnitron._learner.problem import Problem
from omnitron._learner.quasi_newton import QuasiNewton
from omnitron._validation import Floats

_MOST_STEPS = 60
_TOLERANCE = 0.02  # on twice the log-likelihood still to gain, a small part of its sampling noise
_AMPLE_INFORMATION = 30  # for each parameter; past this the evidence hardly depends on the Hessian


@dataclass(frozen=True)
class LogisticFit:
    w: Floats
    ridge: float
    curvature: Curvature
    residuals: Floats  # weight × (p − y) for each row
    squared_error: float
    # Under the weights p (1 − p), which single out the rows where the model is uncertain:
    centre: float  # the mean of the index
    spread: float  # its deviation
    typical_slope: float  # the mean of p (1 − p)


def fit_logistic(problem: Problem) -> LogisticFit | None:
    """The fit, or None if no column correlates with the labels."""
    rate = problem.base_rate
    ridge = float(max(np.count_nonzero(problem.scale), 1))  # a prior variance of 1 for the logit
    everyone = problem.bin(np.zeros(len(problem.scale)), 0.0, 1.0)
    fit = np.full(len(everyone.keys), rate)
    gradient = problem.gradient(problem.fitter.residuals(fit))
    if np.linalg.norm(gradient) < 1e-10 * problem.total * min(rate, 1 - rate):
        return None
    curvature = Curvature.of(problem, problem.per_row(fit * (1 - fit)))
    w = -curvature.solve(gradient, ridge)
    intercept, centre, spread = (
        math.log(rate / (1 - rate)),
        0.0,
        math.sqrt(-w @ gradient / curvature.information),
    )

    search, last_gain = QuasiNewton(), math.inf
    for steps_left in reversed(range(_MOST_STEPS)):
        pools = problem.bin(w, centre, spread)
        index = pools.keys - problem.offset(w)
        stretch, intercept = _fit_line(pools, index, ridge * (w @ w), intercept)
        w, index = stretch * w, stretch * index
        fit = expit(index + intercept)
        slopes = fit * (1 - fit) + 1e-12
        information = float(slopes @ pools.weights)
        centre = float(slopes * pools.weights @ index) / information
        spread = (
            math.sqrt(slopes * pools.weights @ np.square(index - centre) / information) or spread
        )
        residuals = problem.fitter.residuals(fit)
        gradient = problem.gradient(residuals)
        search.observe(w, gradient, ridge)

        curvature = curvature.rescaled(information)
        gain = _gain(curvature, gradient + ridge * w, ridge)
        is_scarce = information < _AMPLE_INFORMATION * curvature.effective_parameters(ridge)
        if (is_scarce or gain > last_gain / 4) and gain > _TOLERANCE:
            curvature = Curvature.of(problem, problem.per_row(slopes))
            search.forget()
        ridge = min(curvature.effective_parameters(ridge) / (w @ w), 1e6 * problem.total)
        last_gain = _gain(curvature, gradient + ridge * w, ridge)
        if last_gain < _TOLERANCE or not steps_left:
            break
        w = w + search.step(ridge, partial(curvature.solve, ridge=ridge))
    typical_slope = float(np.square(slopes) @ pools.weights) / information
    squared_error = float(pools.weights @ np.square(fit) + pools.sums @ (1 - 2 * fit))
    return LogisticFit(w, ridge, curvature, residuals, squared_error, centre, spread, typical_slope)


def _gain(curvature: Curvature, gradient: Floats, ridge: float) -> float:
    return float(gradient @ curvature.solve(gradient, ridge))


def _fit_line(pools: Pooled, index: Floats, ridge: float, intercept: float) -> tuple[float, float]:
    """The slope and intercept on one index, by Newton steps short enough to be safe."""
    line = np.array([1.0, intercept])
    features = np.array([index, np.ones(len(index))])
    for _ in range(50):
        p = expit(line @ features)
        gradient = features @ (pools.weights * p - pools.sums) + [ridge * line[0], 0]
        slopes = pools.weights * (p * (1 - p) + 1e-12)
        move = np.linalg.solve((features * slopes) @ features.T + [[ridge, 0], [0, 0]], gradient)
        # The logistic loss is nearly quadratic over a change of 1 in the logit.
        change = math.sqrt(slopes @ np.square(move @ features) / slopes.sum())
        line -= move / max(1, change, 2 * move[0] / line[0])
        if move @ gradient < _TOLERANCE:
            break
    return float(line[0]), float(line[1])
