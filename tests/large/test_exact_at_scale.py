"""The solver against exact arithmetic, on more points than the exact solver could take.

The fit says which increments are at a bound. That fixes a candidate in integers, and the
Karush-Kuhn-Tucker conditions prove it optimal. The long profile uses ten million points.
"""

import numpy as np
import pytest
from hypothesis import settings

from omnitron import bounded_isotonic_regression
from tests.test_solver import CONTRACT, hard_family, noisy_link

N = 10**7 if settings().max_examples >= 1000 else 30_000
BITS = 160  # every input here is a multiple of 2⁻¹⁶⁰


def integers(values, bits=BITS):
    scaled = np.ldexp(values, bits)
    assert np.array_equal(scaled, np.floor(scaled))
    return np.frompyfunc(int, 1, 1)(scaled)


def proved_optimum(y, lower, upper, weights, v):
    rises, rounding = np.diff(v), np.spacing(np.maximum(abs(v[1:]), abs(v[:-1])))
    at_upper = upper - rises < rises - lower
    held = np.where(at_upper, upper, lower)
    free = abs(rises - held) > 2 * rounding
    starts = np.r_[0, np.flatnonzero(free) + 1]
    block = np.r_[0, np.cumsum(free)]

    # In each block, v = shape + level / mass.
    w, shape = integers(weights, 0), np.cumsum(integers(np.r_[0, np.where(free, 0, held)]))
    excess = w * (integers(y) - shape)
    level, mass = np.add.reduceat(excess, starts), np.add.reduceat(w, starts)
    pull = np.cumsum(w * level[block] - excess * mass[block])[:-1]  # the multiplier, times the mass
    assert np.all(np.where(at_upper, pull >= 0, pull <= 0) | free | (lower == upper))

    edges, both = np.flatnonzero(free), mass[1:] * mass[:-1]
    free_rises = level[1:] * mass[:-1] - level[:-1] * mass[1:]
    assert np.all(integers(lower[edges]) * both <= free_rises)
    assert np.all(free_rises <= integers(upper[edges]) * both)
    return np.ldexp((shape + level[block] // mass[block]).astype(float), -BITS)


def problem(name):
    ones, random = np.ones(N), np.random.default_rng(5)
    y, upper = noisy_link(N)
    if name == "weights to 1e18":
        weights = np.where(random.random(N) < 100 / N, 1e16, 1.0)
        return (
            y + random.random(N),
            0 * upper,
            upper,
            np.minimum(weights, 1e18 // np.sum(weights > 1)),
        )
    if name == "two-sided":
        return y, -upper / 3, upper, ones
    if name == "noisy labels":
        return y, 0 * upper, upper, ones
    y, upper = hard_family(name, N)
    return np.round(y * 2**40) / 2**40, 0 * upper, upper, ones


@pytest.mark.parametrize(
    "name",
    [
        "noisy labels",
        "two-sided",
        "weights to 1e18",
        "all tied",
        "growing seasons",
        "growing zigzag",
    ],
)
def test_the_error_is_within_the_contract(name):
    y, lower, upper, weights = problem(name)
    v = bounded_isotonic_regression(y, lower, upper, sample_weight=weights)
    error = abs(v - proved_optimum(y, lower, upper, weights, v)).max()
    print(f"{name}: {error / max(abs(y).max(), abs(v).max()):.1e} of the scale")
    assert error <= CONTRACT * max(abs(y).max(), abs(v).max())
