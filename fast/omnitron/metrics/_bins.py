"""Bins of predictions, and sums over the rows of each group in each bin."""

from __future__ import annotations

from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from omnitron._groups import Block, Indices, renumber
from omnitron._kernels import pool_ties
from omnitron._validation import Floats, as_count
from omnitron.metrics._sample import ScoredRows

Strategy: TypeAlias = Literal["uniform", "quantile"]

MAX_BINS = 10**7


class Bins(NamedTuple):
    """Row `i` is in bin `ids[i]`. Bin `b` runs from `lower[b]` to `upper[b]`, and may be empty."""

    ids: Indices
    lower: Floats
    upper: Floats


def bin_predictions(sample: ScoredRows, n_bins: int | None, strategy: Strategy) -> Bins:
    """Bins of equal width or of about equal weight. With None, each distinct value is a bin."""
    if strategy not in ("uniform", "quantile"):
        raise ValueError(f"strategy must be 'uniform' or 'quantile', but is {strategy!r}")
    if n_bins is None:
        levels, ids = np.unique(sample.p, return_inverse=True)
        return Bins(ids, levels, levels)
    n_bins = as_count(n_bins, "n_bins")
    if n_bins > MAX_BINS:
        raise ValueError(
            f"n_bins is {n_bins}, but the limit is {MAX_BINS}: None gives each prediction a bin"
        )
    if n_bins == 1:
        return Bins(np.zeros(len(sample.p), dtype=np.intp), np.zeros(1), np.ones(1))
    return _uniform(sample.p, n_bins) if strategy == "uniform" else _quantile(sample, n_bins)


def sums(ids: Indices, values: Floats, length: int) -> Floats:
    """The sum of the values with each id in range(length)."""
    if length == 1:
        return np.array([values.sum()])
    return np.bincount(ids, values, length).astype(np.float64, copy=False)


def binned_absolute_sums(block: Block, bins: Bins, values: Floats) -> Floats:
    """For each group, Σ over bins of |Σ values|. `values` has an entry for each of `block.rows`."""
    n_groups, n_bins = len(block.keys), len(bins.lower)
    if n_bins == 1:
        return np.abs(sums(block.ids, values, n_groups))
    cells, ids = renumber(block.ids * n_bins + bins.ids[block.rows], n_groups * n_bins)
    return sums(cells // n_bins, np.abs(sums(ids, values, len(cells))), n_groups)


def _uniform(p: Floats, n_bins: int) -> Bins:
    """[0, 1/k), [1/k, 2/k), ..., [1 - 1/k, 1], where each edge is the float nearest to i/k."""
    edges = np.arange(n_bins + 1) / n_bins
    # Flooring the product would put 0.29 below the edge 29/100. Compare with the nearest edge.
    ids = (p * n_bins + 0.5).astype(np.intp)
    ids -= p < edges[ids]
    return Bins(np.minimum(ids, n_bins - 1, out=ids), edges[:-1], edges[1:])


def _quantile(sample: ScoredRows, n_bins: int) -> Bins:
    """Equal predictions stay together, in the bin that holds the middle of their weight."""
    levels, _, weights = pool_ties(sample.p, sample.y, sample.weights)
    shares = weights / weights.sum()
    middles = np.cumsum(shares) - shares / 2
    # A middle exactly on an edge goes up, whichever way its sum was rounded.
    level_bins = np.minimum(((middles + 1e-9) * n_bins).astype(np.intp), n_bins - 1)
    starts = np.flatnonzero(np.diff(level_bins, prepend=-1))
    lower, upper = levels[starts], levels[np.roll(starts, -1) - 1]
    return Bins(np.searchsorted(lower[1:], sample.p, side="right"), lower, upper)
