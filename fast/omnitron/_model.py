"""The multi-index model that every Omnitron learner returns."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from omnitron import _model_file
from omnitron._link_table import LinkTable
from omnitron._rows import Rows, as_rows
from omnitron._threads import map_rows
from omnitron._validation import Floats, as_finite, as_number, as_shares
from omnitron.links import Link, Logistic, PiecewiseLinear
from omnitron.losses import Actions, Log, Loss, as_loss

_TILE = 1 << 16  # (head, row) pairs in memory at once, for each thread
_LEAST_TILE_ROWS = 1 << 10  # enough to repay fetching a link's knots


class MultiIndexModel:
    """Heads pₜ(x) = σₜ(wₜ·x) with weights πₜ, to be acted on under losses chosen later.

    Attributes
    ----------
    coef : (heads, d), the directions wₜ.
    links : the links σₜ, a sequence of `PiecewiseLinear`.
    head_weights : (heads,), which sum to 1.
    lipschitz, index_bound : the β and LR that the model was trained for. Comparators' actions lie
        in [−LR, LR], and a link is continued outside it with slope β.
    """

    def __init__(
        self,
        coef: ArrayLike,
        links: Sequence[PiecewiseLinear],
        head_weights: ArrayLike | None = None,
        *,
        lipschitz: float,
        index_bound: float,
    ) -> None:
        self.coef = np.array(as_finite(coef, "coef"), order="C")
        if self.coef.ndim != 2 or len(self.coef) != len(links) or len(links) == 0:
            raise ValueError(
                f"coef must have a row for each of one or more links, but has shape "
                f"{self.coef.shape} for {len(links)} links"
            )
        if not isinstance(links, LinkTable):
            if not all(isinstance(link, PiecewiseLinear) for link in links):
                raise TypeError(f"links must all be PiecewiseLinear, but are {links!r}")
            links = LinkTable.of((link.knots, link.values) for link in links)
        self.links = links
        self.head_weights = as_shares(head_weights, len(links), "head_weights")
        self.lipschitz = as_number(lipschitz, "lipschitz", above=0, finite=False)
        self.index_bound = as_number(index_bound, "index_bound", at_least=0)

    def __repr__(self) -> str:
        return "<MultiIndexModel: {} heads on {} columns>".format(*self.coef.shape)

    def predict_heads(self, X: ArrayLike) -> Floats:
        """Every head's prediction, of shape (n, heads). Nothing else needs that much memory."""
        rows = as_rows(X, n_columns=self.coef.shape[1])
        heads = np.empty((rows.n_rows, len(self.coef)))

        def fill(part: slice) -> None:
            for tile_heads, tile_rows, p in self._tiles(rows, part):
                heads[tile_rows, tile_heads] = p.T

        map_rows(fill, rows.n_rows, rows.n_rows * self.coef.size)
        return heads

    def predict_mean(self, X: ArrayLike) -> Floats:
        """Σ πₜ pₜ(x), of shape (n,). The heads' omnigap says nothing about this mean's omnigap."""
        return np.minimum(self._average(X, lambda p: p), 1)

    def predict_action(self, X: ArrayLike, loss: Loss) -> Actions:
        """The action to take on each row under `loss`. It is always finite.

        For a link, this is the paper's post-processing Σ πₜ f(pₜ(x)), whose matching loss the
        omnigap bounds. If a head can reach 0, 1 or a value that the link never takes, f is the
        inverse of `acting_link(loss)`. `Log()` is the logistic link's loss, with the action given
        as a probability. Any other loss gets its best action for `predict_mean`.
        """
        loss = as_loss(loss)
        if isinstance(loss, Link):
            return self._average(X, self.acting_link(loss).inverse)
        if isinstance(loss, Log) and (len(self.coef) > 1 or self._reaches_an_end()):
            return loss.best_action(Logistic()(self.predict_action(X, Logistic())))
        return loss.best_action(self.predict_mean(X))

    def acting_link(self, link: Link) -> Link:
        """`link`, continued outside [−LR, LR] where that is needed to keep actions finite."""
        if self._reaches_an_end() or np.isinf(link.inverse(self.links.extremes())).any():
            return link.continued(self.index_bound, max(self.lipschitz, link.lipschitz))
        return link

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to `path`. A file already there stays whole until the new one is."""
        links = self.links
        scalars = np.array([self.lipschitz, self.index_bound])
        arrays = (self.coef, self.head_weights, links.knots, links.values, links.starts, scalars)
        _model_file.write(path, _model_file.Arrays(*arrays))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> MultiIndexModel:
        """Read a saved model, exactly. A damaged, oversized or newer file raises `ValueError`."""
        with _model_file.blamed_on(path):
            saved = _model_file.read(path)
            lipschitz, index_bound = saved.scalars
            return cls(
                saved.coef.reshape(len(saved.head_weights), -1),
                LinkTable(saved.knots, saved.values, saved.starts),
                saved.head_weights,
                lipschitz=lipschitz,
                index_bound=index_bound,
            )

    def _reaches_an_end(self) -> bool:
        lowest, highest = self.links.extremes()
        return bool(lowest == 0 or highest == 1)

    def _average(self, X: Any, transform: Callable[[Floats], Floats]) -> Floats:
        rows = as_rows(X, n_columns=self.coef.shape[1])
        total = np.zeros(rows.n_rows)

        def add(part: slice) -> None:
            for tile_heads, tile_rows, p in self._tiles(rows, part):
                total[tile_rows] += np.einsum(
                    "h,hn->n", self.head_weights[tile_heads], transform(p)
                )

        map_rows(add, rows.n_rows, rows.n_rows * self.coef.size)
        return total

    def _tiles(self, rows: Rows, part: slice) -> Iterator[tuple[slice, slice, Floats]]:
        """Ranges of heads and of rows that cover `part`, each with its predictions."""
        n_heads = len(self.coef)
        width = max(_TILE // n_heads, _LEAST_TILE_ROWS)
        for start in range(part.start, part.stop, width):
            tile_rows = slice(start, min(start + width, part.stop))
            height = _TILE // (tile_rows.stop - start)
            for first in range(0, n_heads, height):
                tile_heads = slice(first, first + height)
                indices = rows.finite(rows.products(self.coef[tile_heads], tile_rows))
                yield tile_heads, tile_rows, self.links.evaluate(first, indices)
