"""The bounded isotonic regression problem, in rational numbers.

minimise    Σ weights[i] (v[i] − y[i])²
subject to  lower[i] ≤ v[i+1] − v[i] ≤ upper[i]  and  y_min ≤ v[i] ≤ y_max
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from math import inf
from typing import Any, Self

import numpy as np

Bound = Fraction | float  # a float only when it is infinite


@dataclass(frozen=True)
class Problem:
    """A problem that has a solution. `Problem.read` builds one from a solver's arguments."""

    y: list[Fraction]
    weights: list[Fraction]
    lower: list[Bound]
    upper: list[Bound]
    y_min: Bound
    y_max: Bound

    @classmethod
    def read(
        cls,
        y: Any,
        lower: Any = 0.0,
        upper: Any = inf,
        *,
        sample_weight: Any = None,
        y_min: Any = None,
        y_max: Any = None,
    ) -> Self:
        """Take floats, integers or fractions at their exact values. Bad input is a ValueError."""
        if np.ndim(y) != 1:
            raise ValueError(f"y must be one-dimensional, not of shape {np.shape(y)}")
        n, edges = len(y), max(len(y) - 1, 0)
        weights = 1 if sample_weight is None else sample_weight
        problem = cls(
            y=[Fraction(value) for value in _numbers("y", y, n)],
            weights=[Fraction(value) for value in _numbers("sample_weight", weights, n)],
            lower=_numbers("lower", lower, edges, may_be=-inf),
            upper=_numbers("upper", upper, edges, may_be=inf),
            y_min=-inf if y_min is None else _number("y_min", y_min, may_be=-inf),
            y_max=inf if y_max is None else _number("y_max", y_max, may_be=inf),
        )
        for i, weight in enumerate(problem.weights):
            if weight < 0:
                raise ValueError(f"sample_weight[{i}] = {float(weight)} is negative")
        problem._require_feasible()
        return problem

    def violation(self, v: Sequence[Fraction]) -> Fraction:
        """The most by which `v` breaks a constraint; zero exactly when it is feasible."""
        limits = [(value, self.y_min, self.y_max) for value in v]
        limits += zip(increments(v), self.lower, self.upper, strict=True)
        return max((abs(x - clip(x, low, high)) for x, low, high in limits), default=Fraction(0))

    def _require_feasible(self) -> None:
        low, high = self.y_min, self.y_max  # the values that the current point can take
        if low > high:
            raise ValueError(f"y_min = {float(low)} exceeds y_max = {float(high)}")
        for i, (a, b) in enumerate(zip(self.lower, self.upper, strict=True)):
            if a > b:
                raise ValueError(f"lower[{i}] = {float(a)} exceeds upper[{i}] = {float(b)}")
            low, high = max(plus(low, a), self.y_min), min(plus(high, b), self.y_max)
            if low > high:
                raise ValueError(f"lower and upper force point {i + 1} out of [y_min, y_max]")


def increments(v: Sequence[Fraction]) -> list[Fraction]:
    """v[i+1] − v[i]."""
    return [v[i + 1] - v[i] for i in range(len(v) - 1)]


def clip(x: Fraction, low: Bound, high: Bound) -> Fraction:
    """The point of [low, high] nearest to x."""
    return Fraction(low) if x < low else Fraction(high) if x > high else x


def plus(a: Bound, b: Bound) -> Bound:
    """a + b. Python would round the finite one to a float first, which can overflow."""
    return a if isinstance(a, float) else b if isinstance(b, float) else a + b


def _numbers(name: str, values: Any, length: int, may_be: float | None = None) -> list[Bound]:
    array = np.asarray(values, dtype=object)
    if array.ndim == 0:
        return [_number(name, array.item(), may_be)] * length
    if array.shape != (length,):
        raise ValueError(f"{name} must have shape ({length},), not {array.shape}")
    return [_number(f"{name}[{i}]", value, may_be) for i, value in enumerate(array)]


def _number(name: str, value: Any, may_be: float | None) -> Bound:
    if isinstance(value, np.generic):
        value = value.item()
    if may_be is not None and value == may_be:
        return may_be
    try:
        return Fraction(*value.as_integer_ratio())
    except (AttributeError, OverflowError, ValueError):
        allowed = "a finite number" if may_be is None else f"a finite number or {may_be}"
        raise ValueError(f"{name} must be {allowed}, not {value!r}") from None
