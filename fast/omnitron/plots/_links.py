"""The fitted links of a multi-index model."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator
from sklearn.utils.validation import check_is_fitted

from omnitron._validation import as_count
from omnitron.plots._display import Display

if TYPE_CHECKING:
    from omnitron import MultiIndexModel

MAX_HEADS = 40


@dataclass(eq=False)
class LinkDisplay(Display):
    """Each head's link: its prediction as a function of its index.

    Attributes:
        model: The model. `LinkDisplay(model).plot()` draws the result of `isotron`.
    """

    model: MultiIndexModel

    @classmethod
    def from_estimator(
        cls, estimator: Any, *, ax: Axes | None = None, max_heads: int = MAX_HEADS
    ) -> Self:
        """Draw the links of a fitted `OmnitronClassifier`."""
        check_is_fitted(estimator)
        if not hasattr(getattr(estimator, "model_", None), "links"):
            raise TypeError(
                f"estimator must be an OmnitronClassifier, but is a {type(estimator).__name__}"
            )
        return cls(estimator.model_).plot(ax, max_heads=max_heads)

    def plot(self, ax: Axes | None = None, *, max_heads: int = MAX_HEADS) -> Self:
        """Draw at most `max_heads` heads of positive weight, evenly spaced back from the last."""
        heads = np.flatnonzero(np.asarray(self.model.head_weights) > 0)
        count = min(as_count(max_heads, "max_heads"), len(heads))
        shown = heads[np.linspace(len(heads) - 1, 0, count).round().astype(np.intp)[::-1]]
        links = [self.model.links[head] for head in shown]
        low, high = min(link.knots[0] for link in links), max(link.knots[-1] for link in links)
        margin = 0.05 * (high - low) or 1
        grids = [np.r_[low - margin, link.knots, high + margin] for link in links]
        curves = [np.c_[grid, link(grid)] for grid, link in zip(grids, links, strict=True)]

        ax = self._use(ax, (6, 4))
        if len(curves) == 1:
            ax.plot(*curves[0].T)
        else:
            lines = LineCollection(curves, array=shown, linewidth=1)
            ax.add_collection(lines)
            label = "Head" if count == len(heads) else f"Head ({count} of {len(heads):,} shown)"
            self.figure_.colorbar(lines, ax=ax, label=label, ticks=MaxNLocator(integer=True))
        ax.margins(x=0)
        ax.set(xlabel="Index", ylabel="Predicted probability", ylim=(-0.02, 1.02))
        return self
