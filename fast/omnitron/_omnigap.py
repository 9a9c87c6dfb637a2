"""The omnigap of any predictions, exactly, in closed form."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from omnitron import _kernels
from omnitron._sample import Sample
from omnitron._validation import Floats, as_number, as_shares, as_unit_interval
from omnitron.links import PiecewiseLinear


@dataclass(frozen=True)
class Omnigap:
    """An omnigap, its two parts, and the link and the direction that attain it."""

    value: float
    calibration: float
    multiaccuracy: float
    link: PiecewiseLinear
    direction: Floats

    def __float__(self) -> float:
        return self.value


def omnigap(
    y: ArrayLike,
    p: ArrayLike,
    X: Any,
    *,
    lipschitz: float,
    radius: float,
    reach: float | None = None,
    head_weights: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> Omnigap:
    """The supremum of E[(p − y)(f(p) − w·x)] over links and directions, on the rows given.

    It bounds how much lower a linear model's matching loss can be, on these rows, than that of the
    action f(p). It can be negative. It jumps when a tie in `p` breaks, so predictions that are
    meant to be equal must be the same float. The cost is one sort and two passes over `X`.

    Parameters
    ----------
    y : (n,) labels in [0, 1].
    p : (n,) or (n, heads) predictions in [0, 1].
    X : (n, d) features, dense or sparse, used as given.
    lipschitz : β, the most slope of a link with inverse f. It may be infinite.
    radius : R, the most Euclidean norm of w.
    reach : M, the most |f|, at least 1 / (2β). The default, LR + 1/β with L the largest norm of a
        row, takes in every link continued outside [−LR, LR].
    head_weights : (heads,), equal by default. All heads face the same link and direction.
    sample_weight : (n,) weights, or a population's masses.
    """
    sample = Sample.read(X, y, sample_weight)
    heads = _as_heads(p, len(sample.y))
    _refuse_mix_ups(
        sample.y, heads, is_vector=np.ndim(p) == 1, is_weighted=head_weights is not None
    )
    shares = as_shares(head_weights, heads.shape[1], "head_weights")
    least_gap = 1 / as_number(lipschitz, "lipschitz", above=0, finite=False)
    radius = as_number(radius, "radius", at_least=0)
    if reach is None:
        reach = sample.largest_norm() * radius + least_gap
    reach = as_number(reach, "reach", at_least=least_gap / 2)

    residuals = heads - sample.y[:, None]
    if heads.shape[1] == 1:
        row_residuals, pair_weights = residuals[:, 0], sample.weights
    else:
        row_weights = np.ones(len(heads)) if sample.weights is None else sample.weights
        row_residuals, pair_weights = residuals @ shares, np.outer(row_weights, shares).ravel()
    levels, sums, _ = _kernels.pool_ties(heads.ravel(), residuals.ravel(), pair_weights)
    calibration, cut = _calibration_part(levels, sums, least_gap, reach)

    if sample.weights is not None:
        row_residuals = row_residuals * sample.weights
    total = sample.total_weight
    correlation = sample.rows.finite(sample.rows.column_sums(row_residuals)) / total
    size = math.hypot(*correlation)
    return Omnigap(
        value=calibration / total + radius * size,
        calibration=calibration / total,
        multiaccuracy=radius * size,
        link=_steepest_link(cut, least_gap, reach),
        direction=-radius * (correlation / size) if size else np.zeros_like(correlation),
    )


def _as_heads(p: ArrayLike, n_rows: int) -> Floats:
    heads = as_unit_interval(p, "p")
    if heads.ndim not in (1, 2) or len(heads) != n_rows or heads.size == 0:
        raise ValueError(f"p must have shape ({n_rows},) or ({n_rows}, heads), not {heads.shape}")
    return heads.reshape(n_rows, -1)


def _refuse_mix_ups(y: Floats, heads: Floats, is_vector: bool, is_weighted: bool) -> None:
    """Two slips make valid input with a meaningless answer. Neither pattern arises by chance."""

    def varies(values: Floats) -> bool:
        return len(np.unique(values)) > 20  # a sort, so it is asked last

    first = heads[:, 0]
    if (
        heads.shape[1] == 2
        and not is_weighted
        and np.allclose(heads.sum(axis=1), 1)
        and varies(first)
    ):
        raise ValueError(
            "p holds two classes' probabilities: pass p[:, 1], or give head_weights if it does "
            "hold two heads"
        )
    if (
        is_vector
        and first[0] in (0, 1)  # spares most calls a pass over the rows
        and np.all((first == 0) | (first == 1))
        and first.min() < first.max()
        and varies(y)
    ):
        raise ValueError(
            "y holds probabilities and p only 0 and 1: the order is (y, p). If that is meant, pass "
            "p as a column"
        )


def _calibration_part(
    levels: Floats, sums: Floats, least_gap: float, reach: float
) -> tuple[float, float]:
    """The most that Σ sums · f(levels) can be, and the level at which the best f jumps.

    f must grow at rate `least_gap` = 1/β. The best one spends all the rest of its range at one cut.
    """
    below = np.cumsum(sums)
    last = int(np.argmin(below))
    if below[last] >= 0:
        least, cut = 0.0, 0.0
    elif last == len(levels) - 1:
        least, cut = below[last], 1.0
    else:
        middle = (levels[last] + levels[last + 1]) / 2
        least, cut = below[last], min(middle, np.nextafter(levels[last + 1], 0))
    jump = (reach - least_gap) * (below[-1] - least) - reach * least
    return float(least_gap * np.einsum("i,i", sums, levels) + jump), float(cut)


def _steepest_link(cut: float, least_gap: float, reach: float) -> PiecewiseLinear:
    """The link on [−reach, reach] that is flat at `cut`, and otherwise as steep as allowed."""
    knots = [-reach, -reach + cut * least_gap, reach - (1 - cut) * least_gap, reach]
    for k in range(1, 4):  # a vertical or empty piece becomes one float wide
        knots[k] = max(knots[k], math.nextafter(knots[k - 1], math.inf))
    return PiecewiseLinear(knots, [0, cut, cut, 1])
