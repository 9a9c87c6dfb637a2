"""Hypothesis strategies for `tests` and `proofs_checks`. They build the reference's objects.

Numbers here are of order one, and come from a coarse grid (for ties) or a fine decimal one (for
rounding). Solver and omnigap inputs at every scale are in `omnitron_reference.conformance`.
"""

from functools import cache

import numpy as np
from hypothesis import strategies as st

from omnitron_reference import losses
from omnitron_reference.links import Continued, Logistic, PiecewiseLinear, Probit, Ramp, Smoothed
from omnitron_reference.population import Population


@cache  # building a strategy costs more than drawing from it
def between(low, high):
    """Numbers in [low, high], often its ends or quarters."""
    shares = st.integers(0, 4).map(lambda k: k / 4) | st.integers(0, 1000).map(lambda k: k / 1000)
    return shares.map(lambda share: min(low + share * (high - low), high))


@cache
def arrays(elements, *shape):
    """Float arrays of the given shape, every entry drawn on its own."""
    size = int(np.prod(shape))
    entries = st.lists(elements, min_size=size, max_size=size)
    return entries.map(lambda values: np.array(values, dtype=float).reshape(shape))


probabilities = between(0.0, 1.0)
binary_labels = st.sampled_from([0.0, 1.0])
lipschitz_constants = st.sampled_from([1.0, 0.25, 0.01, 0.7, 4.0, 50.0])
radii = st.sampled_from([1.0, 0.1, 0.5, 3.0, 10.0])


@st.composite
def weights(draw, n, allow_zero=True):
    """n weights with a positive sum."""
    positive = st.integers(1, 5) | between(0.01, 3.0)
    values = draw(arrays(positive | st.just(0.0) if allow_zero else positive, n))
    values[draw(st.integers(0, n - 1))] = draw(positive)
    return values


@st.composite
def populations(
    draw, min_rows=1, max_rows=8, n_features=None, labels=probabilities, allow_zero_mass=True
):
    """Populations with coordinates in [−1, 1], and one to three features unless told."""
    n = draw(st.integers(min_rows, max_rows))
    d = draw(st.integers(1, 3)) if n_features is None else n_features
    x, y = draw(arrays(between(-1.0, 1.0), n, d)), draw(arrays(labels, n))
    return Population(x, y, draw(weights(n, allow_zero_mass)))


def samples(**options):
    """Populations whose labels are 0 or 1."""
    return populations(labels=binary_labels, **options)


@st.composite
def predictions(draw, n, n_heads=None, margin=0.0):
    """Predictions in [margin, 1 − margin], of shape (n,), or (n, n_heads)."""
    shape = (n,) if n_heads is None else (n, n_heads)
    return draw(arrays(between(margin, 1 - margin), *shape))


@st.composite
def comparators(draw, n_features, radius):
    """Vectors w with |w| ≤ radius, up to rounding, and often on the sphere."""
    direction = draw(arrays(between(-1.0, 1.0), n_features))
    norm = np.linalg.norm(direction)
    return direction / norm * draw(between(0.0, radius)) if norm else direction


@st.composite
def monotone_comparators(draw, x):
    """The values at x, of shape (n,), of a non-decreasing function into [−3, 3]."""
    distinct, which = np.unique(x, return_inverse=True)
    return np.sort(draw(arrays(between(-3.0, 3.0), len(distinct))))[which]


@st.composite
def piecewise_linear_links(draw, lipschitz):
    """Links that run from 0 to 1 with slope at most `lipschitz`, with flat pieces too."""
    values = np.sort([0.0, 1.0, *draw(st.lists(probabilities, max_size=4))])
    rises = np.diff(values)
    slack = draw(arrays(between(0.0, 1.0), len(rises)))
    widths = np.where(rises > 0, rises / lipschitz + slack, slack + 0.25)
    knots = np.cumsum([0.0, *widths])
    return PiecewiseLinear(knots - draw(between(-1.0, knots[-1] + 1)), values)


def links(lipschitz):
    """Links on the whole line with slope at most `lipschitz`. Some have an unbounded inverse."""
    named = [link for link in (Ramp(), Logistic(), Probit()) if link.lipschitz <= lipschitz]
    generated = piecewise_linear_links(lipschitz)
    return generated | st.sampled_from(named) if named else generated


def continued_links(lipschitz, bound):
    """Links continued outside [−bound, bound], so that |f| ≤ bound + 1/lipschitz."""
    return links(lipschitz).map(lambda link: Continued(link, bound, lipschitz))


def bi_lipschitz_links(lipschitz, min_slope, bound):
    """Continued links with slope in [min_slope, lipschitz] on [−bound, bound].

    Needs min_slope < lipschitz and 2 · min_slope · bound ≤ 1.
    """
    kept = 1 - 2 * min_slope * bound  # smoothing scales the slopes by this, then adds min_slope
    kept = kept if kept > 1e-9 else 1  # the rest is rounding, and a slope of 1e16 has no two knots
    return links((lipschitz - min_slope) / kept).map(
        lambda link: Continued(Smoothed(link, min_slope, bound), bound, lipschitz)
    )


@st.composite
def bounded_tests(draw, n, max_tests=4):
    """Matrices (n, k) whose columns are tests: all groups, all signs, or anything in [−1, 1]."""
    kinds = [binary_labels, st.sampled_from([-1.0, 1.0]), between(-1.0, 1.0)]
    return draw(arrays(draw(st.sampled_from(kinds)), n, draw(st.integers(1, max_tests))))


def partitions(n, max_cells=4):
    """The cell of each of n rows."""
    return arrays(st.integers(0, max_cells - 1), n).map(lambda cells: cells.astype(int))


def lipschitz_losses():
    """Pairs (loss, B): losses that are convex and B-Lipschitz in the action on the whole line."""
    pinballs = between(0.05, 0.95).map(lambda q: (losses.pinball(q), max(q, 1 - q)))
    return st.sampled_from([(losses.absolute, 1.0), (losses.hinge, 1.0)]) | pinballs
