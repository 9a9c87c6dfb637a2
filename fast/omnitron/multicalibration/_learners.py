"""Weak agnostic learners: given the residuals within cells, find a test that they correlate with.

A learner that users name is only a choice of options. Bound to the training rows it becomes a class
of `Tests`, which keeps no rows. Every test has its values in [-1, 1].
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, issparse

from omnitron._choices import TIE, between, first_largest
from omnitron._groups import DEFAULT_DEPTH, Grouping, read_groups
from omnitron._kernels import pool_ties, ranks
from omnitron._labels import by_label
from omnitron._rows import as_rows
from omnitron._validation import Floats, as_count, as_finite, require

Cells: TypeAlias = NDArray[np.intp]

_LEAST_FIT = 20  # rows that a regressor may need: smaller cells are repeated to this size


class Tests(Protocol):
    def read(self, X: Any) -> tuple[Any, int]:
        """New rows in the form that `values` takes, and their number."""

    def worst(self, data: Any, cells: Cells, residuals: Floats, mass: Floats) -> Any:
        """A test c with a large Σ_cells |Σ_rows c · mass · residual|."""

    def values(self, test: Any, data: Any, cells: Cells) -> NDArray[Any]:
        """The test's value on each row: booleans, or numbers in [-1, 1]."""


@dataclass(frozen=True)
class Groups:
    """The tests are 0/1 memberships of named groups, and `X` says who belongs to which.

    `X` is a column of labels, named masks that may overlap, or a table of labels, of which up to
    `depth` columns are intersected. The search is exhaustive.
    """

    depth: int = DEFAULT_DEPTH

    def _bind(self, X: Any, mass: Floats) -> tuple[Tests, Any]:
        grouping, members = read_groups(X, len(mass), depth=self.depth, name="X").membership()
        return _GroupTests(grouping), members


@dataclass(frozen=True)
class Linear:
    """The tests are the columns of `X`, and with them every w·x with Σ |w| ≤ 1.

    Each column is rescaled so that the training rows span [-1, 1]. With `rescale=False` they must
    lie there already. The search is exhaustive, since the worst such w is a single column.
    """

    rescale: bool = True

    def _bind(self, X: Any, mass: Floats) -> tuple[Tests, Any]:
        layout, matrix = _Layout.of(X, len(mass))
        if self.rescale:
            low, high = (end / 2 for end in as_rows(matrix).column_ranges(mass))
            tests = _LinearTests(layout, low + high, np.where(high > low, high - low, np.inf))
        else:
            require(abs(matrix) <= 1, matrix, "X", "lie in [-1, 1] for Linear(rescale=False)")
            tests = _LinearTests(layout, np.zeros(()), np.ones(()))
        return tests, tests.scale(matrix)


@dataclass(frozen=True)
class Stumps:
    """The tests are the 0/1 values of `column ≥ threshold`. The search is exhaustive.

    A column has a threshold between every two of its values, or if that makes more than
    `max_thresholds`, at that many quantiles.
    """

    max_thresholds: int = 255

    def _bind(self, X: Any, mass: Floats) -> tuple[Tests, Any]:
        limit = as_count(self.max_thresholds, "max_thresholds")
        layout, matrix = _Layout.of(X, len(mass))
        thresholds = [_thresholds(column, mass, limit) for column in matrix.T]
        tests = _StumpTests(layout, thresholds)
        return tests, tests.rank(matrix)


def bind(learner: Any, X: Any, mass: Floats) -> tuple[Tests, Any]:
    """The learner's class of tests, and the training rows in the form that it takes."""
    if isinstance(learner, Groups | Linear | Stumps):
        return learner._bind(X, mass)
    if isinstance(learner, type) or not (hasattr(learner, "fit") and hasattr(learner, "predict")):
        raise TypeError(
            "learner must be Groups(), Linear(), Stumps() or a scikit-learn regressor, "
            f"but is {learner!r}"
        )
    layout, matrix = _Layout.of(X, len(mass))
    return _RegressorTests(layout, learner), matrix


def _thresholds(column: Floats, mass: Floats, limit: int) -> Floats:
    values, _, weights = pool_ties(column, mass, mass)
    cuts = np.arange(len(values) - 1)
    if len(cuts) > limit:
        below = np.cumsum(weights)
        quantiles = np.arange(1, limit + 1) / (limit + 1) * below[-1] * (1 - TIE)
        cuts = np.unique(np.searchsorted(below[:-2], quantiles))
    return between(values[cuts], values[cuts + 1])


@dataclass(frozen=True)
class _Layout:
    """The columns of the training table, to hold new rows against."""

    n_columns: int
    names: list[Any]

    @classmethod
    def of(cls, X: Any, n_rows: int | None = None) -> tuple[_Layout, Floats]:
        if issparse(X):
            raise TypeError("X is sparse, but the weak learners need a dense table: X.toarray()")
        matrix = as_finite(X, "X")
        if matrix.ndim != 2 or matrix.shape[1] == 0:
            raise ValueError(f"X must have shape (rows, columns), but has shape {matrix.shape}")
        if n_rows not in (None, len(matrix)):
            raise ValueError(f"X has {len(matrix)} rows, but y has {n_rows}")
        return cls(matrix.shape[1], list(getattr(X, "columns", []))), matrix

    def read(self, X: Any) -> Floats:
        given, matrix = self.of(X)
        if given.n_columns != self.n_columns:
            raise ValueError(
                f"X has {given.n_columns} columns, but had {self.n_columns} in the fit"
            )
        if given.names and self.names and given.names != self.names:
            raise ValueError(f"X has the columns {given.names}, but had {self.names} in the fit")
        return matrix


