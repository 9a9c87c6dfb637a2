"""Ridge logistic regression, with the ridge that maximises the evidence (MacKay, 1992)."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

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


class Band(NamedTuple):
    """Where a model is uncertain: averages over the rows, under the slopes p (1 − p) as weights."""

    information: float  # the total of those weights
    centre: float  # the mean of the index
    spread: float  # its deviation
    typical_slope: float  # the mean slope

    @classmethod
    def of(cls, index: Floats, slopes: Floats, weights: Floats) -> Band:
        information = float(slopes @ weights)
        shares = slopes * weights / information
        centre = float(shares @ index)
        spread = math.sqrt(shares @ np.square(index - centre))
        return cls(information, centre, spread or 1.0, float(shares @ slopes))


@dataclass(frozen=True)
class LogisticFit:
    w: Floats
    ridge: float
    curvature: Curvature
    band: Band
    residuals: Floats  # weight × (p − y) for each row
    squared_error: float

    @property
    def parameters(self) -> float:
        return self.curvature.effective_parameters(self.ridge)


def fit_logistic(problem: Problem) -> LogisticFit | None:
    """A fit good enough to start from, or None if no column correlates with the labels."""
    rate, n_columns = problem.base_rate, len(problem.scale)
    problem.bin(np.zeros(n_columns), 0.0, 1.0)  # one pool, at the base rate
    gradient = problem.gradient(problem.fitter.residuals(np.array([rate])))
    if np.linalg.norm(gradient) <= 1e-10 * problem.total * min(rate, 1 - rate):
        return None
    curvature = Curvature.of(problem, problem.per_row(np.array([rate * (1 - rate)])))
    ridge = float(np.count_nonzero(problem.scale))  # a prior variance of 1 for the logit
    w, intercept = -curvature.solve(gradient, ridge), math.log(rate / (1 - rate))
    band = Band(curvature.information, 0.0, math.sqrt(-w @ gradient / curvature.information), 0.0)

    search, last_gain, renewed_at = QuasiNewton(), math.inf, band.information
    last_w, last_intercept, last_loss = w, intercept, math.inf
    for _ in range(_MOST_STEPS):
        # The length of w and the intercept are fitted to the bins, which costs no pass.
        pools = problem.bin(w, band.centre, band.spread)
        index = pools.keys - problem.offset(w)
        stretch, intercept = _fit_line(pools, index, ridge * float(w @ w), intercept)
        logits = stretch * index + intercept
        loss = float(pools.weights @ np.logaddexp(0, logits) - pools.sums @ logits)
        penalty_rise = ridge * (stretch**2 * (w @ w) - last_w @ last_w) / 2
        if loss + penalty_rise > last_loss + 1 + 1e-5 * problem.total:  # more than binning explains
            w, intercept = (w + last_w) / 2, last_intercept
            continue
        w, p = stretch * w, expit(logits)
        last_w, last_intercept, last_loss = w, intercept, loss
        squared_error = float(pools.weights @ np.square(p) + pools.sums @ (1 - 2 * p))
        band = Band.of(stretch * index, _slopes(p), pools.weights)
        residuals = problem.fitter.residuals(p)
        gradient = problem.gradient(residuals)
        search.observe(w, gradient, ridge)

        # A new Hessian costs many passes, so the old one serves until it matters.
        curvature = curvature.rescaled(band.information)
        gain = _gain(curvature, gradient + ridge * w, ridge)
        is_scarce = band.information < _AMPLE_INFORMATION * curvature.effective_parameters(ridge)
        is_stale = abs(math.log(band.information / renewed_at)) > 0.1
        if is_stale and (is_scarce or gain > last_gain / 4) and gain > _TOLERANCE:
            curvature = Curvature.of(problem, problem.per_row(_slopes(p)))
            renewed_at = band.information
            search.forget()

        ridge = min(curvature.effective_parameters(ridge) / float(w @ w), 1e6 * problem.total)
        last_gain = _gain(curvature, gradient + ridge * w, ridge)
        if last_gain < _TOLERANCE:
            break
        w = w + search.step(ridge, partial(curvature.solve, ridge=ridge))
    return LogisticFit(last_w, ridge, curvature, band, residuals, squared_error)


def _slopes(p: Floats) -> Floats:
    return p * (1 - p) + 1e-12  # never all zero, even when the classes are separated


def _gain(curvature: Curvature, gradient: Floats, ridge: float) -> float:
    return float(gradient @ curvature.solve(gradient, ridge))


def _fit_line(pools: Pooled, index: Floats, ridge: float, intercept: float) -> tuple[float, float]:
    """The slope and intercept on one index, by Newton steps short enough to be safe."""
    line = np.array([1.0, intercept])
    features = np.array([index, np.ones(len(index))])
    for _ in range(50):
        p = expit(line @ features)
        gradient = features @ (pools.weights * p - pools.sums) + [ridge * line[0], 0]
        slopes = pools.weights * _slopes(p)
        move = np.linalg.solve((features * slopes) @ features.T + [[ridge, 0], [0, 0]], gradient)
        # The logistic loss is nearly quadratic over a change of 1 in the logit.
        change = math.sqrt(slopes @ np.square(move @ features) / slopes.sum())
        line -= move / max(1, change, 2 * move[0] / line[0])
        if move @ gradient < _TOLERANCE:
            break
    return float(line[0]), float(line[1])
