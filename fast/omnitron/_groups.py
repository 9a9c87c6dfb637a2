"""Read groups of rows as users hold them: a label column, a table of labels, or named masks.

A table is a data frame, a mapping from names to columns, or a two-dimensional array. It holds
masks if it has no values but booleans, 0, 1 and missing ones; otherwise each column holds labels.
Groups come in sorted order within each column, so their order does not depend on the rows'.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from omnitron._validation import as_count

Indices: TypeAlias = NDArray[np.intp]
# What a group's rows have in common, as (column name, value) pairs. A missing value is None.
Key: TypeAlias = tuple[tuple[Hashable, Hashable], ...]

DEFAULT_DEPTH = 3
MAX_CROSSINGS = 2000  # sets of columns to intersect; each costs a pass over the rows
MAX_FRACTIONAL_LABELS = 100  # more than this is a measurement, passed by mistake


class Block(NamedTuple):
    """Some of the groups: row `rows[i]` belongs to the group `keys[ids[i]]`."""

    keys: list[Key]
    rows: Indices
    ids: Indices


class _Column(NamedTuple):
    name: Hashable
    levels: list[Hashable]
    codes: NDArray[np.unsignedinteger[Any]]


@dataclass(frozen=True)
class Groups:
    """The groups of `n_rows` rows, stored in rows × columns of memory."""

    n_rows: int
    columns: list[_Column]
    are_masks: bool
    depth: int

    def blocks(self) -> Iterator[Block]:
        """Every group, a block at a time. The groups of one block share no row."""
        if self.are_masks:
            for name, levels, codes in self.columns:
                rows = np.flatnonzero(codes == (levels.index(1) if 1 in levels else -1))
                yield Block([((name, True),)], rows, np.zeros_like(rows))
            return
        rows = np.arange(self.n_rows)
        for size in range(1, self.depth + 1):
            for columns in combinations(self.columns, size):
                keys, ids = _cross(columns)
                yield Block(keys, rows, ids)

    def label(self, key: Key) -> Hashable:
        """What users call a group: its label, its mask's name, or "sex=F & race=Black"."""
        name, value = key[0]
        if self.are_masks:
            return name
        if name is None:
            return value
        return " & ".join(f"{n} is missing" if v is None else f"{n}={v}" for n, v in key)

    def membership(self) -> tuple[Grouping, csc_array]:
        """The groups' definitions, and the boolean sparse matrix of shape (rows, groups)."""
        blocks = list(self.blocks())
        keys = [key for block in blocks for key in block.keys]
        names = [column.name for column in self.columns]
        grouping = Grouping([self.label(k) for k in keys], keys, names, self.are_masks, self.depth)
        return grouping, _matrix(blocks, keys, self.n_rows)


@dataclass(frozen=True)
class Grouping:
    """Definitions of groups, without their rows: what a fitted model keeps."""

    labels: list[Hashable]
    keys: list[Key]
    column_names: list[Hashable]
    are_masks: bool
    depth: int

    def membership(self, groups: Any, n_rows: int, name: str = "groups") -> csc_array:
        """The (rows, groups) matrix of new rows. An unseen label belongs to none of the groups."""
        given = {column.name: column for column in _read_columns(groups, n_rows, name)}
        if any(column not in given for column in self.column_names):
            raise ValueError(
                f"{name} has {_describe(list(given))}, "
                f"but the groups were defined by {_describe(self.column_names)}"
            )
        columns = [given[column] for column in self.column_names]
        if self.are_masks and not all(map(_is_mask, columns)):
            raise ValueError(f"{name} must hold masks, as it did when the groups were defined")
        blocks = Groups(n_rows, columns, self.are_masks, self.depth).blocks()
        return _matrix(list(blocks), self.keys, n_rows)


def read_groups(
    groups: Any, n_rows: int, *, depth: int = DEFAULT_DEPTH, name: str = "groups"
) -> Groups:
    """Validate `groups`. A table of labels gives the intersections of up to `depth` columns.

    Rows with a missing label form a group of their own; a missing entry of a mask is false.
    """
    columns = _read_columns(groups, n_rows, name)
    for column in columns:
        if sum(isinstance(level, float) for level in column.levels) > MAX_FRACTIONAL_LABELS:
            raise ValueError(
                f"{_title(name, column.name)} has {len(column.levels)} distinct real values, "
                "so it is a measurement and not a label: cut it into bands first"
            )
    depth = min(as_count(depth, "depth"), len(columns))
    are_masks = columns[0].name is not None and all(map(_is_mask, columns))
    crossings = sum(math.comb(len(columns), size) for size in range(2, depth + 1))
    if not are_masks and crossings > MAX_CROSSINGS:
        example = next(column.name for column in columns if not _is_mask(column))
        raise ValueError(
            f"{name} has {len(columns)} columns of labels ({example!r} is not a 0/1 mask), which "
            f"intersect in {crossings} ways, but the limit is {MAX_CROSSINGS}: "
            "pass fewer columns or a lower depth"
        )
    return Groups(n_rows, columns, are_masks, depth)


