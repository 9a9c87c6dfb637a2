"""The one module that touches C. `csrc/kernels.h` is the contract of each call.

Callers pass float64 arrays of matching lengths; this module sees to layout and scratch space.
"""

from __future__ import annotations

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from omnitron._native import ffi, lib
from omnitron._validation import Floats

Bound: TypeAlias = Floats | float
Dense: TypeAlias = NDArray[np.float64] | NDArray[np.float32]

MAX_POINTS: int = lib.OMNI_MAX_POINTS
_DOUBLES, _FLOAT64 = ffi.typeof("double[]"), np.dtype(np.float64)


def _read(array: Floats | None) -> Any:
    """A pointer to `array`, or to a copy if C could not read it as it lies."""
    if array is None:
        return ffi.NULL
    is_readable = array.dtype is _FLOAT64 and array.flags.carray  # the quick test, for small calls
    return ffi.from_buffer(
        _DOUBLES, array if is_readable else np.require(array, np.float64, ["C", "A"])
    )


def _write(array: Floats) -> Any:
    """A pointer to an array that this module allocated."""
    return ffi.from_buffer(_DOUBLES, array)


def _check_length(n: int) -> int:
    if n > MAX_POINTS:
        raise ValueError(f"the input has {n} rows, but the limit is {MAX_POINTS}")
    return n


