"""Distributions with finite support, on which every expectation is a finite sum."""

from fractions import Fraction
from math import hypot
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]  # of floats, or of fractions where a docstring says so


class Population:
    """Rows `x` (n, d), with `y` (n,) = P(label = 1 | x) and probabilities in ratio `weights` (n,).

    A sample is the special case with labels 0 or 1. A one-dimensional `x` is one column, and
    `x=None` is no column, for measures that do not look at the features.
    """

    def __init__(self, x: ArrayLike | None, y: ArrayLike, weights: ArrayLike | None = None) -> None:
        self.y: Array = np.array(y, dtype=float)
        if self.y.ndim != 1 or not np.all((self.y >= 0) & (self.y <= 1)):
            raise ValueError("y must be a vector of numbers in [0, 1]")
        n = len(self.y)
        self.x: Array = np.empty((n, 0)) if x is None else as_columns(x)
        if self.x.ndim != 2 or len(self.x) != n or not np.isfinite(self.x).all():
            raise ValueError(f"x must be a matrix of finite numbers with {n} rows, as y has")
        self.weights: Array = np.ones(n) if weights is None else np.array(weights, dtype=float)
        if self.weights.shape != (n,) or not np.all(
            np.isfinite(self.weights) & (self.weights >= 0)
        ):
            raise ValueError(f"weights must be {n} finite numbers, none negative")
        if not self.weights.any():
            raise ValueError("a population needs a row of positive weight")

    def __len__(self) -> int:
        return len(self.y)

    def __repr__(self) -> str:
        return f"Population({self.x.tolist()}, {self.y.tolist()}, {self.weights.tolist()})"

    @property
    def mass(self) -> Array:
        """The probability of each row."""
        return np.asarray(self.weights / self.weights.sum())

    @property
    def largest_norm(self) -> float:
        """L: the largest |x| among rows of positive mass."""
        return max(hypot(*row) for row in self.x[self.weights > 0])

    def mean(self, values: ArrayLike) -> Any:
        """E[values], for one value or one vector to a row. Rows of no mass count for nothing."""
        return average(np.asarray(values), self.weights)

    def conditional_mean(self, values: ArrayLike, cells: ArrayLike) -> Array:
        """E[values | cell] at each row; rows with equal `cells` share a cell.

        A cell of no mass gets E[values].
        """
        values, cells = np.asarray(values), np.asarray(cells)
        means = np.empty(values.shape, dtype=np.result_type(values, self.weights))
        for cell in np.unique(cells):
            rows = cells == cell
            weights = self.weights[rows]
            means[rows] = average(values[rows], weights) if weights.any() else self.mean(values)
        return means

    def in_fractions(self) -> "Population":
        """The same population in arrays of fractions, which makes both kinds of mean exact."""
        twin = Population(self.x, self.y, self.weights)
        twin.x, twin.y, twin.weights = map(fractions, (self.x, self.y, self.weights))
        return twin


def average(values: Array, weights: Array) -> Any:
    """The weighted mean along the first axis, with 0 · ∞ = 0."""
    support = weights > 0
    return (values[support].T * weights[support]).sum(axis=-1) / weights.sum()


def index(x: Array, w: ArrayLike) -> Array:
    """w·x for each row. Unlike a matrix product, it rounds equal rows equally."""
    return np.asarray((np.ascontiguousarray(x) * np.asarray(w)).sum(axis=1))


def as_columns(values: ArrayLike) -> Array:
    """A float matrix; a vector becomes one column."""
    array = np.array(values, dtype=float)
    return array[:, None] if array.ndim == 1 else array


def fractions(values: ArrayLike) -> Array:
    """An array of the same numbers as fractions."""
    return np.asarray(np.frompyfunc(Fraction, 1, 1)(values), dtype=object)
