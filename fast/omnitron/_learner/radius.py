"""The radius that the data's evidence supports."""

from __future__ import annotations

import math

import numpy as np

from omnitron._learner.fixed_point import link_rule, pool
from omnitron._learner.logistic import LogisticFit
from omnitron._learner.problem import Problem

_STEEPNESSES = 2 ** np.arange(-6, 2.1, 0.25)  # relative to the logistic model's steepest slope
_AMPLE = 1.2  # takes in the logistic model itself, with room for a less shrunken one
_SLACK, _SLACK_PER_ROW = 1.0, 1e-3  # differences in log evidence too small to act on


def choose_steepness(problem: Problem, start: LogisticFit) -> float:
    """β·R: the steepest that the link may be along a unit direction.

    Widening the ball by a factor k divides the prior mass of the γ directions that the data decide
    by k^γ. So the log evidence is the link's log-likelihood less γ ln R, here along the logistic
    model's direction. A wider ball makes a stronger certificate, so the choice goes on past the
    best, toward the logistic model's norm, while that costs next to nothing.
    """
    _, positives, weights = pool(problem, start, start.w, exact=False)
    rule = link_rule(problem, start.w, 1 / 4)

    def evidence(steepness: float) -> float:
        p = problem.fitter.fit(rule._replace(max_slope=steepness / 4))
        likelihood = positives @ np.log(p) + (weights - positives) @ np.log1p(-p)
        return float(likelihood - start.parameters * math.log(steepness))

    # A link shallower than the logistic model's typical slope would underfit, and γ would shrink.
    candidates = _STEEPNESSES[4 * start.band.typical_slope <= _STEEPNESSES * (1 + 1e-9)]
    scores = np.array([evidence(steepness) for steepness in candidates])
    good = scores >= scores.max() - _SLACK - _SLACK_PER_ROW * problem.total
    chosen = candidates[good & (candidates <= max(candidates[scores.argmax()], _AMPLE))].max()
    return float(chosen * np.linalg.norm(start.w) / 4)
