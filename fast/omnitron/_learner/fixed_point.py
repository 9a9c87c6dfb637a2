"""One head at which Isotron's projected step stands still.

The link pays two penalties on its rises. The end penalty keeps its values off 0 and 1. The tail
penalty stops its tails, which a handful of rows would decide, from falling faster than the logistic
model's. Both leave a cumulative residual of at least zero wherever the link rises, so the omnigap
is E[r p] / β + R |g| exactly, with r the residual and g = E[r x]. At a fixed point g is zero, or w
is on the sphere and g points straight inward. The search moves the direction of w by quasi-Newton
steps, and solves apart for its length, along which g barely changes.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from omnitron._kernels import LinkRule, Pooled
from omnitron._learner.logistic import LogisticFit
from omnitron._learner.problem import Problem
from omnitron._learner.quasi_newton import QuasiNewton
from omnitron._step import probability_rule, steps
from omnitron._validation import NEAR_END, Floats

_END_PENALTY = 0.25  # in rows
_MOST_BINNED_STEPS = 14
_PATIENCE = 4  # steps without a better head


@dataclass(frozen=True)
class Head:
    """A head on raw columns, and the two terms of its omnigap in standardised ones."""

    coef: Floats
    knots: Floats
    values: Floats
    overconfidence: float  # E[r p], which is at most zero
    gradient_norm: float

    def omnigap(self, lipschitz: float, radius: float) -> float:
        return self.overconfidence / lipschitz + radius * self.gradient_norm


class _Point(NamedTuple):
    step: int
    direction: Floats
    length: float
    gradient: Floats  # n g
    inward: float  # its part along −direction
    head: Head
    omnigap: float
    floor: float  # on the sphere, the omnigap if g pointed straight inward; the penalties lift it


def pool(problem: Problem, start: LogisticFit, w: Floats, exact: bool) -> Pooled:
    """Pool the rows by w·x, exactly or in bins, with the tail penalty in place."""
    stretch = float(np.linalg.norm(w) / np.linalg.norm(start.w))
    pools = (
        problem.sort(w)
        if exact
        else problem.bin(w, start.band.centre * stretch, start.band.spread * stretch)
    )
    problem.fitter.guide(start.residuals, _tail_penalty(start))
    return pools


def _tail_penalty(start: LogisticFit) -> float:
    """The cap on the tail penalty, in rows.

    It is less where the logistic model hardly errs, as its tails are then too timid; and where
    rows are plentiful, as the link needs no help and the penalty would only raise the omnigap.
    """
    scarcity = start.parameters / start.band.information
    return min(2.0, start.squared_error / 4, 30 * scarcity)


def link_rule(problem: Problem, w: Floats, lipschitz: float) -> LinkRule:
    rule = probability_rule(lipschitz, float(problem.size @ np.abs(w * problem.scale)), len(w))
    return rule._replace(end_penalty=_END_PENALTY, y_min=NEAR_END, y_max=1 - NEAR_END)


@dataclass
class Search:
    problem: Problem
    start: LogisticFit
    lipschitz: float
    radius: float
    tol: float

    def run(self, max_iter: int, progress: bool) -> tuple[Head, int, bool]:
        """The head of least omnigap, the number of steps taken, and whether the search settled."""
        direction, length = self.start.w / np.linalg.norm(self.start.w), self.radius
        turns, best, exact, count = QuasiNewton(), None, max_iter == 1, 0
        for count in steps(max_iter, progress):
            point = self._visit(count, direction, length, exact)
            best = point if best is None or point.omnigap < best.omnigap else best
            settled = point.omnigap <= max(self.tol, 1.02 * point.floor)
            stalled = count - best.step >= _PATIENCE
            if exact and (settled or (stalled and self._is_within_noise(best))):
                return best.head, count + 1, True
            if not exact and (stalled or count + 2 >= min(_MOST_BINNED_STEPS, max_iter)):
                direction, length, turns = best.direction, best.length, QuasiNewton()
                best, exact = None, True
                continue
            if not exact and settled:
                best, exact = None, True
            turns.observe(direction, point.gradient, point.inward)
            direction = direction + turns.step(point.inward, self._preconditioner(point))
            direction, length = direction / np.linalg.norm(direction), point.length
        assert best is not None  # the last step is exact
        return best.head, count + 1, False

    def _visit(self, count: int, direction: Floats, length: float, exact: bool) -> _Point:
        problem, fitter = self.problem, self.problem.fitter
        length = self._fit_link(direction, length, exact)
        gradient = problem.gradient(fitter.residuals())
        terms = fitter.moments()[1] / problem.total, float(np.linalg.norm(gradient)) / problem.total
        head = Head(length * direction * problem.scale, *fitter.link(), *terms)
        inward = -float(gradient @ direction)
        floor = head.overconfidence / self.lipschitz + length * inward / problem.total
        omnigap = head.omnigap(self.lipschitz, self.radius)
        return _Point(
            count,
            direction,
            length,
            gradient,
            inward,
            head,
            omnigap,
            floor * (length == self.radius),
        )

    def _is_within_noise(self, point: _Point) -> bool:
        """On few distinct rows g is a staircase, and may never point straight inward. An excess of
        one unit of log loss for each parameter is less than fitting them gains by chance."""
        excess = (point.omnigap - max(point.floor, 0)) * self.problem.total
        return excess * 4 * self.lipschitz <= self.start.parameters + 1  # log loss has β = 1/4

    def _fit_link(self, direction: Floats, length: float, exact: bool) -> float:
        """Fit the link at the right length of w, and return that length."""
        pool(self.problem, self.start, length * direction, exact)
        rule = link_rule(self.problem, length * direction, self.lipschitz)
        # Bins are held to more, so that the exact step after them seldom has to sort twice.
        best = self._best_length(rule, length, share=0.7 if exact else 0.25)
        if exact and best != length:  # fit the link to the very floats that prediction will see
            pool(self.problem, self.start, best * direction, exact)
            self.problem.fitter.fit(link_rule(self.problem, best * direction, self.lipschitz))
        return best

    def _best_length(self, rule: LinkRule, pooled_at: float, share: float) -> float:
        """A length at which g·w uses only a `share` of the omnigap's slack, or else the radius.

        A longer w only allows a steeper link, so the same pools serve every length.
        """
        fitter, total = self.problem.fitter, self.problem.total
        shortest = 1e-6 * min(self.radius, float(np.linalg.norm(self.start.w)) / self.lipschitz)
        length, too_short, too_long, stride = pooled_at, 0.0, math.inf, 1.2
        for _ in range(60):
            fitter.fit(rule._replace(max_slope=self.lipschitz * length / pooled_at))
            with_index, with_fit = fitter.moments()
            outward = with_index / pooled_at / total
            slack = self.tol - with_fit / self.lipschitz / total
            at_an_end = length == (self.radius if outward < 0 else shortest)
            if at_an_end or self.radius * abs(outward) <= share * slack:
                break
            too_short, too_long = (length, too_long) if outward < 0 else (too_short, length)
            if too_short and too_long < math.inf:
                length = math.sqrt(too_short * too_long)
            else:
                length *= stride if outward < 0 else 1 / stride
                length, stride = min(max(length, shortest), self.radius), min(stride**2, 16)
        return length

    def _preconditioner(self, point: _Point) -> Callable[[Floats], Floats]:
        """Newton's step along the sphere, for a link as near the logistic model's as β allows."""
        norm, direction = float(np.linalg.norm(self.start.w)), point.direction
        slopes = min(
            self.start.band.information * norm, self.problem.total * self.lipschitz * point.length
        )
        curvature = self.start.curvature.rescaled(slopes)
        ridge = max(point.inward, self.start.ridge * norm / 4)
        outward = curvature.solve(direction, ridge)

        def along_sphere(residual: Floats) -> Floats:
            newton = curvature.solve(residual, ridge)
            return newton - outward * float(direction @ newton / (direction @ outward))

        return along_sphere