def _workspace(size: int) -> Any:
    return _write(np.empty(size // 8 + 1))


def solve(
    y: Floats, weights: Floats | None, lower: Bound, upper: Bound, y_min: float, y_max: float
) -> tuple[Floats, Any]:
    """The fit and its `omni_outcome`. A bound that is a float holds on every edge."""
    n = _check_length(len(y))
    fit, workspace = np.empty(n), _workspace(lib.omni_solve_workspace(n))
    lowers, all_lower = (ffi.NULL, lower) if isinstance(lower, float) else (_read(lower), 0.0)
    uppers, all_upper = (ffi.NULL, upper) if isinstance(upper, float) else (_read(upper), 0.0)
    return fit, lib.omni_solve(
        n,
        _read(y),
        _read(weights),
        lowers,
        all_lower,
        uppers,
        all_upper,
        y_min,
        y_max,
        _write(fit),
        workspace,
    )


def refusal(outcome: Any) -> ValueError:
    """The error for a problem that the solver turned down."""
    if outcome.status == lib.OMNI_WEIGHT_RANGE:
        return ValueError(
            "sample_weight totals more than 4e18 times its least positive entry, which is too wide "
            "a range for an accurate fit: set the negligible weights to zero"
        )
    if outcome.status == lib.OMNI_INFEASIBLE:
        return ValueError(
            f"lower and upper force the fit out of [y_min, y_max] at position {outcome.position}, "
            "so no fit exists"
        )
    # Values are checked before this, so one that C found infinite overflowed on the way there.
    return ValueError("the fit overflows float64: divide y and its bounds by a constant")


class Pooled(NamedTuple):
    """Distinct keys in ascending order, each with its sum of weight × value and its weight."""

    keys: Floats
    sums: Floats
    weights: Floats


def _room_for_pools(n: int) -> tuple[Pooled, Any]:
    """Arrays for up to n pools, and the `omni_pools` that points into them."""
    room = Pooled(np.empty(n), np.empty(n), np.empty(n))
    return room, ffi.new("omni_pools *", [0, *map(_write, room)])


def _filled(room: Pooled, count: int) -> Pooled:
    return Pooled(room.keys[:count], room.sums[:count], room.weights[:count])


def pool_ties(keys: Floats, values: Floats, weights: Floats | None) -> Pooled:
    """Sort by finite keys and pool equal ones. Rows of weight zero are left out."""
    n = _check_length(len(keys))
    room, pools = _room_for_pools(n)
    workspace = _workspace(lib.omni_pool_workspace(n))
    lib.omni_pool_ties(n, _read(keys), _read(values), _read(weights), pools, ffi.NULL, workspace)
    return _filled(room, pools.count)


def smooth_calibration(keys: Floats, sums: Floats) -> float:
    """The maximum of Σ u(key) · sum over 1-Lipschitz u into [−1, 1], for sorted keys in [0, 1]."""
    n = len(keys)
    return float(lib.omni_smooth_calibration(n, _read(keys), _read(sums), _workspace(16 * n)))


def ranks(edges: Floats, values: Floats) -> NDArray[np.intp]:
    """`searchsorted(edges, values, side="right")` for a vector, but quicker. NaN gets 0."""
    found = np.empty(len(values), np.intp)
    out = ffi.from_buffer("size_t[]", found)
    lib.omni_ranks(len(values), _read(values), len(edges), _read(edges), out)
    return found


def uniform_bin_sums(p: Floats, y: Floats, weights: Floats | None, n_bins: int) -> Floats:
    """Σ weight · (p − y) in each of `n_bins` equal bins of [0, 1]."""
    sums = np.empty(n_bins)
    lib.omni_uniform_bin_sums(len(p), _read(p), _read(y), _read(weights), n_bins, _write(sums))
    return sums


class LinkRule(NamedTuple):
    """The links to fit among: see `omni_link_rule`."""

    min_slope: float
    max_slope: float
    y_min: float
    y_max: float
    end_penalty: float = 0.0
    flat_margin: float = 0.0
    strict: bool = False


MAX_BINS = 2047  # odd, so that no boundary falls on the centre, where rounding would decide


class LinkFitter:
    """Fits links to fixed labels, at one index after another, in buffers that it keeps.

    Call `pool_ties` or `pool_bins`, perhaps `guide`, then `fit` any number of times. The other
    methods describe the last fit. Arrays of pools last only until the call is repeated. Without
    `by_row` the rows' pools are not kept, and `pool_bins`, `guide` and `residuals` are barred.
    """

    def __init__(
        self, y: Floats, weights: Floats | None, *, has_min_slope: bool = False, by_row: bool = True
    ) -> None:
        self._n = n = _check_length(len(y))
        self._y, self._weights = _read(y), _read(weights)
        self._room, self._pools = _room_for_pools(n)
        self.pool_of_row = np.empty(n if by_row else 0, np.uint32)
        self._pool_of_row = ffi.from_buffer("uint32_t[]", self.pool_of_row) if by_row else ffi.NULL
        self._fit = np.empty(n)
        self._shifts = ffi.NULL
        self._link = ffi.new("omni_link *")
        pooling = max(lib.omni_pool_workspace(n), 32 * MAX_BINS)
        self._workspace = _workspace(max(pooling, lib.omni_fit_link_workspace(n, has_min_slope)))

    def pool_ties(self, index: Floats) -> Pooled:
        """Sort by a finite index and pool equal ones."""
        return self._pool(lib.omni_pool_ties, index)

    def pool_bins(self, index: Floats, centre: float, spread: float) -> Pooled:
        """Like `pool_ties`, but quicker: pool the rows in each of `MAX_BINS` intervals."""
        return self._pool(lib.omni_pool_bins, index, MAX_BINS, centre, spread)

    def _pool(self, kernel: Any, index: Floats, *options: float) -> Pooled:
        rows = self._n, _read(index), self._y, self._weights
        kernel(*rows, *options, self._pools, self._pool_of_row, self._workspace)
        self._shifts = ffi.NULL
        return _filled(self._room, self._pools.count)

    def guide(self, residuals: Floats, cap: float) -> None:
        """Penalise each rise by the running sum of another model's residuals, within [0, cap]."""
        count = self._pools.count
        self._shifts = _write(np.empty(count))
        lib.omni_guide_shifts(
            self._n, _read(residuals), self._pool_of_row, count, cap, self._shifts
        )

    def fit(self, rule: LinkRule) -> Floats:
        """The link's value at each pool."""
        outcome = lib.omni_fit_link(
            self._pools,
            self._shifts,
            ffi.new("omni_link_rule *", rule),
            _write(self._fit),
            self._link,
            self._workspace,
        )
        if outcome.status:
            raise refusal(outcome)
        return self._fit[: self._pools.count]

    def link(self) -> tuple[Floats, Floats]:
        """The knots and their values."""
        size = 8 * self._link.count
        return (
            np.frombuffer(ffi.buffer(self._link.knots, size)).copy(),
            np.frombuffer(ffi.buffer(self._link.values, size)).copy(),
        )

    def moments(self) -> tuple[float, float]:
        """Σ weight · residual · index and Σ weight · residual · fit, if the fit is unbiased."""
        moments = lib.omni_residual_moments(self._pools, _write(self._fit))
        return moments.with_key, moments.with_fit

    def residuals(self, fit: Floats | None = None) -> Floats:
        """weight × (fit − y) for each row, for the last fit or for other values at the pools."""
        residuals, values = np.empty(self._n), _read(self._fit if fit is None else fit)
        lib.omni_residuals(
            self._n, values, self._pool_of_row, self._y, self._weights, _write(residuals)
        )
        return residuals


def descend(w: Floats, gradient: Floats, step_size: float, radius: float) -> Floats:
    """The point of the ball that is nearest to w − step_size · gradient."""
    moved = w.copy()
    lib.omni_descend(len(w), _write(moved), _read(gradient), step_size, radius)
    return moved


def evaluate_links(starts: NDArray[np.int64], knots: Floats, values: Floats, t: Floats) -> None:
    """Replace row h of `t`, a contiguous array of the caller's, by the values of link h."""
    offsets = ffi.from_buffer("int64_t[]", starts)
    lib.omni_evaluate_links(len(t), offsets, _read(knots), _read(values), t.shape[1], _write(t))


def interpolate(knots: Floats, values: Floats, t: Floats) -> Floats:
    """`np.interp` for non-decreasing values, which keeps order and flat pieces exactly."""
    result = np.array(t, np.float64, order="C")
    evaluate_links(np.array([0, len(knots)], np.int64), knots, values, result.reshape(1, -1))
    return result


def _matrix(X: Dense) -> Any:
    """A description of an aligned float32 or float64 matrix, which the caller keeps alive."""
    data = ffi.cast("void *", X.ctypes.data)
    strides = (stride // X.itemsize for stride in X.strides)
    return ffi.new("omni_matrix *", [data, X.itemsize == 4, *X.shape, *strides])


def index(X: Dense, coef: Floats, out: Floats) -> None:
    """Write `coef @ X.T` to a contiguous `out`, with each entry summed in column order."""
    lib.omni_index(_matrix(X), len(coef), _read(coef), _write(out))


def row_squares(X: Dense, scale: float) -> Floats:
    squares = np.empty(len(X))
    lib.omni_row_squares(_matrix(X), scale, _write(squares))
    return squares


def column_sums(X: Dense, factors: Floats) -> Floats:
    """`factors @ X`."""
    sums = np.empty(X.shape[1])
    lib.omni_column_sums(_matrix(X), _read(factors), _write(sums))
    return sums


def column_ranges(X: Dense, weights: Floats) -> Floats:
    """The least and greatest entry of each column among rows of positive weight, as (2, d)."""
    ranges = np.empty((2, X.shape[1]))
    lib.omni_column_ranges(_matrix(X), _read(weights), _write(ranges[0]), _write(ranges[1]))
    return ranges


def column_squares(X: Dense, weights: Floats, centre: Floats, scale: Floats) -> Floats:
    """`weights @ ((X − centre) · scale)²`."""
    squares = np.empty(X.shape[1])
    lib.omni_column_squares(_matrix(X), *map(_read, (weights, centre, scale)), _write(squares))
    return squares


def standardised(X: Dense, factors: Floats, centre: Floats, scale: Floats) -> Floats:
    """`factors[:, None] · (X − centre) · scale`."""
    result = np.empty(X.shape)
    lib.omni_standardise(_matrix(X), *map(_read, (factors, centre, scale)), _write(result))
    return result
