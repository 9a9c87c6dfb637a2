"""A table of features, dense or sparse, read where it lies."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from omnitron import _kernels
from omnitron._threads import map_rows
from omnitron._validation import Floats, as_finite, as_floats

_CHUNK = 1 << 15  # entries that stay in the cache


def as_rows(X: Any, name: str = "X", n_columns: int | None = None) -> Rows:
    """Wrap `X`. Its entries are checked by the first pass that turns up a NaN or an infinity."""
    rows = SparseRows(X, name) if hasattr(X, "tocsr") else DenseRows(X, name)
    if n_columns is not None and rows.n_columns != n_columns:
        raise ValueError(f"{name} has {rows.n_columns} columns, but {n_columns} are needed")
    return rows


class Rows(ABC):
    """The passes over a table that the learners need."""

    def __init__(self, data: Any, name: str) -> None:
        if data.ndim != 2:
            raise ValueError(
                f"{name} must be two-dimensional, with a row for each example, but has shape "
                f"{data.shape}"
            )
        self.data, self.name = data, name
        self.n_rows: int = data.shape[0]
        self.n_columns: int = data.shape[1]

    @abstractmethod
    def products(self, coef: Floats, part: slice) -> Floats:
        """`coef @ X[part].T`. Equal rows give the very same float, in any layout."""

    @abstractmethod
    def index(self, w: Floats) -> Floats:
        """`X @ w`, with the same floats as `products`."""

    @abstractmethod
    def column_sums(self, factors: Floats) -> Floats:
        """`factors @ X`."""

    @abstractmethod
    def column_ranges(self, weights: Floats) -> tuple[Floats, Floats]:
        """The least and greatest entry of each column, among the rows of positive weight."""

    @abstractmethod
    def column_squares(self, weights: Floats, centre: Floats, scale: Floats) -> Floats:
        """`weights @ ((X − centre) · scale)²`."""

    def gram(self, weights: Floats, centre: Floats, scale: Floats, probes: Floats | None) -> Floats:
        """`Zᵀ diag(weights) Z @ probes` for Z = (X − centre) · scale; without probes, the matrix.

        `centre` is the weighted mean.
        """
        return self._sum(
            lambda part: self._gram(self.data[part], weights[part], centre, scale, probes)
        )

    @abstractmethod
    def _gram(
        self, X: Any, weights: Floats, centre: Floats, scale: Floats, probes: Floats | None
    ) -> Floats:
        """The share of `gram` that comes from some of the rows."""

    @abstractmethod
    def row(self, i: int) -> Floats:
        """One row, as a dense vector."""

    @abstractmethod
    def _row_squares(self, scale: float) -> Floats: ...

    @abstractmethod
    def _check_entries(self) -> None: ...

    def for_repeated_indexing(self) -> Rows:
        """The same table, perhaps copied into the layout in which `index` is quickest."""
        return self

    def finite(self, result: Floats) -> Floats:
        """`result`, unless it shows that some entry is not finite, or too large to compute with."""
        if not np.isfinite(result).all():
            self._check_entries()
            raise ValueError(f"{self.name} holds numbers so large that they overflow: rescale it")
        return result

    def largest_norm(self, weights: Floats | None = None) -> float:
        """The greatest Euclidean norm among the rows of positive weight."""
        counted = True if weights is None else weights > 0
        squares = self._row_squares(1.0)
        largest = squares.max(initial=0, where=counted)
        if largest > 1e-290 and squares.max() < math.inf:
            return math.sqrt(largest)
        self._check_entries()
        ranges = self.column_ranges(np.ones(self.n_rows) if weights is None else weights)
        size = max(float(np.abs(ranges).max(initial=0)), 1e-300)
        norm = size * math.sqrt(self._row_squares(1 / size).max(initial=0, where=counted))
        return float(self.finite(np.array(norm)))

    def _map(self, function: Any) -> list[Any]:
        return map_rows(function, self.n_rows, self.data.size)

    def _sum(self, function: Any) -> Floats:
        first, *others = self._map(function)
        total: Floats = sum(others, first)
        return total


class DenseRows(Rows):
    def __init__(self, X: Any, name: str) -> None:
        is_float32 = isinstance(X, np.ndarray) and X.dtype == np.float32 and not np.ma.is_masked(X)
        data = np.asarray(X) if is_float32 else as_floats(X, name)
        super().__init__(data if data.flags.aligned else data.copy(), name)

    def products(self, coef: Floats, part: slice) -> Floats:
        rows = self.data[part]
        products = np.empty((len(coef), len(rows)))
        _kernels.index(rows, coef, products)
        return products

    def index(self, w: Floats) -> Floats:
        index = np.empty(self.n_rows)
        self._map(lambda part: _kernels.index(self.data[part], w[None], index[part]))
        return index

    def for_repeated_indexing(self) -> Rows:
        # Columns vectorise, which pays while the table fits in the cache.
        return (
            DenseRows(np.asfortranarray(self.data), self.name) if self.data.size < 1 << 21 else self
        )

    def column_sums(self, factors: Floats) -> Floats:
        return self._sum(lambda part: _kernels.column_sums(self.data[part], factors[part]))

    def column_ranges(self, weights: Floats) -> tuple[Floats, Floats]:
        ranges = self._map(lambda part: _kernels.column_ranges(self.data[part], weights[part]))
        return np.min(ranges, axis=0)[0], np.max(ranges, axis=0)[1]

    def column_squares(self, weights: Floats, centre: Floats, scale: Floats) -> Floats:
        return self._sum(
            lambda part: _kernels.column_squares(self.data[part], weights[part], centre, scale)
        )

    def _gram(
        self, X: Any, weights: Floats, centre: Floats, scale: Floats, probes: Floats | None
    ) -> Floats:
        width = self.n_columns if probes is None else probes.shape[1]
        total = np.zeros((self.n_columns, width))
        height = max(_CHUNK // self.n_columns, 2 * width)  # or adding to `total` dominates
        for start in range(0, len(X), height):
            rows = slice(start, start + height)
            chunk = _kernels.standardised(X[rows], np.sqrt(weights[rows]), centre, scale)
            total += chunk.T @ (chunk if probes is None else chunk @ probes)
        return total

    def row(self, i: int) -> Floats:
        return np.asarray(self.data[i], np.float64)

    def _row_squares(self, scale: float) -> Floats:
        return np.concatenate(self._map(lambda part: _kernels.row_squares(self.data[part], scale)))

    def _check_entries(self) -> None:
        as_finite(self.data, self.name)


class SparseRows(Rows):
    """A SciPy sparse matrix, which is never made dense."""

    def __init__(self, X: Any, name: str) -> None:
        data = X.tocsr()
        if not data.has_canonical_format:  # sorted columns give the dense order of summation
            data = data.copy()
            data.sum_duplicates()
        super().__init__(self._with_entries(data, as_floats(data.data, name)), name)

    @staticmethod
    def _with_entries(pattern: Any, entries: Floats) -> Any:
        return type(pattern)((entries, pattern.indices, pattern.indptr), shape=pattern.shape)

    def products(self, coef: Floats, part: slice) -> Floats:
        return np.ascontiguousarray((self.data[part] @ coef.T).T)

    def index(self, w: Floats) -> Floats:
        return np.asarray(self.data @ w)

    def column_sums(self, factors: Floats) -> Floats:
        return np.asarray(factors @ self.data)

    def column_ranges(self, weights: Floats) -> tuple[Floats, Floats]:
        kept = (self.data if weights.all() else self.data[weights > 0]).tocsc()
        return kept.min(axis=0).toarray().ravel(), kept.max(axis=0).toarray().ravel()

    def column_squares(self, weights: Floats, centre: Floats, scale: Floats) -> Floats:
        # A row without weight may hold anything, even a number whose square overflows.
        X, weights = (
            (self.data, weights)
            if weights.all()
            else (self.data[weights > 0], weights[weights > 0])
        )
        stored = self._with_entries(X, np.square((X.data - centre[X.indices]) * scale[X.indices]))
        # Summed as the columns are, so that a full column leaves exactly no weight for zeros.
        on_zeros = np.cumsum(weights)[-1] - weights @ self._with_entries(X, np.ones(X.nnz))
        return np.asarray(weights @ stored + on_zeros * np.square(centre * scale))

    @cached_property
    def _is_full(self) -> NDArray[np.bool_]:
        return np.equal(np.bincount(self.data.indices, minlength=self.n_columns), self.n_rows)

    def _gram(
        self, X: Any, weights: Floats, centre: Floats, scale: Floats, probes: Floats | None
    ) -> Floats:
        root_weights = np.repeat(np.sqrt(weights), np.diff(X.indptr))
        # Centring would fill a column that has zeros, so there it comes after, as an outer product.
        shift = np.where(self._is_full, centre, 0)
        scaled = self._with_entries(
            X, (X.data - shift[X.indices]) * root_weights * scale[X.indices]
        )
        mean = (centre - shift) * scale * math.sqrt(weights.sum())
        if probes is None:
            return np.asarray((scaled.T.tocsr() @ scaled).toarray() - np.outer(mean, mean))
        return np.asarray(scaled.T @ (scaled @ probes) - np.outer(mean, mean @ probes))

    def row(self, i: int) -> Floats:
        return np.asarray(self.data[i : i + 1].toarray()[0])

    def _row_squares(self, scale: float) -> Floats:
        with np.errstate(over="ignore"):
            squares = self._with_entries(self.data, np.square(self.data.data * scale))
        return np.asarray(squares @ np.ones(self.n_columns))

    def _check_entries(self) -> None:
        entries = self.data.tocoo()
        for k in np.flatnonzero(~np.isfinite(entries.data))[:1]:
            raise ValueError(
                f"{self.name}[{entries.row[k]}, {entries.col[k]}] = {entries.data[k]}, but "
                f"{self.name} must be finite, with no NaN"
            )
