"""Links: non-decreasing functions σ from the line into [0, 1], and the losses that they induce.

A link's matching loss is ℓ(t, y) = ∫₀ᵗ (σ(τ) − y) dτ. It is convex in the action t, and the best
action for a probability v is the inverse f(v). Its proper loss is ℓ(f(v), y).
"""

from __future__ import annotations

import math
from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from omnitron import _kernels
from omnitron._validation import (
    NEAR_END,
    Floats,
    as_floats,
    as_number,
    as_probabilities,
    as_unit_interval,
    as_vector,
    require,
)
from omnitron.losses import Loss

__all__ = ["Link", "Logistic", "PiecewiseLinear", "Probit", "Ramp"]


class Link(Loss):
    """A link. Wherever a loss is wanted, it stands for its matching loss.

    A subclass defines `lipschitz`, `_value`, `_inverse` and `_expected`, the matching loss.
    """

    @property
    @abstractmethod
    def lipschitz(self) -> float:
        """A bound on the link's slope."""

    def __call__(self, t: ArrayLike) -> Floats:  # type: ignore[override]  # σ(t), not a loss
        """σ(t), elementwise."""
        return self._value(_as_index(t))

    def inverse(self, v: ArrayLike) -> Floats:
        """f(v), elementwise: infinite where σ never takes the value v.

        On a flat piece it is the left end; at 0 and 1 it is the innermost point.
        """
        return self._inverse(as_unit_interval(v, "v"))

    def matching_loss(self, t: ArrayLike, y: ArrayLike) -> Floats:
        """∫₀ᵗ (σ(τ) − y) dτ, elementwise, with 0 · ∞ = 0."""
        return self._expected(as_unit_interval(y, "y"), _as_index(t))

    def proper_loss(self, v: ArrayLike, y: ArrayLike) -> Floats:
        """The matching loss of the action f(v)."""
        return self.matching_loss(self.inverse(v), y)

    def continued(self, bound: float, slope: float | None = None) -> Link:
        """This link on [−bound, bound], going on outside at `slope` until it reaches 0 and 1.

        Its inverse lies within 1 / slope of that interval. `slope` defaults to `lipschitz`. If it
        is no less, the new loss equals the old inside the interval and is no lower outside.
        """
        slope = self.lipschitz if slope is None else slope
        slope = as_number(slope, "slope", above=0, finite=False)
        return _Continued(self, as_number(bound, "bound", at_least=0), min(slope, _VERTICAL))

    def smoothed(self, min_slope: float, bound: float, slope: float | None = None) -> Link:
        """(1 − 2αB) σ(t) + α (t + B) for α = `min_slope` and B = `bound`, `continued` outside.

        On [−B, B] its slope is at least α, and its matching loss is within 2αB² of this link's.
        """
        bound = as_number(bound, "bound", above=0)
        min_slope = as_number(min_slope, "min_slope", at_least=0, at_most=1 / (2 * bound))
        tilted = _Tilted(self, min_slope, bound)
        return tilted.continued(
            bound, max(self.lipschitz, tilted.lipschitz) if slope is None else slope
        )

    def _best_action(self, p: Floats) -> Floats:
        # An unbounded inverse is infinite at 0 and 1, which get the nearest finite actions.
        action = self._inverse(p)
        return np.where(np.isinf(action), self._inverse(np.clip(p, NEAR_END, 1 - NEAR_END)), action)

    @abstractmethod
    def _value(self, t: Floats) -> Floats: ...

    @abstractmethod
    def _inverse(self, v: Floats) -> Floats: ...


_VERTICAL = 1e150  # stands in for an infinite slope, which would make 0 · ∞


def _as_index(t: ArrayLike) -> Floats:
    index = as_floats(t, "t")
    require(~np.isnan(index), index, "t", "not be NaN")
    return index


