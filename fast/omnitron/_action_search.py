"""Find the best action under a loss that is known only by its values."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from omnitron._kernels import ranks
from omnitron._validation import Floats

BINARY = np.array([0.0, 1.0])

_HUGE = 1e300  # stands in for an infinite loss, so that a label of probability 0 adds nothing
_GOLDEN = (5**0.5 - 1) / 2
_GOLDEN_STEPS = 60  # shrinks two steps of a 4,097-point grid to 1e-16 of the grid's range
_KNOTS = (1 << 14) + 1
_BLOCK = 1 << 14  # entries handled at once, so that temporaries stay in the cache


def _blocks(n_rows: int, row_size: int) -> Iterator[slice]:
    step = max(16, _BLOCK // row_size)
    return (slice(start, start + step) for start in range(0, n_rows, step))


def best_row(losses: Floats, probabilities: Floats) -> NDArray[np.intp]:
    """For each distribution (n, labels), the first best row of `losses` (actions, labels)."""
    best = np.empty(len(probabilities), dtype=np.intp)
    for block in _blocks(len(best), len(losses)):
        best[block] = np.argmin(probabilities[block] @ losses.T, axis=1)
    return best


def _best_line(losses: Floats, p: Floats) -> NDArray[np.intp]:
    """A best row of `losses` for labels 0 and 1, in time log(actions) for each `p`.

    An action's expected loss is a line in `p`, so the answer is read off the lines' lower envelope.
    """
    lines = losses.tolist()
    envelope: list[int] = []
    starts: list[float] = []
    for line in np.lexsort((losses[:, 1], losses[:, 0])).tolist():
        start = 0.0
        while envelope:
            gain = lines[envelope[-1]][1] - lines[line][1]
            cost = lines[line][0] - lines[envelope[-1]][0]
            start = cost / (cost + gain) if gain > 0 else np.inf
            if start >= starts[-1]:
                break
            del envelope[-1], starts[-1]
        if start <= 1:
            envelope.append(line)
            starts.append(start)
    # Where two lines cross, the earlier one keeps the point.
    return np.array(envelope)[ranks(np.nextafter(starts[1:], np.inf), p)]


@dataclass(frozen=True)
class Search:
    """Search `actions`, and with `refine` also the gaps between them."""

    loss: Callable[[Floats, NDArray[Any]], Floats]
    actions: NDArray[Any]
    refine: bool

    def for_distributions(self, labels: Floats, probabilities: Floats) -> NDArray[Any]:
        nearest = best_row(self._losses(labels, self.actions).T, probabilities)
        return self._refined(labels, probabilities.T, nearest)

    def for_probabilities(self, p: Floats) -> NDArray[Any]:
        chances = np.stack([1 - p, p])
        if not self.refine:
            return self.for_distributions(BINARY, chances.T)
        nearest = _best_line(self._losses(BINARY, self.actions).T, p)
        if len(p) <= _KNOTS:
            return self._refined(BINARY, chances, nearest)
        # Interpolate between the answers at a few p, and search only where that proves wrong.
        answers = self.for_probabilities(np.linspace(0, 1, _KNOTS))
        best, wrong = np.empty(len(p)), np.empty(len(p), dtype=bool)
        for block in _blocks(len(p), 2):
            best[block], wrong[block] = self._guess(answers, chances[:, block], nearest[block])
        best[wrong] = self._refined(BINARY, chances[:, wrong], nearest[wrong])
        return best

    def _guess(
        self, answers: Floats, chances: Floats, nearest: NDArray[np.intp]
    ) -> tuple[Floats, NDArray[np.bool_]]:
        """The interpolated action, and whether a small step or the grid improves on it."""
        low, high = self.actions[0], self.actions[-1]
        position = chances[1] * (_KNOTS - 1)
        knot = np.minimum(position.astype(np.intp), _KNOTS - 2)
        rise = answers[knot + 1] - answers[knot]
        guess = np.clip(answers[knot] + (position - knot) * rise, low, high)
        step = np.minimum(1e-3 * abs(rise), 1e-7 * (high - low))
        rivals = (
            np.maximum(guess - step, low),
            np.minimum(guess + step, high),
            self.actions[nearest],
        )
        least = np.min([self._expected(BINARY, chances, rival) for rival in rivals], axis=0)
        return guess, least + 2 * np.spacing(abs(least)) < self._expected(BINARY, chances, guess)

    def _losses(self, labels: Floats, actions: NDArray[Any]) -> Floats:
        """Shape (labels, actions)."""
        return np.minimum(self.loss(labels[:, None], actions), _HUGE)

    def _expected(self, labels: Floats, chances: Floats, actions: Floats) -> Floats:
        expected: Floats = np.einsum("ij,ij->j", chances, self._losses(labels, actions))
        return expected

    def _refined(self, labels: Floats, chances: Floats, nearest: NDArray[np.intp]) -> NDArray[Any]:
        """The best action near each grid point; `chances` has a column for each."""
        best = self.actions[nearest]
        if self.refine:
            for block in _blocks(len(best), len(labels)):
                best[block] = self._golden_section(labels, chances[:, block], nearest[block])
        return best

    def _golden_section(self, labels: Floats, chances: Floats, nearest: NDArray[np.intp]) -> Floats:
        """Starts from the grid point and only ever moves to a lower loss."""
        best = self.actions[nearest]
        low = self.actions[np.maximum(nearest - 1, 0)]
        high = self.actions[np.minimum(nearest + 1, len(self.actions) - 1)]
        least = self._expected(labels, chances, best)
        for _ in range(_GOLDEN_STEPS):
            upward = high - best > best - low
            trial = best + (1 - _GOLDEN) * (np.where(upward, high, low) - best)
            value = self._expected(labels, chances, trial)
            better = value < least
            loser = np.where(better, best, trial)
            best, least = np.where(better, trial, best), np.minimum(value, least)
            low, high = np.where(loser < best, loser, low), np.where(loser > best, loser, high)
        return best
