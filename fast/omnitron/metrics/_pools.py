"""Rows that an audit need not tell apart, merged so that each group costs no pass over them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from omnitron._labels import Indices
from omnitron._validation import Floats
from omnitron.metrics._bins import Bins, sums
from omnitron.metrics._sample import Observations


@dataclass(frozen=True)
class Pools:
    """An entry for each pool, whose rows have one `kind_of` prediction."""

    y: Floats  # the mean label
    p: Floats  # the mean prediction
    weights: Floats
    counts: Floats  # observations
    sizes: Floats  # the observations of equal weight that would be as informative
    kinds: Indices
    are_counts: bool

    @classmethod
    def of(cls, data: Observations, pool_of_row: Indices, kinds: Indices) -> Pools:
        n_pools = len(kinds)
        counts = sizes = weights = sums(pool_of_row, data.weights, n_pools)
        divisors = np.where(weights > 0, weights, 1)
        if not data.are_counts:
            counts = sums(pool_of_row, data.counts(), n_pools)
            shares = data.weights / divisors[pool_of_row]
            sizes = effective_sizes(pool_of_row, shares, np.ones(1), n_pools)
        y, p = (sums(pool_of_row, data.weights * v, n_pools) / divisors for v in (data.y, data.p))
        return cls(y, p, weights, counts, sizes, kinds, data.are_counts)

    @property
    def bins(self) -> Indices:
        return self.kinds // 2

    @property
    def is_high(self) -> Indices:
        return self.kinds % 2

    def take(self, pools: Indices | NDArray[np.bool_]) -> Pools:
        numbers = self.y, self.p, self.weights, self.counts, self.sizes
        y, p, weights, counts, sizes = (each[pools] for each in numbers)
        return Pools(y, p, weights, counts, sizes, self.kinds[pools], self.are_counts)


def kind_of(p: Floats, bins: Bins) -> Indices:
    """Twice each prediction's bin, plus 1 if the prediction is 1/2 or more."""
    kinds = bins.ids(p)
    kinds *= 2
    kinds += p >= 0.5
    return kinds


def effective_sizes(ids: Indices, shares: Floats, sizes: Floats, length: int) -> Floats:
    """Kish's sample size for each id, from its parts' shares of its weight and their own sizes."""
    squares = sums(ids, shares * shares / sizes, length)
    return np.divide(1, squares, out=squares, where=squares > 0)
