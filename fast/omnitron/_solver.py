"""Bounded isotonic regression."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from omnitron import _kernels
from omnitron._validation import Floats, as_finite, as_floats, as_number, one_dimensional, require


def bounded_isotonic_regression(
    y: ArrayLike,
    lower: ArrayLike = 0.0,
    upper: ArrayLike = math.inf,
    *,
    sample_weight: ArrayLike | None = None,
    y_min: float | None = None,
    y_max: float | None = None,
) -> Floats:
    """Minimise Σ wᵢ (vᵢ − yᵢ)² subject to lowerᵢ ≤ vᵢ₊₁ − vᵢ ≤ upperᵢ.

    The defaults give isotonic regression. The method is the exact dynamic program of Hu, Tian and
    Yang (2025), in O(n log n) time and O(n) memory on every input. The error is at most 1e-12 of
    the largest |y| or |v|, and an increment held at zero repeats the very same float.

    Parameters
    ----------
    y : (n,) finite targets, for n up to 10⁹.
    lower, upper : a number, or (n − 1,) bounds on the increments. They may be negative or infinite.
    sample_weight : (n,) weights. A point of weight zero takes some feasible value. Weights that
        total more than 4e18 times the least positive one may be refused.
    y_min, y_max : bounds on every value. They are part of the problem, not a final clip.

    Returns
    -------
    (n,) fitted values.

    Examples
    --------
    >>> bounded_isotonic_regression([1, 0, 4], upper=2).tolist()
    [1.0, 1.0, 3.0]
    """
    targets = one_dimensional(as_floats(y, "y"), "y")
    weights = None
    if sample_weight is not None:
        weights = as_floats(sample_weight, "sample_weight")
        weights = one_dimensional(weights, "sample_weight", len(targets))
    least, most = _bounds(lower, "lower", len(targets)), _bounds(upper, "upper", len(targets))
    floor = -math.inf if y_min is None else as_number(y_min, "y_min", finite=False)
    ceiling = math.inf if y_max is None else as_number(y_max, "y_max", finite=False)

    fit, outcome = _kernels.solve(targets, weights, least, most, floor, ceiling)
    if outcome.status:
        # C checks the values as it reads them; only a failure pays for finding the position.
        _name_bad_values(targets, weights, *map(np.asarray, (least, most, floor, ceiling)))
        raise _kernels.refusal(outcome)
    return fit


def _bounds(values: ArrayLike, name: str, points: int) -> Floats | float:
    if isinstance(values, float):
        return values
    bounds = as_floats(values, name)
    return one_dimensional(bounds, name, max(points - 1, 0)) if bounds.ndim else float(bounds)


def _name_bad_values(
    y: Floats, weights: Floats | None, lower: Floats, upper: Floats, y_min: Floats, y_max: Floats
) -> None:
    as_finite(y, "y")
    if weights is not None:
        require(
            as_finite(weights, "sample_weight") >= 0, weights, "sample_weight", "not be negative"
        )
    for low_name, low, high_name, high in [
        ("lower", lower, "upper", upper),
        ("y_min", y_min, "y_max", y_max),
    ]:
        require(low < math.inf, low, low_name, "be a number below infinity, and not NaN")
        require(high > -math.inf, high, high_name, "be a number above -infinity, and not NaN")
        if np.any(low > high):
            edge = int(np.argmax(low > high))
            raise ValueError(
                f"{_entry(low_name, low, edge)} exceeds {_entry(high_name, high, edge)}, "
                "so no fit exists"
            )


def _entry(name: str, bounds: Floats, edge: int) -> str:
    return f"{name}[{edge}] = {bounds[edge]}" if bounds.ndim else f"{name} = {bounds}"
