"""Algorithms 1 and 3 of Hu, Tian and Yang (2025): Isotron, and the stochastic Omnitron."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from omnitron import _kernels
from omnitron._kernels import LinkRule, interpolate
from omnitron._link_table import LinkTable
from omnitron._model import MultiIndexModel
from omnitron._sample import Sample
from omnitron._step import Step, probability_rule, steps
from omnitron._validation import Floats, as_count, as_number, as_weights, row_weight

_MAX_COEFFICIENTS = 10**9  # heads × columns: 8 GB
_Link = tuple[Floats, Floats]


def isotron(
    X: Any,
    y: ArrayLike,
    *,
    lipschitz: float,
    radius: float,
    n_iter: int,
    step_size: float | None = None,
    min_slope: float = 0.0,
    sample_weight: ArrayLike | None = None,
    progress: bool = False,
) -> MultiIndexModel:
    """Alternate link fits and projected gradient steps, and keep every iterate as a head.

    At the default step size and `min_slope`, the omnigap on these rows is at most LR / √T for any
    labels, where L is the largest norm of a row. A step costs O(n d + n log n).

    Parameters
    ----------
    X : (n, d) features, dense or sparse, used as given.
    y : (n,) labels in [0, 1]. For a population, the chance of a 1.
    lipschitz : β, the most slope of a link. It may be infinite.
    radius : R, the most Euclidean norm of a direction.
    n_iter : T, the number of heads.
    step_size : R / (L √T) by default.
    min_slope : α, the least slope of a link on [−LR, LR]. It is at most β and 1 / (2LR).
    sample_weight : (n,) weights, or a population's masses.
    progress : whether to show a progress bar.
    """
    sample = Sample.read(X, y, sample_weight)
    plan = _Plan.read(lipschitz, radius, n_iter, step_size, min_slope, sample.largest_norm())
    step = Step(sample, plan.min_slope > 0)
    return _descend(step, plan, lambda t, w, link: step.gradient(), progress)


def stochastic_omnitron(
    X: Any,
    y: ArrayLike,
    *,
    lipschitz: float,
    radius: float,
    n_iter: int,
    step_size: float | None = None,
    min_slope: float = 0.0,
    oracle_sample: tuple[Any, ...] | None = None,
    shuffle: bool = True,
    random_state: int | np.random.Generator | np.random.RandomState | None = None,
    sample_weight: ArrayLike | None = None,
    progress: bool = False,
) -> MultiIndexModel:
    """Take each step on one fresh row, with links fitted to a separate sample.

    If the rows are independent draws from a population, the expected omnigap on that population is
    at most 2LR / √T plus the mean error of the link fits. See `isotron` for the shared parameters.

    Parameters
    ----------
    oracle_sample : `(X, y)` or `(X, y, sample_weight)` to fit links to. By default it is the rows
        that the steps leave over.
    shuffle : whether the steps take rows in random order. If not, they take the first `n_iter`.
    random_state : a seed or generator for the shuffle.
    sample_weight : (n,) weights. A row of weight k is k fresh rows. Weights that average less
        than 1 are scaled up to that, and fractions are rounded at random.
    """
    sample = Sample.read(X, y, None)
    random = np.random.default_rng(random_state)
    counts = _as_counts(sample_weight, len(sample.y), random.random() if shuffle else 0.5)
    n_iter, spare = as_count(n_iter, "n_iter"), oracle_sample is None
    if n_iter + spare > counts.sum():
        raise ValueError(
            f"n_iter = {n_iter} steps need a fresh row each, but X has {counts.sum()} rows"
            + (", and without an oracle_sample some must be left to fit links to" if spare else "")
        )
    _check_size(n_iter, sample.rows.n_columns)
    draws = random.choice(counts.sum(), n_iter, replace=False) if shuffle else np.arange(n_iter)
    order = np.searchsorted(np.cumsum(counts), draws, side="right")

    largest_norm = sample.rows.largest_norm(counts.astype(float))
    if oracle_sample is None:
        left = counts - np.bincount(order, minlength=len(counts))
        kept = np.flatnonzero(left)
        oracle = Sample.read(sample.rows.data[kept], sample.y[kept], left[kept])
    else:
        oracle = _as_oracle(oracle_sample, sample.rows.n_columns)
        largest_norm = max(largest_norm, oracle.largest_norm())
    plan = _Plan.read(lipschitz, radius, n_iter, step_size, min_slope, largest_norm)
    oracle = replace(oracle, rows=oracle.rows.for_repeated_indexing())

    def gradient(t: int, w: Floats, link: _Link) -> Floats:
        x = sample.rows.row(order[t])
        residual: float = interpolate(*link, x @ w) - sample.y[order[t]]
        return residual * x

    return _descend(Step(oracle, plan.min_slope > 0, by_row=False), plan, gradient, progress)


@dataclass(frozen=True)
class _Plan:
    lipschitz: float
    radius: float
    n_iter: int
    step_size: float
    min_slope: float
    largest_norm: float

    @classmethod
    def read(
        cls,
        lipschitz: float,
        radius: float,
        n_iter: int,
        step_size: float | None,
        min_slope: float,
        largest_norm: float,
    ) -> _Plan:
        lipschitz = as_number(lipschitz, "lipschitz", above=0, finite=False)
        radius, n_iter = as_number(radius, "radius", at_least=0), as_count(n_iter, "n_iter")
        min_slope = as_number(min_slope, "min_slope", at_least=0, at_most=lipschitz)
        if 2 * min_slope * largest_norm * radius > 1 + 1e-12:  # L itself is rounded
            raise ValueError(
                f"min_slope = {min_slope} would carry a link out of [0, 1]: it must be at most "
                f"{1 / (2 * largest_norm * radius)}, which is 1 / (2 radius × the largest row norm)"
            )
        if step_size is None:
            step_size = radius / (largest_norm * math.sqrt(n_iter)) if largest_norm else 0.0
        step_size = as_number(step_size, "step_size", at_least=0)
        return cls(lipschitz, radius, n_iter, step_size, min_slope, largest_norm)

    @property
    def index_bound(self) -> float:
        return self.largest_norm * self.radius


def _descend(
    step: Step, plan: _Plan, gradient: Callable[[int, Floats, _Link], Floats], progress: bool
) -> MultiIndexModel:
    _check_size(plan.n_iter, step.rows.n_columns)
    coef = np.zeros((plan.n_iter, step.rows.n_columns))
    links, rule = [], probability_rule(plan.lipschitz, plan.index_bound, step.rows.n_columns)
    for t in steps(plan.n_iter, progress):
        links.append(_fit_head(step, coef[t], plan, rule))
        if t + 1 < plan.n_iter:
            slope = gradient(t, coef[t], links[t])
            coef[t + 1] = _kernels.descend(coef[t], slope, plan.step_size, plan.radius)
    return MultiIndexModel(
        coef, LinkTable.of(links), lipschitz=plan.lipschitz, index_bound=plan.index_bound
    )


def _fit_head(step: Step, w: Floats, plan: _Plan, rule: LinkRule) -> _Link:
    keys = step.sort(w).keys
    slope = plan.min_slope
    if slope > 0:
        # Leave room to keep the least slope all the way to ±LR.
        y_min = min(max(slope * (keys[0] + plan.index_bound), 0), 1)
        y_max = min(max(1 - slope * (plan.index_bound - keys[-1]), y_min), 1)
        rule = rule._replace(min_slope=slope, y_min=y_min, y_max=y_max, flat_margin=0.0)
    step.fitter.fit(rule)
    return _extended(*step.fitter.link(), slope) if slope > 0 else step.fitter.link()


def _extended(knots: Floats, values: Floats, slope: float) -> _Link:
    """The link going on beyond its knots at `slope`, until it reaches 0 and 1."""
    first, last = knots[0] - values[0] / slope, knots[-1] + (1 - values[-1]) / slope
    knots, values = np.r_[first, knots, last], np.r_[0, values, 1]
    kept = slice(int(first == knots[1]), len(knots) - int(last == knots[-2]))
    return knots[kept], values[kept]


def _check_size(n_iter: int, n_columns: int) -> None:
    if n_iter * max(n_columns, 100) > _MAX_COEFFICIENTS:
        raise ValueError(
            f"n_iter = {n_iter} is too many heads: the limit for {n_columns} columns is "
            f"{_MAX_COEFFICIENTS // max(n_columns, 100)}"
        )


def _as_counts(sample_weight: ArrayLike | None, n_rows: int, offset: float) -> NDArray[np.int64]:
    """How many fresh rows each row stands for. A uniform `offset` rounds fractions without bias."""
    weights = as_weights(sample_weight, n_rows)
    if weights is None:
        return np.ones(n_rows, np.int64)
    fractions, wholes = np.modf(weights / row_weight(weights))
    if wholes.sum() > 1e18:
        raise ValueError("sample_weight counts rows, and must not total more than 1e18")
    rounded_up = np.diff(np.floor(np.cumsum(fractions) + offset), prepend=0)
    counts: NDArray[np.int64] = (wholes + rounded_up).astype(np.int64)
    return counts


def _as_oracle(oracle_sample: tuple[Any, ...], n_columns: int) -> Sample:
    if not isinstance(oracle_sample, tuple | list) or len(oracle_sample) not in (2, 3):
        raise ValueError("oracle_sample must be a tuple (X, y) or (X, y, sample_weight)")
    X, y, *rest = oracle_sample
    weights = rest[0] if rest else None
    oracle = Sample.read(X, y, weights, prefix="oracle_sample's ")
    if oracle.rows.n_columns != n_columns:
        raise ValueError(
            f"oracle_sample has {oracle.rows.n_columns} columns, but X has {n_columns}"
        )
    return oracle
