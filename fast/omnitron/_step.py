"""The step that every learner takes: index the rows, fit a link to them, and find the gradient."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterable

from omnitron._kernels import LinkFitter, LinkRule, Pooled
from omnitron._sample import Sample
from omnitron._validation import Floats


class Step:
    """Steps on one sample, in memory that is allocated once."""

    def __init__(self, sample: Sample, has_min_slope: bool = False, by_row: bool = True) -> None:
        self.rows, self.total_weight = sample.rows, sample.total_weight
        self.fitter = LinkFitter(
            sample.y, sample.weights, has_min_slope=has_min_slope, by_row=by_row
        )

    def sort(self, w: Floats) -> Pooled:
        """Pool the rows by w·x, ready for `fitter.fit`."""
        return self.fitter.pool_ties(self.rows.finite(self.rows.index(w)))

    def gradient(self) -> Floats:
        """E[(σ(w·x) − y) x] for the link that was fitted last."""
        return self.rows.column_sums(self.fitter.residuals()) / self.total_weight


def probability_rule(lipschitz: float, largest_sum: float, n_terms: int) -> LinkRule:
    """The β-Lipschitz links into [0, 1], for an index whose terms' sizes sum to `largest_sum`.

    The omnigap jumps if a row leaves its flat piece, so flat pieces get a margin as wide as the
    rounding of an index that is summed in some other order.
    """
    rounding = 2 * math.sqrt(n_terms) * sys.float_info.epsilon * largest_sum
    margin = min(rounding, 1e-10 / lipschitz)  # or it would move the predictions beside it
    return LinkRule(0.0, lipschitz, y_min=0.0, y_max=1.0, flat_margin=margin)


def steps(count: int, progress: bool) -> Iterable[int]:
    """`range(count)`, behind a progress bar on request."""
    if not progress:
        return range(count)
    from tqdm.auto import trange

    return trange(count, desc="Omnitron", unit="step")
