"""Bounded isotonic regression in rational arithmetic, by dynamic programming.

Let F_i(v) be half the least cost of the first i points when the last takes the value v, and m_i
its minimiser. To get the derivative of F_{i+1}, cut the graph of F_i' at m_i, move the left part
by lower[i] and the right part by upper[i], fill the gap with zero, and add weight · (v − y).
Then, backwards, v_i is the value nearest to m_i that v_{i+1} allows.

None of this has to be trusted: `optimality.is_optimal` proves each answer on its own.
"""

from fractions import Fraction
from math import inf
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from omnitron_reference.problem import Problem, clip

LEFT, RIGHT = -1, 1
ZERO = Fraction(0)


def bounded_isotonic_regression(
    y: Any,
    lower: Any = 0.0,
    upper: Any = inf,
    *,
    sample_weight: Any = None,
    y_min: float | None = None,
    y_max: float | None = None,
) -> NDArray[np.float64]:
    """Minimise Σ sample_weight[i] (v[i] − y[i])², and round each exact value to the nearest float.

    The constraints are lower[i] ≤ v[i+1] − v[i] ≤ upper[i] and y_min ≤ v[i] ≤ y_max. `y` and
    `sample_weight` have shape (n,); `lower` and `upper` are scalars or have shape (n − 1,), and may
    be negative or infinite. A point of zero weight takes some feasible value. Contradictory bounds
    are a ValueError.
    """
    problem = Problem.read(y, lower, upper, sample_weight=sample_weight, y_min=y_min, y_max=y_max)
    try:
        return np.array([float(value) for value in solve(problem)])
    except OverflowError:
        raise ValueError("lower and upper force the solution beyond the largest float") from None


def solve(problem: Problem) -> list[Fraction]:
    """An exact solution; the only one, if all weights are positive."""
    if not problem.y:
        return []
    limit = _bound_on_solution(problem)  # stands in for infinity
    y_min, y_max = Fraction(max(problem.y_min, -limit)), Fraction(min(problem.y_max, limit))
    # The first point hangs from a point fixed at zero, by an edge with the bounds on values.
    lower = [y_min, *(Fraction(max(a, -2 * limit)) for a in problem.lower)]
    upper = [y_max, *(Fraction(min(b, 2 * limit)) for b in problem.upper)]

    derivative, minimisers = _Derivative(), []
    low = high = ZERO  # the domain of F_i
    for y, weight, a, b in zip(problem.y, problem.weights, lower, upper, strict=True):
        low, high = max(low + a, y_min), min(high + b, y_max)
        derivative.open_gap(a, b, towards=y)
        derivative.add_point(y, weight)
        minimisers.append(derivative.walk_to_minimiser(low, high))

    v = minimisers
    for i in reversed(range(len(v) - 1)):
        v[i] = clip(v[i], v[i + 1] - upper[i + 1], v[i + 1] - lower[i + 1])
    return v


def _bound_on_solution(problem: Problem) -> Fraction:
    """Some solution has |v| at most this.

    Each run of points joined by tight bounds touches y_min or y_max, or straddles its targets.
    """
    anchors = [abs(x) for x in (*problem.y, problem.y_min, problem.y_max) if type(x) is Fraction]
    steps = [abs(x) for x in (*problem.lower, *problem.upper) if type(x) is Fraction]
    return max(anchors) + sum(steps)


class _Stretch(NamedTuple):
    """Part of the graph of F': one straight piece, or two neighbouring stretches taken together.

    Every point adds its weight to every slope, so over its width a stretch rises by
    `offset + width * total weight`. A jump has width zero.
    """

    width: Fraction
    offset: Fraction
    pieces: int = 1
    halves: tuple["_Stretch", ...] = ()  # from left to right


class _Derivative:
    """The graph of F', as a position (v, height) on it and a stack of stretches on either side."""

    def __init__(self) -> None:
        self.v = self.height = self.total_weight = ZERO
        self.sides: dict[int, list[_Stretch]] = {LEFT: [], RIGHT: []}

    def open_gap(self, a: Fraction, b: Fraction, towards: Fraction) -> None:
        """Move the left side by a and the right side by b, and stand in the flat gap between."""
        if self.height:  # the minimiser is an end of the domain, so the graph jumps from zero there
            self._push(RIGHT if self.height > 0 else LEFT, _Stretch(ZERO, abs(self.height)))
            self.height = ZERO
        step = clip(towards - self.v, a, b)
        self.v += step
        for side, width in (LEFT, step - a), (RIGHT, b - step):
            if width:
                self._push(side, _Stretch(width, -width * self.total_weight))

    def add_point(self, y: Fraction, weight: Fraction) -> None:
        """Add weight · (v − y)."""
        self.height += weight * (self.v - y)
        self.total_weight += weight

    def walk_to_minimiser(self, low: Fraction, high: Fraction) -> Fraction:
        """Walk along the graph to the minimiser of F on [low, high], and return it."""
        while side := _way_to_minimiser(self.v, self.height, low, high):
            stretch = self.sides[side].pop()
            rise = stretch.offset + stretch.width * self.total_weight
            v, height = self.v + side * stretch.width, self.height + side * rise
            if _way_to_minimiser(v, height, low, high) == side:
                self.v, self.height = v, height
                self._push(-side, stretch)
            elif stretch.halves:
                self.sides[side] += stretch.halves[::-side]
            else:
                self._stop_within(stretch, rise, side, low, high)
        return self.v

    def _stop_within(
        self, piece: _Stretch, rise: Fraction, side: int, low: Fraction, high: Fraction
    ) -> None:
        share = -side * self.height / rise if rise else ZERO  # of the piece, up to its root
        if piece.width:
            stop = clip(self.v + side * share * piece.width, low, high)
            share = abs(stop - self.v) / piece.width
            self.v = stop
        self.height += side * share * rise
        for where, part in (-side, share), (side, 1 - share):
            if part:
                self._push(where, _Stretch(part * piece.width, part * piece.offset))

    def _push(self, side: int, stretch: _Stretch) -> None:
        """Join stretches of like size, as a binary counter does, so that long walks are short."""
        stack = self.sides[side]
        while stack and stack[-1].pieces <= stretch.pieces:
            left, right = (stretch, stack.pop())[::side]
            stretch = _Stretch(
                left.width + right.width,
                left.offset + right.offset,
                left.pieces + right.pieces,
                (left, right),
            )
        stack.append(stretch)


def _way_to_minimiser(v: Fraction, height: Fraction, low: Fraction, high: Fraction) -> int:
    """LEFT, RIGHT, or 0 if v minimises, on [low, high], a convex function with this slope at v."""
    if v > high or (height > 0 and v > low):
        return LEFT
    if v < low or (height < 0 and v < high):
        return RIGHT
    return 0
