"""Turn what users hold into float64 arrays, or say which argument is wrong, where and why.

Results may share memory with their input, so callers never write to them.
"""

from __future__ import annotations

import math
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.float64]

NEAR_END = 2.0**-53  # the least p for which both p and 1 − p are strictly inside (0, 1)


def as_floats(values: ArrayLike, name: str) -> Floats:
    """`values` as float64, of any shape. NaN and infinities pass."""
    if type(values) is np.ndarray and values.dtype == np.float64:
        return values
    try:
        if np.ma.is_masked(values):
            raise TypeError("it has masked entries")
        array = np.asarray(values)
        if array.dtype.kind in "cmMSU":
            raise TypeError(f"its dtype is {array.dtype}")
        return array.astype(np.float64, copy=False)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must hold real numbers: {error}") from None


def require(holds: Any, values: Floats, name: str, rule: str) -> None:
    """Raise for the first entry of `values` at which the mask `holds` is false."""
    if not np.asarray(holds).all():
        position = np.unravel_index(np.argmin(holds), np.shape(holds))
        where = f"[{', '.join(map(str, position))}]" if position else ""
        raise ValueError(f"{name}{where} = {values[position]}, but {name} must {rule}")


def require_present(labels: Any, name: str) -> None:
    """Refuse missing labels before numpy can turn a NaN among strings into the string "nan"."""
    if np.ma.is_masked(labels):
        raise ValueError(f"{name} has masked entries, but no label may be missing")
    if labels is not None and np.asarray(labels).dtype.kind in "OU":
        # None is spotted by name; NaN, NaT and pandas' NA by not being plainly equal to themselves.
        for position, label in enumerate(np.asarray(labels, object).flat):
            if label is None or not ((same := label == label) is True or same is np.True_):
                raise ValueError(f"{name}[{position}] is {label}, but no label may be missing")


def as_finite(values: ArrayLike, name: str) -> Floats:
    """Finite numbers, of any shape."""
    array = as_floats(values, name)
    require(np.isfinite(array), array, name, "be finite, with no NaN")
    return array


def as_unit_interval(values: ArrayLike, name: str) -> Floats:
    """Numbers in [0, 1], of any shape."""
    array = as_floats(values, name)
    if not (array.min(initial=0) >= 0 and array.max(initial=0) <= 1):  # quicker than the mask
        require((array >= 0) & (array <= 1), array, name, "lie in [0, 1]")
    return array


def one_dimensional(array: Floats, name: str, length: int | None = None) -> Floats:
    """`array` as a vector of the given length. A single column counts as a vector."""
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise ValueError(f"{name} must be one-dimensional, but has shape {array.shape}")
    if length is not None and len(array) != length:
        raise ValueError(f"{name} has {len(array)} entries, but {length} are needed")
    return array


def as_vector(values: ArrayLike, name: str, length: int | None = None) -> Floats:
    """A vector of finite numbers."""
    return one_dimensional(as_finite(values, name), name, length)


def as_probabilities(values: ArrayLike, name: str, length: int | None = None) -> Floats:
    """A non-empty vector of numbers in [0, 1]: predictions, or labels that may be fractional."""
    vector = one_dimensional(as_unit_interval(values, name), name, length)
    if len(vector) == 0:
        raise ValueError(f"{name} is empty")
    return vector


def as_weights(values: ArrayLike | None, length: int, name: str = "sample_weight") -> Floats | None:
    """Non-negative weights with a positive, finite total. None stays None: equal weights."""
    if values is None:
        return None
    weights = as_vector(values, name, length)
    require(weights >= 0, weights, name, "not be negative")
    with np.errstate(over="ignore"):
        total = weights.sum()
    if total == 0:
        raise ValueError(f"{name} is all zero, but at least one weight must be positive")
    if total == math.inf:
        raise ValueError(f"the sum of {name} overflows: divide the weights by a constant")
    return weights


def as_number(
    value: object,
    name: str,
    *,
    above: float | None = None,
    at_least: float | None = None,
    at_most: float | None = None,
    finite: bool = True,
) -> float:
    """One real number within the given limits."""
    if not isinstance(value, Real) or math.isnan(value):
        raise ValueError(f"{name} must be a number, but is {value!r}")
    number = float(value)
    if finite and math.isinf(number):
        raise ValueError(f"{name} must be finite, but is {number}")
    if above is not None and number <= above:
        raise ValueError(f"{name} must be above {above}, but is {number}")
    if at_least is not None and number < at_least:
        raise ValueError(f"{name} must be at least {at_least}, but is {number}")
    if at_most is not None and number > at_most:
        raise ValueError(f"{name} must be at most {at_most}, but is {number}")
    return number


def as_count(value: object, name: str, *, at_least: int = 1) -> int:
    """One whole number."""
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < at_least:
        raise ValueError(f"{name} must be an integer of at least {at_least}, but is {value!r}")
    return int(value)


def as_shares(values: ArrayLike | None, length: int, name: str) -> Floats:
    """Weights as shares of their total, in a new array. None means equal shares."""
    weights = as_weights(values, length, name)
    if weights is None:
        return np.full(length, 1 / length)
    total = weights.sum()
    # Shares that already sum to 1, up to rounding, keep their very bits.
    return weights.copy() if abs(total - 1) < 1e-14 else weights / total


def rescaled(weights: Floats | None) -> Floats | None:
    """The weights times a power of two that makes the largest about 1, which loses no digit."""
    return None if weights is None else np.ldexp(weights, -math.frexp(weights.max())[1])


def row_weight(weights: Floats | None) -> float:
    """The weight that counts as one row: 1, so that a weight of k is k rows, unless the positive
    weights average less, as shares that sum to 1 do."""
    return 1.0 if weights is None else min(1.0, float(weights.sum() / np.count_nonzero(weights)))
