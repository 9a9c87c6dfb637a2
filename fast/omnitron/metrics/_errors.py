"""Four errors of one form: the largest Σ over bins of |E[c(x) (p - y); bin]| over tests c.

Accuracy in expectation has one bin and the test c = 1. Calibration adds bins, multiaccuracy adds
tests, and multicalibration adds both (Hébert-Johnson, Kim, Reingold and Rothblum, 2018).
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from functools import reduce
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from omnitron._choices import first_largest
from omnitron._groups import DEFAULT_DEPTH, Block, read_groups
from omnitron._labels import by_label, is_categorical, split_columns
from omnitron._rows import Rows, as_rows
from omnitron._validation import Floats
from omnitron.metrics._bins import Bins, Strategy, bin_predictions, binned_absolute_sums, sums
from omnitron.metrics._sample import read_sample


@dataclass(frozen=True, eq=False)
class WorstTest:
    """The test that attains an error: a group's indicator, times the sign of `excess` in each bin.

    Attributes:
        group: The group's label or the column's name. "all rows" where no groups were given.
        bins: Shape (k, 2): the range of predictions in each bin where `excess` is not zero.
        excess: Shape (k,): E[c (p - y); bin], positive where the predictions are too high.
            The absolute values sum to the error. Of tests that tie to ten digits, it is the first.
    """

    group: Hashable
    bins: Floats
    excess: Floats

    def __str__(self) -> str:
        if len(self.excess) == 0:
            return "no test finds an error"
        worst = first_largest(np.abs(self.excess))
        low, high = self.bins[worst]
        direction = "high" if self.excess[worst] > 0 else "low"
        where = "" if high - low == 1 else f" from {low:.3g} to {high:.3g}"
        return f"{self.group}: predictions{where} are too {direction}"


class Violation(float):
    """An error: a float like any other, whose `worst_test` says where it comes from."""

    worst_test: WorstTest


def bias(y: ArrayLike, p: ArrayLike, *, sample_weight: ArrayLike | None = None) -> Violation:
    """The error of accuracy in expectation, |E[p - y]|. Its sign is in `.worst_test.excess`.

    `y` holds labels in [0, 1] and `p` probabilities, each of shape (n,). O(n).

    >>> error = bias([0, 0, 1, 0], [0.5, 0.5, 0.5, 0.5])
    >>> print(error, error.worst_test)
    0.25 all rows: predictions are too high
    """
    return calibration_error(y, p, 1, sample_weight=sample_weight)


def calibration_error(
    y: ArrayLike,
    p: ArrayLike,
    n_bins: int | None = 10,
    strategy: Strategy = "uniform",
    *,
    sample_weight: ArrayLike | None = None,
) -> Violation:
    """The expected calibration error: Σ over bins of |E[p - y; p in bin]|.

    Args:
        y: Labels in [0, 1], shape (n,).
        p: Probabilities, shape (n,).
        n_bins: The number of bins. None makes each distinct prediction a bin, which is the
            definition, and suits predictors with few levels.
        strategy: "uniform" for bins [i/k, (i+1)/k), the last including 1; "quantile" for bins of
            about equal weight, which never part equal predictions.
        sample_weight: Non-negative weights, shape (n,).

    O(n) with uniform bins, else O(n log n).
    """
    sample = read_sample(y, p, sample_weight).for_means()
    bins = bin_predictions(sample, n_bins, strategy)
    excess = bins.residual_sums(sample) / sample.total
    return _violation(np.abs(excess).sum(), _worst_test("all rows", bins, excess))


def multiaccuracy_error(
    y: ArrayLike,
    p: ArrayLike,
    groups: Any,
    *,
    depth: int = DEFAULT_DEPTH,
    sample_weight: ArrayLike | None = None,
) -> Violation:
    """max over tests c of |E[c (p - y)]|: the largest bias of a group, times the group's share.

    The arguments and the cost are those of `multicalibration_error`, with one bin.
    """
    return multicalibration_error(y, p, groups, 1, depth=depth, sample_weight=sample_weight)


def multicalibration_error(
    y: ArrayLike,
    p: ArrayLike,
    groups: Any,
    n_bins: int | None = 10,
    strategy: Strategy = "uniform",
    *,
    depth: int = DEFAULT_DEPTH,
    sample_weight: ArrayLike | None = None,
) -> Violation:
    """max over tests c of Σ over bins of |E[c (p - y); p in bin]|.

    Args:
        y, p, n_bins, strategy, sample_weight: As in `calibration_error`. All groups share bins.
        groups: A column of labels, a table of label columns, or a table of masks; the tests are
            the groups' indicators. Or a table of numbers in [-1, 1], whose columns are the tests.
            A table is a data frame, a mapping from names to columns, or an (n, k) array.
        depth: The most label columns in one intersection.

    Costs a pass over the rows for each column. If the columns' labels and the bins combine in
    more ways than there are rows, so does each set of intersected columns.

    >>> error = multicalibration_error([1, 1, 0, 1], [0.5] * 4, ["a", "a", "b", "b"])
    >>> print(error, error.worst_test)
    0.25 a: predictions from 0.5 to 0.6 are too low
    """
    sample = read_sample(y, p, sample_weight).for_means()
    bins = bin_predictions(sample, n_bins, strategy)
    n_rows, n_bins, total = len(sample.p), len(bins.lower), sample.total
    residuals = sample.residuals()
    if found := _real_valued_tests(groups, n_rows):
        names, tests = found
        if n_bins == 1:
            excess = tests.column_sums(residuals)[None]
        else:
            excess = by_label(bins.ids(sample.p), residuals, n_bins) @ tests.data
        errors = np.abs(tests.finite(excess)).sum(axis=0)
        worst = first_largest(errors)
        test = _worst_test(names[worst], bins, excess[:, worst] / total)
        return _violation(errors.max() / total, test)
    read = read_groups(groups, n_rows, depth=depth)
    pools, pool_of_row, bin_ids = read.pooled(bins.ids(sample.p), n_bins)
    residuals = sums(pool_of_row, residuals, pools.n_rows)

    def worst_in(block: Block) -> Violation:
        errors = binned_absolute_sums(block, bin_ids[block.rows], n_bins, residuals[block.rows])
        worst = first_largest(errors)
        rows = block.rows[block.ids == worst]
        excess = sums(bin_ids[rows], residuals[rows], n_bins)
        test = _worst_test(pools.label(block.keys[worst]), bins, excess / total)
        return _violation(errors.max() / total, test)

    return reduce(_worse, map(worst_in, pools.blocks()))


def _worst_test(group: Hashable, bins: Bins, excess: Floats) -> WorstTest:
    used = np.flatnonzero(excess)
    return WorstTest(group, np.column_stack([bins.lower[used], bins.upper[used]]), excess[used])


def _violation(error: float, worst_test: WorstTest) -> Violation:
    violation = Violation(error)
    violation.worst_test = worst_test
    return violation


def _worse(first: Violation, second: Violation) -> Violation:
    named = (first, second)[first_largest(np.array([first, second]))]
    return _violation(max(first, second), named.worst_test)


def _real_valued_tests(table: Any, n_rows: int) -> tuple[list[Hashable], Rows] | None:
    """The names and values of a table of numbers in [-1, 1]. None if it holds labels or masks."""
    names, columns = zip(*split_columns(table, "groups"), strict=True)
    if names == (None,) or all(column.dtype == bool for column in columns):
        return None
    if not all(column.shape == (n_rows,) and _is_numeric(column) for column in columns):
        return None
    if not any(_has_test_value(c[:100]) or _has_test_value(c) for c in columns):
        return None
    tests = as_rows(table if isinstance(table, np.ndarray) else np.array(columns).T, "groups")
    # These pass over NaN, which a table of labels may hold.
    least, most = np.fmin.reduce(tests.data, axis=None), np.fmax.reduce(tests.data, axis=None)
    return (list(names), tests) if least >= -1 and most <= 1 else None


def _is_numeric(column: Any) -> bool:
    if is_categorical(column):
        return False
    return column.dtype.kind in "biuf" or all(isinstance(v, Real | np.bool_) for v in column)


def _has_test_value(column: NDArray[Any]) -> bool:
    """Whether it has a fraction or a negative number, as masks and counts do not."""
    values = column.astype(np.float64, copy=False)
    return bool(np.any((values < 1) & (values != 0)))
