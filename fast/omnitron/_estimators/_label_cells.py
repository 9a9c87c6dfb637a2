"""Cut rows into cells until no threshold on any column changes a cell's distribution of labels.

Rows come in order of increasing label, with weights in units of one observation.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from omnitron._estimators._columns import SMALLEST_GROUP, Codes
from omnitron._validation import Floats

_LABEL_BINS = 8  # distributions are compared at the cell's octiles
_MAX_ATOMS = 512
# A cut's statistic has mean 1 if the two sides are alike. Scores are few and known to matter, so
# a cut on one needs only to pay for its added variance; one on a column must beat the whole search.
_SCORE_EVIDENCE = 3.0


@dataclass(frozen=True)
class Cut:
    """Rows of `cell` whose code in `column` is above `code` move to a new cell."""

    cell: int
    column: int
    code: int


def assign(cuts: list[Cut], codes: Codes) -> list[NDArray[np.intp]]:
    """The rows of each cell."""
    cells = [np.arange(len(codes))]
    for cut in cuts:
        _apply(cut, cells, codes)
    return cells


def _apply(cut: Cut, cells: list[NDArray[np.intp]], codes: Codes) -> None:
    rows = cells[cut.cell]
    above = codes[rows, cut.column] > cut.code
    cells[cut.cell] = rows[~above]
    cells.append(rows[above])


def find_cuts(codes: Codes, n_scores: int, y: Floats, weights: Floats) -> list[Cut]:
    """The first `n_scores` columns of `codes` are predictions made without each row's label."""
    widths = codes.max(axis=0) + 1.0
    n_tests = np.log2(2 * widths[n_scores:]).sum()  # neighbouring thresholds are nearly one test
    needed = np.full(len(widths), 4 + 1.2 * math.log(1 + n_tests))
    needed[:n_scores] = _SCORE_EVIDENCE
    smallest = max(SMALLEST_GROUP, 2 * math.cbrt(min(weights.sum(), len(y))))
    cells, cuts, cell = [np.arange(len(y))], [], 0
    while cell < len(cells):
        rows = cells[cell]
        found = _best_cut(codes[rows], y[rows], weights[rows], needed, smallest)
        if found is None:
            cell += 1
        else:
            cuts.append(Cut(cell, *found))
            _apply(cuts[-1], cells, codes)
    return cuts


def _best_cut(
    codes: Codes, y: Floats, weights: Floats, needed: Floats, smallest: float
) -> tuple[int, int] | None:
    """The column and code whose evidence exceeds what that column needs by the most, if any."""
    if y[0] == y[-1] or weights.sum() < 2 * smallest or codes.size == 0:
        return None
    ranks, middles = _mid_ranks(y, weights)
    bins = np.unique(np.floor(_LABEL_BINS * middles), return_inverse=True)[1][ranks]
    centred = standardise(y)
    centred -= np.average(centred, weights=weights)
    moments = weights * centred / math.sqrt(np.average(centred**2, weights=weights))
    evidence = np.zeros((codes.shape[1], 256))
    widths = codes.max(axis=0).astype(np.intp) + 1
    # Columns of like width are judged together; a constant column has no cut.
    for alike in widths == 2, widths > 2:
        if alike.any():
            width, columns = widths[alike].max(), codes.T[alike]
            offsets, size = bins * width, (bins[-1] + 1) * width
            counts = np.array([np.bincount(offsets + column, weights, size) for column in columns])
            sums = np.array([np.bincount(column, moments, width) for column in columns])
            evidence[alike, :width] = _evidence(
                counts.reshape(len(sums), -1, width), sums, smallest
            )
    margins = evidence.max(axis=1) - needed
    best = int(margins.argmax())
    return (best, _middle_of_best(evidence[best])) if margins[best] > 0 else None


def standardise(y: Floats) -> Floats:
    """`y` moved to median 0 and scaled into [-1, 1], without overflow."""
    centred = y / 2 - np.median(y / 2)
    standard: Floats = centred / (abs(centred).max() or 1)
    return standard


def _middle_of_best(evidence: Floats) -> int:
    """Codes that the cell lacks give equal cuts: share them out between the two sides."""
    best = np.flatnonzero(evidence == evidence.max())
    return int(best[len(best) // 2])


def _mid_ranks(y: Floats, weights: Floats) -> tuple[NDArray[np.intp], Floats]:
    """Each row's distinct label, and for each of those the share of weight below its middle."""
    ranks = np.cumsum(np.append(False, y[1:] > y[:-1]))
    mass = np.bincount(ranks, weights)
    return ranks, (np.cumsum(mass) - mass / 2) / mass.sum()


def _evidence(counts: NDArray[Any], moments: NDArray[Any], smallest: float) -> Floats:
    """How unlike the two sides of each threshold are.

    `counts` holds weights by (column, label bin, code), and `moments` standardised labels by
    (column, code).
    This is the two-sample Anderson-Darling statistic, a mean over the tests `y ≤ t`. Ranks miss a
    difference among rare, large labels, so the squared z-score of the means also counts, at a
    discount for its wider scatter.
    """
    below = counts.cumsum(axis=1).cumsum(axis=2)
    left, total = below[:, -1], below[:, -1, -1:]
    share = below[:, :-1, -1:] / total[:, None]
    spread = np.maximum(share * (1 - share), 1 / total[:, None])
    by_ranks = ((below[:, :-1] - share * left[:, None]) ** 2 / spread).mean(axis=1)
    squares = np.maximum(by_ranks, 0.4 * moments.cumsum(axis=1) ** 2)
    allowed = np.minimum(left, total - left) >= smallest
    evidence: Floats = np.divide(
        squares * total, left * (total - left), out=np.zeros(left.shape), where=allowed
    )
    return evidence


def distribution(y: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """A cell's labels and their probabilities, in at most 512 bins that keep its mean.

    The bins hold at most 0.7% of the weight besides one label's, and far less in the tails.
    """
    bins, middles = _mid_ranks(y, weights)
    if len(middles) > _MAX_ATOMS:
        bins = (np.arccos(1 - 2 * middles) / np.pi * (_MAX_ATOMS - 1)).astype(np.intp)[bins]
    starts = np.flatnonzero(np.diff(bins, prepend=-1))
    mass = np.add.reduceat(weights, starts)
    shares = weights / np.repeat(mass, np.diff(starts, append=len(y)))
    means = np.clip(np.add.reduceat(shares * y, starts), y[starts], np.maximum.reduceat(y, starts))
    return means, mass / mass.sum()
