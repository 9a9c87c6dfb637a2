"""Turn a table's columns, with text and gaps, into the small integer codes that trees split."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils import check_array

from omnitron._choices import between
from omnitron._kernels import ranks
from omnitron._labels import LabelColumn, as_column, is_missing, read_column
from omnitron._validation import Floats

Codes: TypeAlias = NDArray[np.uint8]

SMALLEST_GROUP = 10  # observations; a column that sets apart fewer only costs time
_NUMBERS = (float, int, Real, Decimal, np.bool_)
_MAX_SPARSE_ENTRIES = 10**8  # zeros included, in the columns that are read
_MAX_INDICATORS = 64  # the commonest labels of a text column get a 0/1 column each


class Table:
    """A data frame or a two-dimensional array, dense or sparse, read one column at a time."""

    def __init__(self, X: Any) -> None:
        self.names: list[Hashable] = list(getattr(X, "columns", []))
        if len(set(self.names)) < len(self.names):
            raise ValueError(f"X must have distinct column names, but has {self.names}")
        if not self.names:
            if isinstance(X, list | tuple):  # numpy would turn a number beside text into text
                X = np.array(X, dtype=object)
            elif not issparse(X) and np.ma.is_masked(X):
                X = np.array(X.tolist(), dtype=object)
            X = check_array(
                X, accept_sparse="csc", dtype=None, ensure_all_finite=False, input_name="X"
            )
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

    def check_size(self, n_columns: int) -> None:
        """Refuse to read so many columns of a sparse table that they would fill the memory."""
        if issparse(self.data) and self.n_rows * n_columns > _MAX_SPARSE_ENTRIES:
            raise ValueError(
                f"X is sparse, and the trees would need {self.n_rows:,} × {n_columns:,} of it "
                f"dense, but the limit is {_MAX_SPARSE_ENTRIES:,} entries: pass fewer rows or "
                "columns, or name a few in the classifier's group_columns"
            )

    def name(self, position: int) -> str:
        return f"X[{self.names[position]!r}]" if self.names else f"X[:, {position}]"

    def column(self, position: int) -> Any:
        """An array, or a pandas categorical."""
        if issparse(self.data):
            return self.data[:, [position]].toarray().ravel()
        return as_column(self.data[self.names[position]] if self.names else self.data[:, position])

    def numbers(self, position: int) -> NDArray[Any] | None:
        """A column of numbers or times, with NaN for a gap; None if it holds anything else."""
        values = np.asarray(self.column(position))
        if values.dtype.kind in "biuf":
            return values
        if values.dtype.kind in "mM":
            ticks = values.astype(f"{values.dtype.kind}8[us]").astype(np.int64)
            return np.where(np.isnat(values), np.nan, ticks)
        if values.dtype.kind == "c":
            raise ValueError(f"{self.name(position)} must hold real numbers, but is complex")
        if all(isinstance(value, (*_NUMBERS, date)) or is_missing(value) for value in values):
            return np.array([_as_number(value) for value in values], np.float64)
        return None

    def labels(self, position: int) -> LabelColumn:
        return read_column(position, self.column(position), self.n_rows, self.name(position))


def _as_number(value: Any) -> Any:
    """A date is microseconds since 1970 in UTC, as in a column of numpy's times."""
    if is_missing(value):
        return np.nan
    if not isinstance(value, date):
        return value
    moment = value if isinstance(value, datetime) else datetime(value.year, value.month, value.day)
    return round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1e6)


@dataclass(frozen=True)
class ColumnReader:
    """Reads chosen columns as numbers: text by its place among the labels seen, a gap as NaN."""

    labels: dict[int, list[Hashable] | None]  # by position; None for a column of numbers

    @classmethod
    def fit(cls, table: Table, positions: list[int]) -> ColumnReader:
        table.check_size(len(positions))
        return cls(
            {i: table.labels(i).levels if table.numbers(i) is None else None for i in positions}
        )

    @property
    def is_text(self) -> list[bool]:
        return [labels is not None for labels in self.labels.values()]

    def __call__(self, table: Table) -> Floats:
        table.check_size(len(self.labels))
        columns = np.empty((len(self.labels), table.n_rows))
        for column, (position, known) in zip(columns, self.labels.items(), strict=True):
            if known is not None:
                place = {label: i for i, label in enumerate(known)}
                _, labels, ids = table.labels(position)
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
        edges = between(np.nan_to_num(present[starts - 1]), present[starts])
        if len(present) < len(values):
            return cls(edges, len(edges) + 1)
        return cls(edges, int(np.searchsorted(starts, len(present) // 2, side="right")))

    def __call__(self, values: Floats) -> Codes:
        codes = ranks(self.edges, values).astype(np.uint8)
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
