"""Turn a table's columns, with text and gaps, into the small integer codes that trees split."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils import check_array

from omnitron._groups import read_groups
from omnitron._validation import Floats

Codes: TypeAlias = NDArray[np.uint8]

SMALLEST_GROUP = 10  # observations; a column that sets apart fewer only costs time
_NUMBERS = (float, int, Real, Decimal, np.bool_)
_MAX_INDICATORS = 64  # the commonest labels of a text column get a 0/1 column each


class Table:
    """A data frame or a two-dimensional array, read one column at a time."""

    def __init__(self, X: Any) -> None:
        self.names: list[Hashable] = list(getattr(X, "columns", []))
        if len(set(self.names)) < len(self.names):
            raise ValueError(f"X must have distinct column names, but has {self.names}")
        if not self.names:
            if isinstance(X, list | tuple):  # numpy would turn a number beside text into text
                X = np.array(X, dtype=object)
            elif not issparse(X) and np.ma.is_masked(X):
                X = np.array(X.tolist(), dtype=object)
            X = check_array(X, dtype=None, ensure_all_finite=False, input_name="X")
        self.data = X
        self.n_rows, self.n_columns = map(int, X.shape)
        if self.n_rows == 0:
            raise ValueError("X has no rows")

    def position(self, column: object, argument: str) -> int:
        """Where `column` is, given by its name or else by its position."""
        if isinstance(column, Hashable) and not isinstance(column, bool | np.bool_):
            if column in self.names:
                return self.names.index(column)
            if isinstance(column, Integral) and -self.n_columns <= int(column) < self.n_columns:
                return int(column) % self.n_columns
        known = f"the columns {self.names}" if self.names else f"{self.n_columns} unnamed columns"
        raise ValueError(f"{argument} has {column!r}, but X has {known}")

    def name(self, position: int) -> str:
        return f"X[{self.names[position]!r}]" if self.names else f"X[:, {position}]"

    def column(self, position: int) -> NDArray[Any]:
        return np.asarray(self.data[self.names[position]] if self.names else self.data[:, position])

    def numbers(self, position: int) -> NDArray[Any] | None:
        """A column of numbers or times, with NaN for a gap; None if it holds anything else."""
        values = self.column(position)
        if values.dtype.kind in "biuf":
            return values
        if values.dtype.kind in "mM":
            ticks = values.astype(f"{values.dtype.kind}8[us]").astype(np.int64)
            return np.where(np.isnat(values), np.nan, ticks)
        if values.dtype.kind == "c":
            raise ValueError(f"{self.name(position)} must hold real numbers, but is complex")
        if all(isinstance(value, _NUMBERS) or _is_gap(value) for value in values):
            return np.array([v if isinstance(v, _NUMBERS) else np.nan for v in values], np.float64)
        return None

    def labels(self, position: int) -> tuple[list[Hashable], NDArray[Any]]:
        """A column's distinct values, None for a missing one, and each row's place among them."""
        groups = read_groups(self.column(position), self.n_rows, name=self.name(position))
        (block,) = groups.blocks()
        return [groups.label(key) for key in block.keys], block.ids


def _is_gap(value: object) -> bool:
    """None, or a value like pandas.NA that does not say that it equals itself."""
    same = value == value
    return value is None or not (isinstance(same, bool | np.bool_) and same)


@dataclass(frozen=True)
class ColumnReader:
    """Reads chosen columns as numbers: text by its place among the labels seen, a gap as NaN."""

    labels: dict[int, list[Hashable] | None]  # by position; None for a column of numbers

    @classmethod
    def fit(cls, table: Table, positions: list[int]) -> ColumnReader:
        return cls({i: table.labels(i)[0] if table.numbers(i) is None else None for i in positions})

    @property
    def is_text(self) -> list[bool]:
        return [labels is not None for labels in self.labels.values()]

    def __call__(self, table: Table) -> Floats:
        columns = np.empty((len(self.labels), table.n_rows))
        for column, (position, known) in zip(columns, self.labels.items(), strict=True):
            if known is not None:
                place = {label: i for i, label in enumerate(known)}
                labels, ids = table.labels(position)
                column[:] = np.array([place.get(label, np.nan) for label in labels])[ids]
            elif (numbers := table.numbers(position)) is not None:
                column[:] = numbers
            else:
                raise ValueError(f"{table.name(position)} must hold numbers, as it did in fit")
        return columns.T


@dataclass(frozen=True)
class Bins:
    """Numbers ranked into at most 255 codes. The trees' own binning is slow under weights."""

    edges: Floats
    missing: int  # a code of its own, or the median's if no value was missing in training

    @classmethod
    def fit(cls, values: Floats, max_bins: int = 254) -> Bins:
        present = np.sort(values[~np.isnan(values)])
        starts = np.flatnonzero(present[1:] > present[:-1]) + 1
        if len(starts) >= max_bins:
            quantiles = np.arange(1, max_bins) * len(present) // max_bins
            starts = np.unique(starts[np.searchsorted(starts[:-1], quantiles)])
        below, above = np.nan_to_num(present[starts - 1]), present[starts]
        middle = below / 2 + above / 2
        edges = np.where(middle > below, middle, above)
        if len(present) < len(values):
            return cls(edges, len(edges) + 1)
        return cls(edges, int(np.searchsorted(starts, len(present) // 2, side="right")))

    def __call__(self, values: Floats) -> Codes:
        codes = np.searchsorted(self.edges, values, side="right").astype(np.uint8)
        codes[np.isnan(values)] = self.missing
        return codes


@dataclass(frozen=True)
class Coder:
    """Bins for each column that varies, and indicators for the commonest labels of text."""

    bins: list[tuple[int, Bins]]
    indicators: list[tuple[int, int]]

    @classmethod
    def fit(cls, numbers: Floats, is_text: list[bool], weights: Floats) -> Coder:
        def varies(codes: NDArray[Any]) -> bool:
            return bool(weights.sum() - np.bincount(codes, weights).max() >= SMALLEST_GROUP)

        bins, indicators = [], []
        for position, column in enumerate(numbers.T):
            if is_text[position]:
                mass = np.bincount(column.astype(np.intp), weights)
                commonest = np.argsort(-mass, kind="stable")[:_MAX_INDICATORS].tolist()
                indicators += [(position, label) for label in commonest if varies(column == label)]
                if np.count_nonzero(mass) <= _MAX_INDICATORS:
                    continue
            binned = Bins.fit(column)
            if varies(binned(column)):
                bins.append((position, binned))
        return cls(bins, indicators)

    def __call__(self, numbers: Floats) -> Codes:
        columns = [binned(numbers[:, position]) for position, binned in self.bins]
        columns += [numbers[:, position] == label for position, label in self.indicators]
        return np.array(columns, dtype=np.uint8).reshape(-1, len(numbers)).T
