"""The Hessian of a generalised linear model's loss, with the intercept solved out."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from omnitron._learner.problem import Problem
from omnitron._validation import Floats

_EXACT_COLUMNS = 600, 2000  # always up to the first; up to the second, at four rows a column
_SKETCH_ENTRIES, _SKETCH_RANKS = 1 << 17, (8, 96)
_TAIL_PROBES = 4


@dataclass(frozen=True)
class Curvature:
    """Eigenpairs: all of them, or for wide data the leading ones and a flat tail."""

    values: Floats
    vectors: Floats
    information: float  # the total of the rows' slopes
    tail_value: float = 0.0
    tail_trace: float = 0.0

    @classmethod
    def of(cls, problem: Problem, slopes: Floats) -> Curvature:
        """Σ slope · (x − m)(x − m)ᵀ, where m is the mean under `slopes`."""
        rows, scale, information = problem.rows, problem.scale, float(slopes.sum())
        centre = rows.column_sums(slopes / information)
        if rows.n_columns <= np.clip(problem.total / 4, *_EXACT_COLUMNS):
            values, vectors = np.linalg.eigh(rows.gram(slopes, centre, scale, None))
            return cls(np.maximum(values, 0), vectors, information)

        # Nyström's approximation, from fixed probes; the last few measure what it misses.
        rank = int(np.clip(_SKETCH_ENTRIES // rows.n_columns, *_SKETCH_RANKS))
        probes = np.random.default_rng(0).standard_normal((rows.n_columns, rank + _TAIL_PROBES))
        probes[:, :rank] = _whitened(rows.gram(slopes, centre, scale, probes[:, :rank]))
        images = rows.gram(slopes, centre, scale, probes)
        root = _whitened(images[:, :rank], probes[:, :rank])
        values, rotation = np.linalg.eigh(root.T @ root)
        vectors = root @ (rotation * _inverse_roots(values))
        missed = images[:, rank:] - root @ (root.T @ probes[:, rank:])
        trace = rows.column_squares(slopes, centre, scale).sum()
        tail_trace = max(trace - values.sum(), 1e-6 * trace, np.finfo(float).tiny)
        tail_value = np.square(missed).sum() / _TAIL_PROBES / tail_trace
        return cls(np.maximum(values, 0), vectors, information, tail_value, tail_trace)

    def rescaled(self, information: float) -> Curvature:
        """The Hessian if every slope changed by one factor."""
        factor = information / self.information
        return replace(
            self,
            values=factor * self.values,
            information=information,
            tail_value=factor * self.tail_value,
            tail_trace=factor * self.tail_trace,
        )

    def solve(self, gradient: Floats, ridge: float) -> Floats:
        """(H + ridge)⁻¹ gradient."""
        parts = gradient @ self.vectors
        solution: Floats = self.vectors @ (parts / (self.values + ridge))
        if self.tail_trace:
            solution += (gradient - self.vectors @ parts) / (self.tail_value + ridge)
        return solution

    def effective_parameters(self, ridge: float) -> float:
        """The trace of H (H + ridge)⁻¹: how many directions the data, not the ridge, decide."""
        tail = self.tail_trace / (self.tail_value + ridge)
        return float(np.sum(self.values / (self.values + ridge)) + tail)


def _inverse_roots(values: Floats) -> Floats:
    """value^(−1/2), and zero for an eigenvalue that is only rounding."""
    return 1 / np.sqrt(np.where(values > 1e-10 * max(values.max(), 0), values, np.inf))


def _whitened(images: Floats, probes: Floats | None = None) -> Floats:
    """images (probesᵀ images)^(−1/2), which without probes is an orthonormal basis."""
    values, rotation = np.linalg.eigh((images if probes is None else probes).T @ images)
    return np.asarray(images @ ((rotation * _inverse_roots(values)) @ rotation.T))
