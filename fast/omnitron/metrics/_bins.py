"""Bins of predictions, and sums over the rows of each group in each bin."""

from __future__ import annotations

from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from omnitron._groups import Block
from omnitron._kernels import pool_ties, ranks, uniform_bin_sums
from omnitron._labels import Indices, renumber
from omnitron._validation import Floats, as_count
from omnitron.metrics._sample import ScoredRows

Strategy: TypeAlias = Literal["uniform", "quantile"]

MAX_BINS = 10**7


class Bins(NamedTuple):
    """Bin `b` holds the predictions from `lower[b]` to `upper[b]`, and may be empty."""

    lower: Floats
    upper: Floats
    are_uniform: bool = False

    def ids(self, p: Floats) -> Indices:
        """The bin of each prediction."""
        return ranks(self.lower[1:], p)

    def residual_sums(self, sample: ScoredRows) -> Floats:
        """Σ weight · (p − y) in each bin."""
        if len(self.lower) == 1 and sample.weights is None:
            return np.array([sample.p.sum() - sample.y.sum()])
        if self.are_uniform:
            return uniform_bin_sums(sample.p, sample.y, sample.weights, len(self.lower))
        return sums(self.ids(sample.p), sample.residuals(), len(self.lower))


def bin_predictions(sample: ScoredRows, n_bins: int | None, strategy: Strategy) -> Bins:
    """Bins of equal width or of about equal weight. With None, each distinct value is a bin."""
    if strategy not in ("uniform", "quantile"):
        raise ValueError(f"strategy must be 'uniform' or 'quantile', but is {strategy!r}")
    if n_bins is None:
        levels = np.unique(sample.p)
        return Bins(levels, levels)
    n_bins = as_count(n_bins, "n_bins")
    if n_bins > MAX_BINS:
        raise ValueError(
            f"n_bins is {n_bins}, but the limit is {MAX_BINS}: None gives each prediction a bin"
        )
    if strategy == "quantile" and n_bins > 1:
        return _quantile(sample, n_bins)
    edges = np.arange(n_bins + 1) / n_bins
    return Bins(edges[:-1], edges[1:], are_uniform=True)


def sums(ids: Indices, values: Floats, length: int) -> Floats:
    """The sum of the values with each id in range(length)."""
    if length == 1:
        return np.array([values.sum()])
    return np.bincount(ids, values, length).astype(np.float64, copy=False)


def binned_absolute_sums(block: Block, bin_ids: Indices, n_bins: int, values: Floats) -> Floats:
    """For each group, Σ over bins of |Σ values|, with a bin and a value for each `block.rows`."""
    n_groups = len(block.keys)
    if n_bins == 1:
        return np.abs(sums(block.ids, values, n_groups))
    cells, ids = renumber(block.ids * n_bins + bin_ids, n_groups * n_bins)
    return sums(cells // n_bins, np.abs(sums(ids, values, len(cells))), n_groups)


def _quantile(sample: ScoredRows, n_bins: int) -> Bins:
    """Equal predictions stay together, in the bin that holds the middle of their weight."""
    if sample.weights is None:
        p, below = np.sort(sample.p), np.arange(len(sample.p) + 1.0)
    else:
        p, _, weights = pool_ties(sample.p, sample.y, sample.for_means().weights)
        below = np.append(0, np.cumsum(weights))
    # A middle exactly on an edge goes up, whichever way its sum was rounded.
    edges = (np.arange(1, n_bins) / n_bins - 1e-9) * below[-1]
    on_edge = p[np.searchsorted(below, edges) - 1]
    first, after = np.searchsorted(p, on_edge), np.searchsorted(p, on_edge, side="right")
    cuts = np.where((below[first] + below[after]) / 2 >= edges, first, after)
    cuts = np.unique(np.r_[0, cuts, len(p)])
    return Bins(p[cuts[:-1]], p[cuts[1:] - 1])
