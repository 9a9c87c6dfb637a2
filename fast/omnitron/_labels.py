"""Read columns of labels, from any container, as sorted levels and a small code for each row."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Mapping
from itertools import count
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, issparse

from omnitron._validation import Floats

Indices: TypeAlias = NDArray[np.intp]


class LabelColumn(NamedTuple):
    """Row `i` has the label `levels[codes[i]]`. A missing label is None, and comes last."""

    name: Hashable
    levels: list[Hashable]
    codes: NDArray[np.integer[Any]]


def split_columns(groups: Any, name: str) -> list[tuple[Hashable, Any]]:
    """The names and columns of a table, or one column whose name is None."""
    if issparse(groups):
        raise ValueError(f"{name} is sparse: pass a column of labels, or dense masks")
    if isinstance(groups, Mapping):
        named = list(groups.items())
    elif hasattr(type(groups), "columns"):  # a pandas Series offers its index as attributes
        named = [(column, groups[column]) for column in groups.columns]
    else:
        array = as_column(groups)
        if array.ndim == 1:
            return [(None, array)]
        if array.ndim != 2:
            raise ValueError(
                f"{name} must be a column of labels, a table of labels, or named masks, "
                f"but is a {type(groups).__name__} of shape {array.shape}"
            )
        named = [(f"x{i}", column) for i, column in enumerate(array.T)]
    if not named:
        raise ValueError(f"{name} has no columns")
    if any(column is None for column, _ in named):
        raise ValueError(f"{name} has a column named None: give it another name")
    return [(column, as_column(values)) for column, values in named]


def renumber(codes: NDArray[np.integer[Any]], limit: int) -> tuple[Indices, Indices]:
    """The sorted distinct values of `codes`, all in range(limit), and each entry's rank in them."""
    if limit > 4 * len(codes):
        distinct, ranks = np.unique(codes, return_inverse=True)
        return distinct.astype(np.intp), ranks
    positions, present = codes.astype(np.intp, copy=False), np.zeros(limit, dtype=bool)
    present[positions] = True
    ranks = positions if present.all() else (np.cumsum(present, dtype=np.intp) - 1)[positions]
    return np.flatnonzero(present), ranks


def by_label(codes: Indices, values: Floats, n_labels: int) -> csc_array:
    """Shape (labels, rows), with each row's value at its label: a product sums label by label."""
    return csc_array((values, codes, np.arange(len(codes) + 1)), (n_labels, len(codes)))


def is_missing(value: object) -> bool:
    """None, or a value like NaN, NaT and pandas.NA that does not say that it equals itself."""
    same = value == value
    return value is None or not (isinstance(same, bool | np.bool_) and same)


def column_title(name: str, column: Hashable) -> str:
    return name if column is None else f"{name}[{column!r}]"


def read_columns(groups: Any, n_rows: int, name: str) -> list[LabelColumn]:
    if n_rows == 0:
        raise ValueError(f"{name} has no rows")
    return [
        read_column(column, values, n_rows, column_title(name, column))
        for column, values in split_columns(groups, name)
    ]


def is_categorical(values: Any) -> bool:
    return str(getattr(values, "dtype", None)) == "category"


def as_column(values: Any) -> Any:
    """An array, or a pandas categorical, whose codes spare a search for its labels."""
    if is_categorical(values):
        return getattr(values, "array", values)
    if np.ma.is_masked(values):
        values = values.tolist()  # masked entries become None
    # Left to itself, numpy turns every entry of ["a", nan, 1] into a string.
    return np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)


def read_column(column: Hashable, values: Any, n_rows: int, name: str) -> LabelColumn:
    """The labels of a result of `as_column`, which errors call `name`."""
    if values.shape != (n_rows,):
        raise ValueError(
            f"{name} has shape {values.shape}, but needs one label or one true/false entry "
            f"for each of the {n_rows} rows (row numbers are not accepted)"
        )
    if values.dtype == bool:  # masks come by the hundred, so spare them the general route
        flags = values.astype(np.uint8)
        first, last = flags.min(), flags.max()
        return LabelColumn(column, list(map(bool, range(first, last + 1))), flags - first)
    try:
        found, codes = _distinct(values)
    except TypeError as error:
        raise ValueError(f"{name} must hold labels such as strings or numbers: {error}") from None
    plain = [_plain(value) for value in found]
    present = set(plain) - {None}
    try:
        levels = sorted(present)
    except TypeError:
        levels = sorted(present, key=lambda level: (type(level).__name__, str(level)))
    if None in plain:
        levels.append(None)
    rank = {level: i for i, level in enumerate(levels)}
    ranks = np.array([rank[value] for value in plain], dtype=np.min_scalar_type(len(levels)))
    return LabelColumn(column, levels, ranks.take(codes))


def _distinct(values: Any) -> tuple[list[Any], Indices]:
    """The values that occur, in any order, and each entry's position among them."""
    if is_categorical(values):
        labels = [*np.asarray(values.categories), None]  # pandas codes a missing value as -1
        codes, occurs = values.codes.astype(np.intp), np.zeros(len(labels), dtype=bool)
        occurs[codes] = True
        used = labels[codes[0]]  # stands in for the unused categories
        return [
            label if is_used else used for label, is_used in zip(labels, occurs, strict=True)
        ], codes
    if values.dtype.kind in "iu" and values.min() >= 0:
        limit = int(values.max()) + 1
        if limit <= np.iinfo(np.intp).max:
            found, codes = renumber(values.astype(np.intp, copy=False), limit)
            return found.tolist(), codes
    if values.dtype.kind in "iufmM":
        found, codes = np.unique(values, return_inverse=True)
        return list(found), codes
    position: dict[Any, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(position.__getitem__, values.tolist()), np.intp, len(values))
    return list(position), codes


def _plain(value: Any) -> Any:
    """One spelling for a label, whatever container it came in. None if it is missing."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = value.astype(f"{value.dtype.kind}8[us]").item()
    elif isinstance(value, np.floating):
        value = float(str(value))  # a float32 0.1 is the label 0.1
    elif isinstance(value, np.generic):
        value = value.item()
    if is_missing(value):
        return None
    return int(value) if isinstance(value, float) and value.is_integer() else value
