"""The reliability diagram."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from omnitron._labels import renumber
from omnitron._validation import Floats
from omnitron.metrics._bins import Strategy, bin_predictions, sums
from omnitron.metrics._intervals import rate_margins
from omnitron.metrics._pools import Pools, kind_of
from omnitron.metrics._report import display_name
from omnitron.metrics._sample import WeightKind, as_observations, read_sample
from omnitron.plots._display import GUIDE, Display, labels_and_predictions, show_literally


@dataclass(eq=False)
class ReliabilityDisplay(Display):
    """The observed rate against the mean prediction, bin by bin. Calibrated is the diagonal.

    Attributes:
        predicted, observed: The mean prediction and the mean label of each non-empty bin.
        margins: Shape (2, bins): the distances down and up to the ends of each bin's own 95%
            interval. About one in twenty misses the diagonal by chance.
        name: The curve's name in the legend.
    """

    predicted: Floats
    observed: Floats
    margins: Floats
    name: str | None = None

    @classmethod
    def from_predictions(
        cls,
        y: ArrayLike,
        p: ArrayLike,
        *,
        n_bins: int | None = 10,
        strategy: Strategy = "uniform",
        sample_weight: ArrayLike | None = None,
        weight_kind: WeightKind = "auto",
        name: str | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Draw labels `y` against probabilities `p`. The options are those of `group_report`."""
        sample = read_sample(y, p, sample_weight)
        data = as_observations(sample, weight_kind)
        bins = bin_predictions(sample, n_bins, strategy)
        kinds, pool_of_row = renumber(kind_of(data.p, bins), 2 * len(bins.lower))
        pools = Pools.of(data, pool_of_row, kinds)
        pools = pools.take(pools.weights > 0)
        used, ids = renumber(pools.bins, len(bins.lower))
        shares = pools.weights / sums(ids, pools.weights, len(used))[ids]
        predicted, observed = (sums(ids, shares * means, len(used)) for means in (pools.p, pools.y))
        margins = rate_margins(pools, ids, len(used), tail=0.025)
        return cls(predicted, observed, margins, name).plot(ax)

    @classmethod
    def from_estimator(cls, estimator: Any, X: Any, y: ArrayLike, **options: Any) -> Self:
        """Draw a fitted binary classifier's predictions. Options go to `from_predictions`."""
        options.setdefault("name", type(estimator).__name__)
        return cls.from_predictions(*labels_and_predictions(estimator, X, y), **options)

    def plot(self, ax: Axes | None = None, **style: Any) -> Self:
        """Draw on `ax`, beside any curves already there. `style` goes to `Axes.plot`."""
        ax = self._use(ax, (5, 5))
        (curve,) = ax.plot(self.predicted, self.observed, "o-", **style)
        low, high = self.observed + np.array([[-1], [1]]) * self.margins
        ax.vlines(self.predicted, low, high, color=curve.get_color(), linewidth=1)
        # Both axes reach the same corner, which for rare events is far below (1, 1).
        corner = max(self.predicted.max(), high.max())
        ax.axline((0, 0), (corner, corner), **GUIDE)
        if self.name is not None:
            name = display_name(self.name)
            # A legend leaves out labels that start with an underscore.
            curve.set_label(f" {name}" if name.startswith("_") else name)
            show_literally(ax.legend(loc="upper left", fontsize="small").get_texts())
        ax.set(xlabel="Mean prediction", ylabel="Observed rate, with 95% interval")
        return self
