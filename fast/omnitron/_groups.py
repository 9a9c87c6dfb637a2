"""Read groups of rows as users hold them: a label column, a table of labels, or named masks.

A table is a data frame, a mapping from names to columns, or a two-dimensional array. It holds
masks if it has no values but booleans, 0, 1 and missing ones; otherwise each column holds labels.
Groups come in sorted order within each column, so their order does not depend on the rows'.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy.sparse import csc_array

from omnitron._labels import Indices, LabelColumn, column_title, read_columns, renumber
from omnitron._validation import as_count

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


@dataclass(frozen=True)
class GroupedRows:
    """The groups of `n_rows` rows, stored in rows × columns of memory."""

    n_rows: int
    columns: list[LabelColumn]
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

    def pooled(self, kinds: Indices, n_kinds: int) -> tuple[GroupedRows, Indices, Indices]:
        """Merge the rows that agree in every column and in `kinds`, if that is sure to leave few.

        Returns the merged rows' groups, the merged row of each row, and each merged row's kind.
        """
        shape = [*(len(column.levels) for column in self.columns), n_kinds]
        if math.prod(shape) >= self.n_rows:
            return self, np.arange(self.n_rows), kinds
        joint = np.zeros(self.n_rows, np.min_scalar_type(math.prod(shape)))
        for width, codes in zip(shape, [*(c.codes for c in self.columns), kinds], strict=True):
            joint *= width
            joint += codes.astype(joint.dtype, copy=False)
        remainder, pool_of_row = renumber(joint, math.prod(shape))
        remainder, kinds = np.divmod(remainder, n_kinds)
        columns: list[LabelColumn] = []
        for column in reversed(self.columns):
            remainder, codes = np.divmod(remainder, len(column.levels))
            columns.insert(0, column._replace(codes=codes))
        return replace(self, n_rows=len(kinds), columns=columns), pool_of_row, kinds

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
        given = {column.name: column for column in read_columns(groups, n_rows, name)}
        if any(column not in given for column in self.column_names):
            raise ValueError(
                f"{name} has {_describe(list(given))}, "
                f"but the groups were defined by {_describe(self.column_names)}"
            )
        columns = [given[column] for column in self.column_names]
        if self.are_masks and not all(map(_is_mask, columns)):
            raise ValueError(f"{name} must hold masks, as it did when the groups were defined")
        blocks = GroupedRows(n_rows, columns, self.are_masks, self.depth).blocks()
        return _matrix(list(blocks), self.keys, n_rows)


def read_groups(
    groups: Any, n_rows: int, *, depth: int = DEFAULT_DEPTH, name: str = "groups"
) -> GroupedRows:
    """Validate `groups`. A table of labels gives the intersections of up to `depth` columns.

    Rows with a missing label form a group of their own; a missing entry of a mask is false.
    """
    columns = read_columns(groups, n_rows, name)
    for column in columns:
        if sum(isinstance(level, float) for level in column.levels) > MAX_FRACTIONAL_LABELS:
            raise ValueError(
                f"{column_title(name, column.name)} has {len(column.levels)} distinct real values, "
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
    return GroupedRows(n_rows, columns, are_masks, depth)


def _cross(columns: Sequence[LabelColumn]) -> tuple[list[Key], Indices]:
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


def _describe(names: list[Hashable]) -> str:
    return "a single column of labels" if names == [None] else f"the columns {names}"


def _is_mask(column: LabelColumn) -> bool:
    return all(level in (0, 1, None) for level in column.levels)
