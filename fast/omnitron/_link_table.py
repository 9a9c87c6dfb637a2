"""The links of a model's heads, packed end to end so that thousands cost no Python loop."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import overload

import numpy as np
from numpy.typing import NDArray

from omnitron import _kernels
from omnitron._validation import Floats, as_probabilities, as_vector, require
from omnitron.links import PiecewiseLinear


class LinkTable(Sequence[PiecewiseLinear]):
    """Piecewise-linear links. Link h has the knots from starts[h] to starts[h + 1]."""

    def __init__(self, knots: Floats, values: Floats, starts: NDArray[np.int64]) -> None:
        self.values = as_probabilities(values, "the links' values")
        self.knots = as_vector(knots, "the links' knots", len(self.values))
        self.starts = np.array(starts, np.int64)
        increasing = len(self.starts) > 1 and np.all(self.starts[1:] > self.starts[:-1])
        if not (increasing and self.starts[0] == 0 and self.starts[-1] == len(self.knots)):
            raise ValueError("the links' starts must increase from 0 to the number of knots")
        in_order = np.empty(len(self.knots), bool)
        in_order[1:] = (self.knots[1:] > self.knots[:-1]) & (self.values[1:] >= self.values[:-1])
        in_order[self.starts[:-1]] = True
        require(in_order, self.knots, "knots", "increase within a link, and its values not fall")

    @classmethod
    def of(cls, links: Iterable[tuple[Floats, Floats]]) -> LinkTable:
        """The table of one or more pairs (knots, values)."""
        knots, values = zip(*links, strict=True)
        starts = np.cumsum([0, *map(len, knots)], dtype=np.int64)
        return cls(np.concatenate(knots), np.concatenate(values), starts)

    def __len__(self) -> int:
        return len(self.starts) - 1

    @overload
    def __getitem__(self, head: int) -> PiecewiseLinear: ...
    @overload
    def __getitem__(self, head: slice) -> list[PiecewiseLinear]: ...
    def __getitem__(self, head: int | slice) -> PiecewiseLinear | list[PiecewiseLinear]:
        if isinstance(head, slice):
            return [self[h] for h in range(len(self))[head]]
        own = slice(self.starts[:-1][head], self.starts[1:][head])
        return PiecewiseLinear(self.knots[own], self.values[own])

    def __repr__(self) -> str:
        return f"<{len(self)} piecewise-linear links with {len(self.knots)} knots>"

    def extremes(self) -> Floats:
        """The least and the greatest value of any link."""
        lowest, highest = self.values[self.starts[:-1]], self.values[self.starts[1:] - 1]
        return np.array([lowest.min(), highest.max()])

    def evaluate(self, first_head: int, indices: Floats) -> Floats:
        """Overwrite each row of `indices` with the values of its link, from `first_head` on."""
        starts = self.starts[first_head : first_head + len(indices) + 1]
        _kernels.evaluate_links(starts, self.knots, self.values, indices)
        return indices
