"""Links σ: ℝ → [0, 1], their inverses f, and the two losses that each defines."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from math import inf, log, pi, sqrt

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit, ndtr, ndtri

from omnitron_reference.population import Array


class Link(ABC):
    """A non-decreasing function into [0, 1]. Every method works element by element."""

    @property
    @abstractmethod
    def lipschitz(self) -> float:
        """β, a bound on the slope."""

    @abstractmethod
    def __call__(self, t: ArrayLike) -> Array:
        """σ(t)."""

    @abstractmethod
    def inverse(self, v: ArrayLike) -> Array:
        """f(v): a point where σ = v; the innermost for v = 0 or 1; infinite if there is none."""

    @abstractmethod
    def matching_loss(self, t: ArrayLike, y: ArrayLike) -> Array:
        """∫₀ᵗ (σ(τ) − y) dτ."""

    def proper_loss(self, v: ArrayLike, y: ArrayLike) -> Array:
        """The matching loss of the action f(v)."""
        return self.matching_loss(self.inverse(v), y)


class _Symmetric(Link):
    """A link with σ(−t) = 1 − σ(t), so that ∫₀ᵗ (σ − 1) is the integral of σ from 0 to −t."""

    @abstractmethod
    def _integral(self, t: Array) -> Array:
        """∫₀ᵗ σ."""

    def matching_loss(self, t: ArrayLike, y: ArrayLike) -> Array:
        t, y = _floats(t), _floats(y)
        return _floats(times(1 - y, self._integral(t)) + times(y, self._integral(-t)))


@dataclass(frozen=True)
class Logistic(_Symmetric):
    """σ(t) = 1 / (1 + exp(−t)). Its proper loss is log loss, less log 2."""

    @property
    def lipschitz(self) -> float:
        return 1 / 4

    def __call__(self, t: ArrayLike) -> Array:
        return _floats(expit(_floats(t)))

    def inverse(self, v: ArrayLike) -> Array:
        return _floats(logit(_floats(v)))

    def _integral(self, t: Array) -> Array:
        return _floats(np.logaddexp(0, t) - log(2))


@dataclass(frozen=True)
class Probit(_Symmetric):
    """σ = Φ, the standard normal distribution function."""

    @property
    def lipschitz(self) -> float:
        return 1 / sqrt(2 * pi)

    def __call__(self, t: ArrayLike) -> Array:
        return _floats(ndtr(_floats(t)))

    def inverse(self, v: ArrayLike) -> Array:
        return _floats(ndtri(_floats(v)))

    def _integral(self, t: Array) -> Array:
        return _floats(times(self(t), t) + np.expm1(-(t**2) / 2) / sqrt(2 * pi))


class PiecewiseLinear(Link):
    """Linear between the knots and constant beyond them.

    If the values do not run from 0 to 1, make it a link in the full sense with `Continued`.
    """

    def __init__(self, knots: ArrayLike, values: ArrayLike) -> None:
        self.knots, self.values = _floats(knots), _floats(values)
        if self.knots.ndim != 1 or self.knots.shape != self.values.shape or not self.knots.size:
            raise ValueError("knots and values must be vectors of one length, and not empty")
        if not (np.isfinite(self.knots).all() and np.all(np.diff(self.knots) > 0)):
            raise ValueError("knots must be finite and increasing")
        if not np.all(np.diff([0, *self.values, 1]) >= 0):
            raise ValueError("values must be non-decreasing and in [0, 1]")

    def __repr__(self) -> str:
        return f"PiecewiseLinear({self.knots.tolist()}, {self.values.tolist()})"

    @property
    def lipschitz(self) -> float:
        return float(np.max(np.diff(self.values) / np.diff(self.knots), initial=0))

    def __call__(self, t: ArrayLike) -> Array:
        return interpolate(t, self.knots, self.values)

    def inverse(self, v: ArrayLike) -> Array:
        v = _floats(v)
        last = interpolate(v, self.values, self.knots)
        innermost = np.where(v == 1, self.knots[np.argmax(self.values)], last)
        return _floats(np.select([v < self.values[0], v > self.values[-1]], [-inf, inf], innermost))

    def matching_loss(self, t: ArrayLike, y: ArrayLike) -> Array:
        return _floats(self._integral(_floats(t), _floats(y)) - self._integral(_floats(0), y))

    def _integral(self, t: Array, y: ArrayLike) -> Array:
        """The integral of σ − y from the first knot to t: trapezoids, then a rectangle beyond."""
        total = times(self(t) - y, t - np.clip(t, self.knots[0], self.knots[-1]))
        for start, end in zip(self.knots[:-1], self.knots[1:], strict=True):
            stop = np.clip(t, start, end)
            total = total + (stop - start) * ((self(start) + self(stop)) / 2 - y)
        return _floats(total)


class Ramp(PiecewiseLinear):
    """σ(t) = clip(t + 1/2, 0, 1). Its proper loss is half the squared loss, up to a term in y."""

    def __init__(self) -> None:
        super().__init__([-0.5, 0.5], [0.0, 1.0])


@dataclass(frozen=True)
class Continued(Link):
    """`link` on [−bound, bound], going on outside with `slope` until it reaches 0 and 1.

    The theorems take bound = LR and slope = β. Every action is then within 1/β of that range.
    """

    link: Link
    bound: float
    slope: float

    @property
    def lipschitz(self) -> float:
        return max(self.link.lipschitz, self.slope)

    def __call__(self, t: ArrayLike) -> Array:
        inside = np.clip(_floats(t), -self.bound, self.bound)
        return _floats(np.clip(self.link(inside) + times(self.slope, _floats(t) - inside), 0, 1))

    def inverse(self, v: ArrayLike) -> Array:
        v, (low, high) = _floats(v), self.link([-self.bound, self.bound])
        below = -self.bound + (v - low) / self.slope
        above = self.bound + (v - high) / self.slope
        inside = np.clip(self.link.inverse(v), -self.bound, self.bound)
        return _floats(np.select([v < low, v > high], [below, above], inside))

    def matching_loss(self, t: ArrayLike, y: ArrayLike) -> Array:
        inside = np.clip(_floats(t), -self.bound, self.bound)
        rectangle = times(self(t) - _floats(y), _floats(t) - inside)
        triangle = (self(t) - self(inside)) ** 2 / (2 * self.slope)
        return _floats(self.link.matching_loss(inside, y) + rectangle - triangle)


@dataclass(frozen=True)
class Smoothed(Link):
    """(1 − 2αB) σ(t) + α (t + B) on [−B, B], where α = `min_slope` and B = `bound`.

    Its slope there is at least α. It is constant outside: `Continued` makes it a bi-Lipschitz link.
    """

    link: Link
    min_slope: float
    bound: float

    def __post_init__(self) -> None:
        if not 0 <= self._kept <= 1:
            raise ValueError("smoothing needs 0 ≤ 2 · min_slope · bound ≤ 1")

    @property
    def _kept(self) -> float:
        return 1 - 2 * self.min_slope * self.bound

    @property
    def lipschitz(self) -> float:
        return self._kept * self.link.lipschitz + self.min_slope

    def __call__(self, t: ArrayLike) -> Array:
        t = np.clip(_floats(t), -self.bound, self.bound)
        return _floats(np.minimum(self._kept * self.link(t) + self.min_slope * (t + self.bound), 1))

    def inverse(self, v: ArrayLike) -> Array:
        v = _floats(v)
        low, high = _floats(-self.bound), _floats(self.bound)
        for _ in range(64):  # bisection, to below the spacing of floats near the bound
            middle = (low + high) / 2
            too_low = (self(middle) < v) | (self(middle) == 0)
            low, high = np.where(too_low, middle, low), np.where(too_low, high, middle)
        return _floats(np.select([v < self(-inf), v > self(inf)], [-inf, inf], high))

    def matching_loss(self, t: ArrayLike, y: ArrayLike) -> Array:
        inside, y = np.clip(_floats(t), -self.bound, self.bound), _floats(y)
        integral = self._kept * self.link.matching_loss(inside, 0)
        integral = integral + self.min_slope * inside * (inside / 2 + self.bound)
        return _floats(integral - y * inside + times(self(t) - y, _floats(t) - inside))


def interpolate(t: ArrayLike, knots: Array, values: Array) -> Array:
    """Linear between sorted knots, constant beyond; at a repeated knot, the last of its values.

    Exact at the knots and along flat pieces. `np.interp` overflows on knots a subnormal apart.
    """
    t = np.clip(_floats(t), knots[0], knots[-1])
    left = np.searchsorted(knots, t, side="right") - 1
    right = np.minimum(left + 1, len(knots) - 1)
    share = (t - knots[left]) / np.where(left < right, knots[right] - knots[left], 1)
    return _floats(values[left] + share * (values[right] - values[left]))


def times(a: ArrayLike, b: ArrayLike) -> Array:
    """a · b, with 0 · ∞ = 0."""
    a, b = _floats(a), _floats(b)
    return _floats(np.where(b == 0, 0, a) * np.where(a == 0, 0, b))


def _floats(values: ArrayLike) -> Array:
    return np.asarray(values, dtype=float)