def _times(factor: Floats, amount: Floats) -> Floats:
    """The product, with 0 · ∞ = 0."""
    product: Floats = factor * np.where(factor == 0, 0, amount)
    return product


class _Symmetric(Link):
    """A link with σ(−t) = 1 − σ(t), so that one integral gives the loss of both labels."""

    def _expected(self, p: Floats, action: Floats) -> Floats:
        return _times(1 - p, self._integral(action)) + _times(p, self._integral(-action))

    @abstractmethod
    def _integral(self, t: Floats) -> Floats: ...


@dataclass(frozen=True)
class Logistic(_Symmetric):
    """σ(t) = 1 / (1 + e⁻ᵗ). Its proper loss is log loss, less ln 2."""

    lipschitz = 0.25

    def _value(self, t: Floats) -> Floats:
        return np.exp(-np.logaddexp(0, -t))

    def _inverse(self, v: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(v / (1 - v))

    def _integral(self, t: Floats) -> Floats:
        return np.logaddexp(0, t) - math.log(2)


@dataclass(frozen=True)
class Probit(_Symmetric):
    """The standard normal distribution function."""

    lipschitz = 1 / math.sqrt(2 * math.pi)

    # SciPy is imported late, so that `import omnitron` stays quick.
    def _value(self, t: Floats) -> Floats:
        from scipy.special import ndtr

        return np.asarray(ndtr(t))

    def _inverse(self, v: Floats) -> Floats:
        from scipy.special import ndtri

        return np.asarray(ndtri(v))

    def _integral(self, t: Floats) -> Floats:
        density = self.lipschitz * np.exp(-np.square(np.clip(t, -40, 40)) / 2)  # then it is 0
        return _times(self._value(t), t) + density - self.lipschitz


class PiecewiseLinear(Link):
    """Linear between strictly increasing `knots`, and constant beyond them.

    `values` are non-decreasing, in [0, 1]. If they stop short of 0 or 1, the inverse is infinite
    out there, and a model acts through the `continued` link.
    """

    def __init__(self, knots: ArrayLike, values: ArrayLike) -> None:
        self.values = as_probabilities(values, "values").copy()
        self.knots = as_vector(knots, "knots", len(self.values)).copy()
        self.knots.flags.writeable = self.values.flags.writeable = False
        rising = np.append(True, self.knots[1:] > self.knots[:-1])
        require(rising, self.knots, "knots", "be strictly increasing")
        rising = np.append(True, self.values[1:] >= self.values[:-1])
        require(rising, self.values, "values", "be non-decreasing")

    def __repr__(self) -> str:
        return f"PiecewiseLinear({self.knots!r}, {self.values!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PiecewiseLinear) and self._points() == other._points()

    def __hash__(self) -> int:
        return hash(self._points())

    def _points(self) -> tuple[tuple[float, float], ...]:
        return tuple(zip(self.knots.tolist(), self.values.tolist(), strict=True))

    @property
    def lipschitz(self) -> float:
        with np.errstate(over="ignore"):
            return float(np.max(np.diff(self.values) / np.diff(self.knots), initial=0))

    def _value(self, t: Floats) -> Floats:
        return _kernels.interpolate(self.knots, self.values, t)

    def _inverse(self, v: Floats) -> Floats:
        knots, values = self.knots, self.values
        # The first knot that reaches v; for v = 0, the last knot that is still 0.
        right = np.where(
            v == 0, np.searchsorted(values, 0, "right") - 1, np.searchsorted(values, v)
        )
        right = np.clip(right, 0, len(knots) - 1)
        left = np.maximum(right - 1, 0)
        rise = values[right] - values[left]
        short = np.divide(values[right] - v, rise, out=np.zeros(v.shape), where=rise > 0)
        inside = knots[right] - short * (knots[right] - knots[left])
        return np.where(v < values[0], -np.inf, np.where(v > values[-1], np.inf, inside))

    def _best_action(self, p: Floats) -> Floats:
        return self.continued(np.abs(self.knots).max(), self.lipschitz or 1.0)._inverse(p)

    def _expected(self, p: Floats, action: Floats) -> Floats:
        # Areas are summed outward from a knot at 0, so that far knots cost no accuracy.
        knots = np.union1d(self.knots, 0.0)
        values, origin = self._value(knots), np.searchsorted(knots, 0.0)
        strips = np.diff(knots) * (values[1:] + values[:-1]) / 2
        areas = np.r_[-np.cumsum(strips[:origin][::-1])[::-1], 0, np.cumsum(strips[origin:])]
        t = np.clip(action, knots[0], knots[-1])
        inner = np.where(t > 0, np.searchsorted(knots, t, "right") - 1, np.searchsorted(knots, t))
        value = self._value(t)
        area = areas[inner] + (t - knots[inner]) * (values[inner] + value) / 2
        loss: Floats = area - p * t + _times(value - p, action - t)
        return loss


class Ramp(PiecewiseLinear):
    """σ(t) = clip(t + ½, 0, 1). Its proper loss is half the squared loss, up to a constant."""

    def __init__(self) -> None:
        super().__init__([-0.5, 0.5], [0, 1])

    def __repr__(self) -> str:
        return "Ramp()"


@dataclass(frozen=True)
class _Continued(Link):
    inner: Link
    bound: float
    slope: float

    @property
    def lipschitz(self) -> float:
        return max(self.inner.lipschitz, self.slope)

    def _parts(self, t: Floats) -> tuple[Floats, Floats, Floats]:
        """The nearest point of the interval, the link's value there, and its value at `t`."""
        nearest = np.clip(t, -self.bound, self.bound)
        start = self.inner._value(nearest)
        reach = 2 / self.slope  # keeps the product finite; at 1 it could round short of 0 or 1
        beyond = np.clip(t - nearest, -reach, reach)
        return nearest, start, np.clip(start + self.slope * beyond, 0, 1)

    def _value(self, t: Floats) -> Floats:
        return self._parts(t)[2]

    def _inverse(self, v: Floats) -> Floats:
        low, high = self.inner._value(np.array([-self.bound, self.bound]))
        within = np.clip(v, low, high)
        inside = np.clip(self.inner._inverse(within), -self.bound, self.bound)
        start = np.where(v < low, -self.bound, np.where(v > high, self.bound, inside))
        action: Floats = start + (v - within) / self.slope
        return action

    def _expected(self, p: Floats, action: Floats) -> Floats:
        nearest, start, end = self._parts(action)
        # Outside, a rectangle at the final value, less the triangle under which the link got there.
        outside = _times(end - p, action - nearest) - np.square(end - start) / (2 * self.slope)
        loss: Floats = self.inner._expected(p, nearest) + outside
        return loss


@dataclass(frozen=True)
class _Tilted(Link):
    """A mixture of a link and the ramp across [−bound, bound], used on that interval only."""

    inner: Link
    min_slope: float
    bound: float

    @property
    def _kept(self) -> float:
        return max(1 - 2 * self.min_slope * self.bound, 0)

    @property
    def lipschitz(self) -> float:
        return self._kept * self.inner.lipschitz + self.min_slope

    def _value(self, t: Floats) -> Floats:
        return np.minimum(self._kept * self.inner._value(t) + self.min_slope * (t + self.bound), 1)

    def _inverse(self, v: Floats) -> Floats:
        if self.min_slope == 0:
            return self.inner._inverse(v)
        t = np.zeros(v.shape)
        for halving in range(1, 64):
            t += np.sign(v - self._value(t)) * math.ldexp(self.bound, -halving)
        return t

    def _expected(self, p: Floats, action: Floats) -> Floats:
        ramp = self.min_slope * action * (action / 2 + self.bound) - (1 - self._kept) * p * action
        loss: Floats = self._kept * self.inner._expected(p, action) + ramp
        return loss