def split_columns(groups: Any, name: str) -> list[tuple[Hashable, NDArray[Any]]]:
    """The names and columns of a table, or one column whose name is None."""
    if isinstance(groups, Mapping):
        named = list(groups.items())
    elif hasattr(type(groups), "columns"):  # a pandas Series offers its index as attributes
        named = [(column, groups[column]) for column in groups.columns]
    else:
        array = _as_array(groups)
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
    return [(column, _as_array(values)) for column, values in named]


def renumber(codes: NDArray[np.integer[Any]], limit: int) -> tuple[Indices, Indices]:
    """The sorted distinct values of `codes`, all in range(limit), and each entry's rank in them."""
    if limit > 4 * len(codes):
        distinct, ranks = np.unique(codes, return_inverse=True)
        return distinct.astype(np.intp), ranks
    present = np.zeros(limit, dtype=bool)
    present[codes] = True
    return np.flatnonzero(present), (np.cumsum(present, dtype=np.intp) - 1)[codes]


def _cross(columns: Sequence[_Column]) -> tuple[list[Key], Indices]:
    """The combinations of values that occur in `columns`, and each row's combination."""
    first, *others = columns
    keys: list[Key] = [((first.name, level),) for level in first.levels]
    ids = first.codes.astype(np.intp)
    for name, levels, codes in others:
        width = len(levels)
        pairs, ids = renumber(ids * width + codes, len(keys) * width)
        keys = [(*keys[pair // width], (name, levels[pair % width])) for pair in pairs.tolist()]
    return keys, ids


def _matrix(blocks: list[Block], keys: list[Key], n_rows: int) -> csc_array:
    position = {key: i for i, key in enumerate(keys)}
    rows = np.concatenate([block.rows for block in blocks])
    ids = np.concatenate([np.array([position.get(k, -1) for k in b.keys])[b.ids] for b in blocks])
    known = ids >= 0
    return csc_array((known[known], (rows[known], ids[known])), shape=(n_rows, len(keys)))


def _title(name: str, column: Hashable) -> str:
    return name if column is None else f"{name}[{column!r}]"


def _describe(names: list[Hashable]) -> str:
    return "a single column of labels" if names == [None] else f"the columns {names}"


def _is_mask(column: _Column) -> bool:
    return all(level in (0, 1, None) for level in column.levels)


def _read_columns(groups: Any, n_rows: int, name: str) -> list[_Column]:
    return [
        _read_column(column, values, n_rows, _title(name, column))
        for column, values in split_columns(groups, name)
    ]


def _as_array(values: Any) -> NDArray[Any]:
    if np.ma.is_masked(values):
        values = values.tolist()  # masked entries become None
    # Left to itself, numpy turns every entry of ["a", nan, 1] into a string.
    return np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)


def _read_column(column: Hashable, values: NDArray[Any], n_rows: int, name: str) -> _Column:
    if values.shape != (n_rows,):
        raise ValueError(
            f"{name} has shape {values.shape}, but needs one label or one true/false entry "
            f"for each of the {n_rows} rows (row numbers are not accepted)"
        )
    if values.dtype == bool:  # masks come by the hundred, so spare them the general route
        flags = values.astype(np.uint8)
        first, last = flags.min(), flags.max()
        return _Column(column, list(map(bool, range(first, last + 1))), flags - first)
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
    return _Column(column, levels, ranks[codes])


def _distinct(values: NDArray[Any]) -> tuple[list[Any], Indices]:
    """The distinct values, in any order, and each entry's position among them."""
    if values.dtype.kind in "iu" and values.min() >= 0:
        limit = int(values.max()) + 1
        if limit <= np.iinfo(np.intp).max:
            found, codes = renumber(values.astype(np.intp, copy=False), limit)
            return found.tolist(), codes
    if values.dtype.kind in "iufmM":
        found, codes = np.unique(values, return_inverse=True)
        return list(found), codes
    entries = values.tolist()
    position = {value: i for i, value in enumerate(dict.fromkeys(entries))}
    return list(position), np.fromiter(map(position.__getitem__, entries), np.intp, len(entries))


def _plain(value: Any) -> Any:
    """One spelling for a label, whatever container it came in. None if it is missing."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = value.astype(f"{value.dtype.kind}8[us]").item()
    elif isinstance(value, np.floating):
        value = float(str(value))  # a float32 0.1 is the label 0.1
    elif isinstance(value, np.generic):
        value = value.item()
    if (value == value) is not True:  # NaN, NaT and pandas.NA
        return None
    return int(value) if isinstance(value, float) and value.is_integer() else value
