"""Choices among numbers that rounding must not decide."""

from __future__ import annotations

import numpy as np

from omnitron._validation import Floats

TIE = 1e-10  # sums this close, relative to their size, are equal but for rounding


def first_largest(values: Floats) -> int:
    """The first position that ties with the largest of some non-negative values."""
    return int(np.argmax(values >= values.max() * (1 - TIE)))


def between(below: Floats, above: Floats) -> Floats:
    """A threshold θ with below < θ ≤ above, as near their middle as rounding allows."""
    middle = below / 2 + above / 2
    return np.where((below < middle) & (middle <= above), middle, above)