@dataclass(frozen=True)
class _GroupTests:
    grouping: Grouping

    def read(self, X: Any) -> tuple[csc_array, int]:
        n_rows = len(next(iter(X.values()), ()) if isinstance(X, Mapping) else X)
        return self.grouping.membership(X, n_rows, "X"), n_rows

    def worst(self, data: csc_array, cells: Cells, residuals: Floats, mass: Floats) -> int:
        return first_largest(
            abs(by_label(cells, mass * residuals, cells.max() + 1) @ data).sum(axis=0)
        )

    def values(self, test: int, data: csc_array, cells: Cells) -> NDArray[np.bool_]:
        is_member: NDArray[np.bool_] = data[:, [test]].toarray().ravel()
        return is_member


@dataclass(frozen=True)
class _LinearTests:
    layout: _Layout
    centre: Floats
    radius: Floats

    def scale(self, matrix: Floats) -> Floats:
        scaled = np.subtract(matrix, self.centre, order="C")
        scaled /= self.radius
        return np.clip(scaled, -1, 1, out=scaled)

    def read(self, X: Any) -> tuple[Floats, int]:
        matrix = self.layout.read(X)
        return self.scale(matrix), len(matrix)

    def worst(self, data: Floats, cells: Cells, residuals: Floats, mass: Floats) -> int:
        if not cells.any():
            return first_largest(abs(as_rows(data).column_sums(mass * residuals)))
        sums = by_label(cells, mass * residuals, cells.max() + 1) @ data
        return first_largest(abs(sums).sum(axis=0))

    def values(self, test: int, data: Floats, cells: Cells) -> Floats:
        return data[:, test]


@dataclass(frozen=True)
class _StumpTests:
    """Rows are held as the number of thresholds each value reaches. A test is (column, number)."""

    layout: _Layout
    thresholds: list[Floats]

    def rank(self, matrix: Floats) -> list[NDArray[Any]]:
        return [
            ranks(cuts, column).astype(np.min_scalar_type(len(cuts)))
            for cuts, column in zip(self.thresholds, matrix.T, strict=True)
        ]

    def read(self, X: Any) -> tuple[list[NDArray[Any]], int]:
        matrix = self.layout.read(X)
        return self.rank(matrix), len(matrix)

    def worst(
        self, data: list[NDArray[Any]], cells: Cells, residuals: Floats, mass: Floats
    ) -> tuple[int, int]:
        weighted, n_cells = mass * residuals, cells.max() + 1
        violations = []
        for cuts, codes in zip(self.thresholds, data, strict=True):
            width = len(cuts) + 1
            sums = np.bincount(cells * width + codes, weighted, n_cells * width)
            # A cell's residuals sum to zero, so those below a threshold mirror those above it.
            violations.append(abs(sums.reshape(n_cells, width).cumsum(axis=1)).sum(axis=0))
        column = first_largest(np.array([each.max() for each in violations]))
        return column, first_largest(violations[column])

    def values(
        self, test: tuple[int, int], data: list[NDArray[Any]], cells: Cells
    ) -> NDArray[np.bool_]:
        return data[test[0]] > test[1]


@dataclass(frozen=True)
class _RegressorTests:
    """A test is a fitted clone for each cell: 1 where it predicts a positive residual, else 0."""

    layout: _Layout
    regressor: Any

    def read(self, X: Any) -> tuple[Floats, int]:
        matrix = self.layout.read(X)
        return matrix, len(matrix)

    def worst(self, data: Floats, cells: Cells, residuals: Floats, mass: Floats) -> dict[int, Any]:
        from sklearn.base import clone  # the other learners need not pay for this import

        is_weighted = np.ptp(mass[mass > 0]) > 0
        fits = {}
        for cell in np.unique(cells[mass > 0]).tolist():
            rows = np.flatnonzero((cells == cell) & (mass > 0))
            if np.ptp(residuals[rows]) > 0:
                rows = np.tile(rows, -(-_LEAST_FIT // len(rows)))
                weights = {"sample_weight": mass[rows] / mass[rows].mean()} if is_weighted else {}
                fits[cell] = clone(self.regressor).fit(data[rows], residuals[rows], **weights)
        return fits

    def values(self, test: dict[int, Any], data: Floats, cells: Cells) -> NDArray[np.bool_]:
        is_positive = np.zeros(len(cells), dtype=bool)
        for cell, fit in test.items():
            if len(rows := np.flatnonzero(cells == cell)):
                is_positive[rows] = np.ravel(fit.predict(data[rows])) > 0
        return is_positive
