"""How far a group's bias can be from its estimate, and whether chance alone could explain it.

Throughout, entry `i` of `pools` or `data` has positive weight and belongs to group `ids[i]`.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv, i0e

from omnitron._labels import Indices
from omnitron._validation import Floats
from omnitron.metrics._bins import sums
from omnitron.metrics._pools import Pools, effective_sizes
from omnitron.metrics._sample import Observations

SEARCH_STEPS = 24


def rate_margins(pools: Pools, ids: Indices, n_groups: int, tail: float) -> Floats:
    """Shape (2, groups): how far the true rate of ones may lie below and above the observed one.

    Each side is meant to miss with probability at most `tail`. The rows predicted below 1/2 and
    the others each get a Clopper-Pearson interval, and the two margins add in squares (Zou and
    Donner's method of variance estimates recovery). Pooling the halves would count the spread
    that the predictions explain as noise.
    """
    halves, n_halves = 2 * ids + pools.is_high, 2 * n_groups
    totals = sums(halves, pools.weights, n_halves)
    shares = pools.weights / totals[halves]
    sizes = totals if pools.are_counts else effective_sizes(halves, shares, pools.sizes, n_halves)
    ones = sums(halves, shares * pools.y, n_halves) * sizes
    zeros = sums(halves, shares * (1 - pools.y), n_halves) * sizes
    margins = np.stack([_margin_below(ones, zeros, tail), _margin_below(zeros, ones, tail)])
    by_group = totals.reshape(-1, 2)
    parts = by_group / by_group.sum(axis=1, keepdims=True)
    combined: Floats = np.linalg.norm(margins.reshape(2, -1, 2) * parts, axis=2)
    return combined


def plainly_beyond_chance(
    pools: Pools, ids: Indices, bias: Floats, tail: float
) -> NDArray[np.bool_]:
    """The groups for which Bernstein's inequality already proves what `beyond_chance` would."""
    if not pools.are_counts:
        return np.zeros(len(bias), dtype=bool)
    excess = np.abs(bias) * sums(ids, pools.weights, len(bias))
    variance = sums(ids, pools.weights * pools.p * (1 - pools.p), len(bias))  # or more, by Jensen
    proven: NDArray[np.bool_] = excess**2 > -2 * np.log(tail) * (variance + excess / 3)
    return proven


def beyond_chance(
    data: Observations, ids: Indices, suspects: NDArray[np.bool_], tail: float
) -> NDArray[np.bool_]:
    """Which `suspects` have a sum of labels that draws from `p` reach with probability <= `tail`.

    With S the weighted sum of the drawn labels, s the observed one, and any θ of the sign of
    s - E S, Chernoff's bound on S going as far as s is exp(log E e^(θS) - θs).

    If S is a count, the bound gains a factor. Tilt each label's odds by e^θ, and let v be the
    variance of S then. Its characteristic function is at most exp(-v (1 - cos t)) in modulus, so
    no value has probability above e^-v I₀(v). Summing over s, s ± 1, ... gives the factor
    e^-v I₀(v) / (1 - e^-|θ|), which brings the bound close to the exact tail.

    Every θ gives a true bound, so the search for the best one affects only the power.
    """
    n_groups = len(suspects)
    data, ids = data.take(suspects[ids]), ids[suspects[ids]]
    scales = np.ones(len(ids))  # what one observation adds to S
    if not data.are_counts:
        scales = data.weights / sums(ids, data.weights, n_groups)[ids] * np.bincount(ids)[ids]
    counts, y, p = data.counts(), data.y, data.p
    excess = sums(ids, counts * scales * (y - p), n_groups)
    variance = sums(ids, counts * scales**2 * p * (1 - p), n_groups)
    sign = np.sign(excess)
    with np.errstate(divide="ignore"):
        log_p, log_q = np.log(p), np.log1p(-p)

    # |θ| starts where a normal approximation puts it, then moves fourfold until it is bracketed.
    size = np.divide(abs(excess), variance, out=np.ones(n_groups), where=abs(excess) < variance)
    size = np.maximum(size, 1e-9)
    low, high = np.zeros(n_groups), np.full(n_groups, np.inf)
    proven = np.zeros(n_groups, dtype=bool)
    for _ in range(SEARCH_STEPS):
        if len(ids) == 0:
            break
        tilts = (sign * size)[ids] * scales
        # Centred on the observed label, so that nothing cancels when θ is large.
        log_one, log_zero = log_p + tilts * (1 - y), log_q - tilts * y
        log_moments = np.logaddexp(log_one, log_zero)
        tilted = np.exp(log_one - log_moments)
        log_bound = sums(ids, counts * log_moments, n_groups)
        if data.are_counts:
            spread = sums(ids, counts * tilted * (1 - tilted), n_groups)
            log_bound += np.minimum(np.log(i0e(spread) / -np.expm1(-size)), 0)
        proven |= suspects & (log_bound <= np.log(tail))

        too_small = sign * sums(ids, counts * scales * (y - tilted), n_groups) > 0
        low, high = np.where(too_small, size, low), np.where(too_small, high, size)
        size = np.where(high == np.inf, 4 * low, np.where(low == 0, high / 4, (low + high) / 2))
        if not (unproven := ~proven[ids]).all():
            ids, counts, scales = ids[unproven], counts[unproven], scales[unproven]
            y, log_p, log_q = y[unproven], log_p[unproven], log_q[unproven]
    return proven


def _margin_below(ones: Floats, zeros: Floats, tail: float) -> Floats:
    """The observed rate minus its Clopper-Pearson lower limit."""
    margins = np.zeros(len(ones))
    seen = ones > 0
    # Small groups repeat the same few counts, and the quantile is slow.
    pairs, ids = np.unique(ones[seen] + 1j * zeros[seen], return_inverse=True)
    limits = betaincinv(pairs.real, pairs.imag + 1, tail)
    margins[seen] = (pairs.real / (pairs.real + pairs.imag) - limits)[ids]
    return margins
