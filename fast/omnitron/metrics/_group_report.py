"""Measure each group, and flag those whose bias is more than sampling noise."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from omnitron._groups import DEFAULT_DEPTH, Block, GroupedRows, read_groups
from omnitron._labels import Indices
from omnitron._validation import Floats, as_count, as_number
from omnitron.losses import Loss, Squared, as_loss
from omnitron.metrics._bins import Strategy, bin_predictions, binned_absolute_sums, sums
from omnitron.metrics._intervals import beyond_chance, plainly_beyond_chance, rate_margins
from omnitron.metrics._pools import Pools, kind_of
from omnitron.metrics._report import GroupReport
from omnitron.metrics._sample import Observations, WeightKind, as_observations, read_sample


def group_report(
    y: ArrayLike,
    p: ArrayLike,
    groups: Any,
    *,
    loss: Loss | None = None,
    false_alarm_rate: float = 0.05,
    depth: int = DEFAULT_DEPTH,
    min_size: int = 1,
    n_bins: int | None = 10,
    strategy: Strategy = "uniform",
    sample_weight: ArrayLike | None = None,
    weight_kind: WeightKind = "auto",
) -> GroupReport:
    """Each group's size, accuracy, loss, bias with an interval, and calibration error.

    If the labels are independent draws from `p`, the chance that any group is flagged is at most
    `false_alarm_rate`, however many, small or overlapping the groups, and however rare the
    event. Use rows on which the predictor was not fitted.

    Args:
        y: Labels in [0, 1], shape (n,).
        p: Probabilities, shape (n,).
        groups: A column of labels; a table of label columns, for their levels and intersections;
            or a table of boolean or 0/1 masks, which may overlap. A table is a data frame, a
            mapping from names to columns, or an (n, k) array. Missing labels form a group.
        loss: A loss or link, charged on its best action for each prediction. By default
            `Squared()`, the Brier score, which stays finite where `p` is 0 or 1.
        false_alarm_rate: For the whole report. The intervals hold together at one minus it.
        depth: The most label columns in one intersection.
        min_size: Smaller groups are left out, which narrows the others' intervals.
        n_bins, strategy: The bins of the calibration error, shared by all groups.
        sample_weight: Non-negative weights, shape (n,).
        weight_kind: "counts" if a row stands for that many observations; "importance" if each
            row is one observation, as with survey weights. "auto" reads whole numbers as counts.

    Costs a few passes over the rows. If the columns' labels and the bins combine in more ways
    than there are rows, so does each mask, column and set of intersected columns.

    >>> y, team = [1, 1, 1, 0] * 50 + [1, 0] * 100, ["a"] * 200 + ["b"] * 200
    >>> group_report(y, [0.5] * 400, team).flagged
    ['a']
    """
    sample = read_sample(y, p, sample_weight)
    data = as_observations(sample, weight_kind)
    rate = as_number(false_alarm_rate, "false_alarm_rate", at_least=1e-12, at_most=0.5)
    min_size = as_count(min_size, "min_size")
    loss = Squared() if loss is None else as_loss(loss)
    read = read_groups(groups, len(data.y), depth=depth)
    bins = bin_predictions(sample, n_bins, strategy)
    n_bins = len(bins.lower)
    read, pool_of_row, kinds = read.pooled(kind_of(data.p, bins), 2 * n_bins)
    pools = Pools.of(data, pool_of_row, kinds)
    hits, losses = (
        sums(pool_of_row, np.where(data.weights > 0, values, 0) * data.weights, len(kinds))
        for values in (
            abs((data.p <= 0.5) - data.y),
            loss.expected(data.y, loss.best_action(data.p)),
        )
    )

    n_groups = sum(len(block.keys) for block in _large_groups(read, pools.counts, min_size))
    if n_groups == 0:
        raise ValueError(f"groups has no group of at least min_size = {min_size} observations")
    tail = rate / (2 * n_groups)  # Bonferroni, over both sides of every group

    labels: list[Hashable] = []
    measures = []
    for block in _large_groups(read, pools.counts, min_size):
        keys, rows, ids = block
        members = pools.take(rows)
        totals = sums(ids, members.weights, len(keys))
        residuals = members.weights / totals[ids] * (members.p - members.y)
        bias = sums(ids, residuals, len(keys))
        below, above = rate_margins(members, ids, len(keys), tail)
        low, high = bias - above, bias + below
        # An interval may exclude zero only where a proved bound on the chance of that agrees.
        proven = plainly_beyond_chance(members, ids, bias, tail)
        if (suspects := ((low > 0) | (high < 0)) & ~proven).any():
            suspected, suspect_ids = _rows_of(suspects, block, pool_of_row, data)
            proven |= beyond_chance(suspected, suspect_ids, suspects, tail)
        labels += map(read.label, keys)
        measures.append(
            [
                sums(ids, members.counts, len(keys)),
                sums(ids, hits[rows], len(keys)) / totals,
                sums(ids, losses[rows], len(keys)) / totals,
                bias,
                np.where(proven, low, np.minimum(low, 0)),
                np.where(proven, high, np.maximum(high, 0)),
                binned_absolute_sums(block, members.bins, n_bins, residuals),
            ]
        )
    size, accuracy, mean_loss, bias, low, high, calibration = np.hstack(measures)
    return GroupReport(
        labels=labels,
        size=size.astype(np.int64),
        accuracy=accuracy,
        loss=mean_loss,
        bias=bias,
        bias_low=low,
        bias_high=high,
        calibration_error=calibration,
        false_alarm_rate=rate,
        weights_are_counts=bool(data.counts().max() > 1),
    )


def _large_groups(groups: GroupedRows, counts: Floats, min_size: int) -> Iterator[Block]:
    """The blocks, without their small groups and their rows of weight zero."""
    for block in groups.blocks():
        keys, rows, ids = block
        row_counts = counts[rows]
        large = sums(ids, row_counts, len(keys)) >= min_size
        if large.all() and row_counts.all():
            yield block
        elif large.any():
            kept = large[ids] & (row_counts > 0)
            keys = [keys[i] for i in np.flatnonzero(large)]
            yield Block(keys, rows[kept], (np.cumsum(large) - 1)[ids[kept]])


def _rows_of(
    chosen: NDArray[np.bool_], block: Block, pool_of_row: Indices, data: Observations
) -> tuple[Observations, Indices]:
    """The rows of positive weight in the chosen groups of a block of pools, and their groups."""
    group_of_pool = np.full(pool_of_row.max() + 1, -1)
    group_of_pool[block.rows] = np.where(chosen[block.ids], block.ids, -1)
    rows = np.flatnonzero((group_of_pool >= 0).take(pool_of_row) & (data.weights > 0))
    return data.take(rows), group_of_pool[pool_of_row[rows]]
