"""Deal rows into folds, so that neither row order nor weights in place of copies change a fit."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from omnitron._validation import Floats

N_FOLDS = 5
LEAST_FOR_TREES = 25  # with fewer observations, held-out rows cannot tell trees from chance


def deal(
    table: Floats, y: Floats, weights: Floats | None, seed: int
) -> tuple[NDArray[np.intp], Floats]:
    """The distinct (row, label) pairs of positive weight, by label, and their weights in each fold.

    Returns row numbers (m,) and weights (folds, m), scaled to count independent observations.
    Whole weights count copies of a row; others only say how much it matters.
    """
    weights = np.ones(len(y)) if weights is None else weights
    kept = np.flatnonzero(weights)
    weights = weights[kept]
    as_bytes = np.ascontiguousarray(table[kept]).view(f"V{table.shape[1] * table.itemsize}")
    sites = np.unique(as_bytes.ravel(), return_inverse=True)[1]
    pairs = np.unique(y[kept], return_inverse=True)[1] * len(kept) + sites
    _, rows, pair_of = np.unique(pairs, return_index=True, return_inverse=True)
    are_counts = np.all(weights == np.round(weights)) and weights.sum() < 2**53
    copies = np.bincount(pair_of, weights if are_counts else None).astype(np.int64)
    # Single precision hides the rounding that the order of summation leaves.
    each = np.bincount(pair_of, weights) / copies
    mass = (each / each.max()).astype(np.float32) * copies.astype(np.float64)
    copies[~_are_independent(sites[rows], copies)] = 1

    random = np.random.default_rng(seed)
    counts = random.multinomial(copies, np.full(N_FOLDS, 1 / N_FOLDS))
    # Single rows go round the folds in order of label, so that each gets its share of a rare one.
    singles = random.permutation(np.flatnonzero(copies == 1))
    singles = singles[np.argsort(y[kept[rows[singles]]], kind="stable")]
    counts[singles] = np.eye(N_FOLDS, dtype=np.int64)[np.arange(len(singles)) % N_FOLDS]

    each = mass / copies
    kish = mass.sum() / (mass @ each)  # makes the weights sum to the effective sample size
    return kept[rows], counts.T * (kish * each)


def _are_independent(sites: NDArray[np.intp], copies: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Whether the copies of each pair are separate observations, which may go to different folds.

    If equal rows hardly ever differ in their label, they are one observation written many times,
    or given a survey weight. Held-out copies would then reward memorising it. A row that makes up
    a hundredth of the data is taken at its word.
    """
    at_site = np.bincount(sites, copies)[sites]
    labels_differ = copies[at_site > copies].sum() > 0.1 * copies[at_site > 1].sum()
    independent: NDArray[np.bool_] = labels_differ | (at_site > 0.01 * copies.sum())
    return independent
