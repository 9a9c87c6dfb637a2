"""Limited-memory BFGS steps from gradients alone, as the learners' gradients have no cheap loss."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable

import numpy as np

from omnitron._validation import Floats

_MEMORY = 20
_LONGEST_STEP = 1.0  # relative to the point's norm


class QuasiNewton:
    """Seeks a zero of gradient + ridge · w, where the ridge may change from step to step."""

    def __init__(self) -> None:
        self._changes: deque[tuple[Floats, Floats]] = deque(maxlen=_MEMORY)
        self._last: tuple[Floats, Floats] | None = None
        self._trust = _LONGEST_STEP

    def forget(self) -> None:
        """Drop what was learnt of the curvature, when the preconditioner has been renewed."""
        self._changes.clear()

    def observe(self, w: Floats, gradient: Floats, ridge: float) -> None:
        """Learn from the move to `w`, and shorten later steps if it overshot."""
        if self._last is not None:
            move, change = w - self._last[0], gradient - self._last[1]
            self._changes.append((move, change))
            slope_now = move @ (gradient + ridge * w)
            slope_before = slope_now - move @ (change + ridge * move)
            if slope_now > abs(slope_before):
                self._trust = float(np.linalg.norm(move) / np.linalg.norm(w)) / 2
            else:
                self._trust = min(2 * self._trust, _LONGEST_STEP)
        self._last = w, gradient

    def step(self, ridge: float, precondition: Callable[[Floats], Floats]) -> Floats:
        """The move to make from the point observed last."""
        assert self._last is not None
        w, gradient = self._last
        residual = gradient + ridge * w
        history = []
        for move, change in reversed(self._changes):
            change = change + ridge * move
            curvature = move @ change
            # The gradient is not monotone, and a pair that shows it would point uphill.
            if curvature > 0.05 * abs(change @ precondition(change)) > 0:
                share = move @ residual / curvature
                residual = residual - share * change
                history.append((move, change, curvature, share))
        newton = precondition(residual)
        for move, change, curvature, share in reversed(history):
            newton = newton + (share - change @ newton / curvature) * move
        length, limit = np.linalg.norm(newton), self._trust * np.linalg.norm(w)
        return -newton * (limit / length) if length > limit else -newton
