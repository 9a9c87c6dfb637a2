"""The one module that touches C. `csrc/kernels.h` is the contract of each call.

Callers pass float64 arrays of matching lengths; this module sees to layout and scratch space.
"""

from __future__ import annotations

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from omnitron._native import ffi, lib
from omnitron._validation import Floats

MAX_POINTS: int = lib.OMNI_MAX_POINTS
_DOUBLES = ffi.typeof("double[]")


class Status(IntEnum):
    OK = lib.OMNI_OK
    BAD_INPUT = lib.OMNI_BAD_INPUT
    WEIGHT_RANGE = lib.OMNI_WEIGHT_RANGE
    INFEASIBLE = lib.OMNI_INFEASIBLE
    OVERFLOW = lib.OMNI_OVERFLOW


def _read(array: Floats | None) -> Any:
    """A pointer to `array`, or to a copy if C could not read it as it lies."""
    if array is None:
        return ffi.NULL
    array = np.ascontiguousarray(array, np.float64)
    return ffi.from_buffer(_DOUBLES, array if array.flags.aligned else array.copy())


def _write(array: Floats) -> Any:
    """A pointer to an array that this module allocated."""
    return ffi.from_buffer(_DOUBLES, array)


def _workspace(size: int) -> Any:
    return _write(np.empty(size // 8 + 1))


def solve(
    y: Floats, weights: Floats | None, lower: Floats, upper: Floats, y_min: float, y_max: float
) -> tuple[Floats, Any]:
    """The fit and its `omni_outcome`. A bound with no dimensions holds on every edge."""
    n = len(y)
    fit = np.empty(n)
    outcome = lib.omni_solve(
        n,
        _read(y),
        _read(weights),
        *((_read(lower), 0.0) if lower.ndim else (ffi.NULL, float(lower))),
        *((_read(upper), 0.0) if upper.ndim else (ffi.NULL, float(upper))),
        y_min,
        y_max,
        _write(fit),
        _workspace(lib.omni_solve_workspace(n)),
    )
    return fit, outcome


class Pooled(NamedTuple):
    """Distinct keys in ascending order, each with its sum of weight × value and its weight."""

    keys: Floats
    sums: Floats
    weights: Floats


def pool_ties(keys: Floats, values: Floats, weights: Floats | None) -> Pooled:
    """Sort by finite keys and pool equal ones. Rows of weight zero are left out."""
    n = len(keys)
    arrays = [np.empty(n) for _ in Pooled._fields]
    pools = ffi.new("omni_pools *", [0, *map(_write, arrays)])
    workspace = _workspace(lib.omni_pool_workspace(n))
    lib.omni_pool_ties(n, _read(keys), _read(values), _read(weights), pools, ffi.NULL, workspace)
    return Pooled(*(array[: pools.count] for array in arrays))


def smooth_calibration(keys: Floats, sums: Floats) -> float:
    """The maximum of Σ u(key) · sum over 1-Lipschitz u into [−1, 1], for sorted keys in [0, 1]."""
    n = len(keys)
    return float(lib.omni_smooth_calibration(n, _read(keys), _read(sums), _workspace(16 * n)))
