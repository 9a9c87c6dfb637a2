"""Inputs for a solver: known traps, bad input, long families, and a generator of small cases."""

from collections.abc import Callable, Iterator
from math import inf, nan
from random import Random

import numpy as np

from omnitron_reference.conformance.contract import Case

TRAPS: dict[str, Case] = {
    "no points": {"y": []},
    "one point": {"y": [0.3]},
    "one point out of range": {"y": [3.0], "y_max": 1.0},
    "two points out of order": {"y": [1.0, 0.0]},
    "a heavy point hides light ones from a running sum": {
        "y": [0.0, 0.0, 1.0],
        "lower": [-1.0, 0.0],
        "upper": [1.0, 0.0],
        "sample_weight": [1e16, 1.0, 1.0],
    },
    "a heavy point before a violation": {"y": [0.0, 1.0, 0.0], "sample_weight": [1e17, 1.0, 1.0]},
    "a heavy point holds up light ones": {
        "y": [0.7, 0.1, 0.3],
        "upper": [0.3, 0.2],
        "sample_weight": [1e17, 1.0, 1.0],
    },
    "a huge slack lower bound": {"y": [0.3, 0.7], "lower": -1e18, "upper": 1.0},
    "a huge slack upper bound": {"y": [1.0, 0.0, 2.0], "upper": 1e18},
    "weight times target underflows": {
        "y": [1e-200, 0.0],
        "upper": 1e-200,
        "sample_weight": [1e-200, 1e-200],
    },
    "weight times target overflows": {
        "y": [1e200, 0.0, 0.0],
        "upper": 1.0,
        "sample_weight": [1e200, 1e200, 1e200],
    },
    "the sum of targets overflows": {"y": [1.7e308, 1.6e308, -1.7e308]},
    "the sum of weights overflows": {"y": [1.0, 0.0], "sample_weight": [1e308, 1e308]},
    "subnormal targets": {"y": [4e-310, 0.0, 8e-310]},
    "y_max is not a final clip": {"y": [0.0, 10.0], "upper": 1.0, "y_max": 1.0},
    "y_min is not a final clip": {"y": [-10.0, 0.0], "upper": 1.0, "y_min": -1.0},
    "bounds on values hold exactly": {"y": [2.0, -1.0, 0.0, 3.0], "y_min": 0.2, "y_max": 0.8},
    "only one fit is feasible": {"y": [1.0, 0.0, 0.5], "lower": 0.5, "y_min": 0.0, "y_max": 1.0},
    "tied points pool their weight": {"y": [1.0, 1.0, 1.0, 0.0], "upper": [0.0, 0.0, inf]},
    "tied points get one value": {"y": [0.0, 1.0, 1.0, 1.0], "upper": [0.0, inf, inf]},
    "zero weights inside": {"y": [1.0, 0.0, 1.0, 0.0], "sample_weight": [3.0, 0.0, 0.0, 1.0]},
    "zero weights at the ends": {"y": [9.0, 1.0, 0.0, -9.0], "sample_weight": [0.0, 1.0, 1.0, 0.0]},
    "a decreasing fit": {"y": [0.0, 1.0, -1.0], "lower": -inf, "upper": 0.0},
    "no constraint": {"y": [0.1, -0.7, 0.3], "lower": -inf},
}

_BAD_INPUT: dict[str, Case] = {
    "y is NaN": {"y": [1.0, nan, 2.0]},
    "y is infinite": {"y": [1.0, 0.0, inf]},
    "y is a matrix": {"y": [[1.0, 0.0], [2.0, 3.0]]},
    "a weight is NaN": {"sample_weight": [1.0, nan, 1.0]},
    "a weight is infinite": {"sample_weight": [1.0, inf, 1.0]},
    "a weight is negative": {"sample_weight": [1.0, -1.0, 1.0]},
    "too few weights": {"sample_weight": [1.0, 1.0]},
    "lower is NaN": {"lower": [0.0, nan]},
    "lower is plus infinity": {"lower": inf},
    "too many lower bounds": {"lower": [0.0, 0.0, 0.0]},
    "upper is NaN": {"upper": nan},
    "upper is minus infinity": {"lower": -inf, "upper": -inf},
    "too many upper bounds": {"upper": [1.0, 1.0, 1.0]},
    "lower exceeds upper": {"lower": [0.0, 0.5], "upper": [1.0, 0.2]},
    "y_min is NaN": {"y_min": nan},
    "y_max is NaN": {"y_max": nan},
    "y_min exceeds y_max": {"y_min": 1.0, "y_max": 0.0},
    "lower climbs out of range": {"lower": 0.6, "y_min": 0.0, "y_max": 1.0},
    "the solution overflows": {"y": [0.0] * 6, "lower": 1e308},
}
BAD_INPUT = {name: {"y": [1.0, 0.0, 2.0]} | change for name, change in _BAD_INPUT.items()}


def long_families(n: int = 2000) -> dict[str, Case]:
    """Link fits, and inputs on which a simple dynamic program drifts or takes quadratic time."""
    rng = Random(0)
    i, z = np.arange(n), np.sort([rng.gauss() for _ in range(n)])
    uniform = np.array([rng.random() for _ in range(n)])
    labels = uniform < 1 / (1 + np.exp(-2 * z))
    pairs = np.ravel([rng.sample([0, 1], 2) for _ in range(n // 2)])
    families: dict[str, Case] = {
        "noisy labels, isotonic": {"y": labels},
        "noisy labels, Lipschitz": {"y": labels, "upper": np.diff(z) / 4},
        "noisy labels, bi-Lipschitz, with ties": {
            "y": labels,
            "lower": np.diff(z.round(2)) / 20,
            "upper": np.diff(z.round(2)),
            "y_min": 0.05,
            "y_max": 0.95,
        },
        "one long pool far from zero": {"y": 1e6 - i / 10},
        "light points after a heavy one": {
            "y": z + uniform,
            "sample_weight": np.where(i == n // 4, 1e17, 1 + uniform),
        },
        "matched pairs": {"y": pairs, "upper": 1e-6 * np.diff(z)},
        "every point tied": {"y": i % 3 == 1, "upper": 0.0},
        "a growing wave": {"y": i * np.sin(2 * np.pi * i / 12), "upper": 1 / n},
        "a growing zigzag": {"y": (-1) ** i * i, "upper": np.diff(z)},
    }
    return {
        name: {key: np.asarray(value, dtype=float).tolist() for key, value in case.items()}
        for name, case in families.items()
    }


def fixed_cases() -> Iterator[tuple[str, Case]]:
    """Every case that has a name."""
    yield from TRAPS.items()
    yield from BAD_INPUT.items()
    yield from long_families().items()


def random_case(rng: Random) -> Case:
    """A small case, at any scale, with any mix of features. A few have contradictory bounds."""
    n = rng.choice((1, 2, 2, 3, 3, 3, 4, 4, 5, 6)) if rng.randrange(32) < 31 else rng.randint(7, 48)
    scale = rng.choice((1.0,) * 10 + (1e-3, 1e4, 1e-150, 1e150, 1e-290, 1e280))
    centre = scale * rng.choice((0, 0, 0, 0, 0, 1e6))
    number = _number_source(rng)
    case: Case = {"y": [centre + scale * number() for _ in range(n)]}
    case |= _increment_bounds(rng, n - 1, lambda: scale * number())
    for name, value in zip(("y_min", "y_max"), sorted((number(), number())), strict=True):
        if rng.randrange(4) == 3:
            case[name] = centre + scale * value
    if rng.randrange(2):
        case["sample_weight"] = random_weights(rng, n)
    return case


def random_weights(rng: Random, n: int) -> list[float]:
    """Weights with a positive sum: alike, partly zero, or far apart, and at any scale."""
    positive = rng.choice(
        [(1.0, 2.0, 3.0), (1.0, 0.1, 0.7, 30.0)] * 3
        + [(1.0, 3.0, 1e8, 1e16), (1.0, 0.7, 1e17), (1.0, 1e-40, 1e40)]
    )
    choices = (*positive, 0.0, 0.0) if rng.randrange(4) == 3 else positive
    weights = [rng.choice(choices) for _ in range(n)]
    weights[rng.randrange(n)] = rng.choice(positive)
    scale = rng.choice((1.0,) * 10 + (1e-200, 1e200))
    return [scale * weight for weight in weights]


def _number_source(rng: Random) -> Callable[[], float]:
    """Integers tie, tenths nearly tie, and the rest round or differ widely in size."""
    return rng.choice(
        (
            lambda: float(rng.choice((0, 1, -1, 2, -2, 3))),
            lambda: rng.randint(-10, 10) / 10,
            lambda: 2 * rng.random() - 1,
            lambda: (2 * rng.random() - 1) / 10 ** rng.randrange(9),
        )
    )


def _increment_bounds(rng: Random, edges: int, number: Callable[[], float]) -> Case:
    unit = rng.choice((1.0, 1.0, 1.0, 0.25, 1e-6))

    def bound() -> float:
        return number() * (unit if rng.randrange(32) < 31 else 1e18)

    def width() -> float:
        return rng.choice((abs(bound()),) * 4 + (0.0, inf))

    def interval() -> tuple[float, float]:
        a, b = sorted((bound(), bound()))
        return rng.choice(((a, b), (a, b), (a, b), (a, a), (-inf, b), (a, inf), (-inf, inf)))

    match rng.randrange(6):
        case 0:
            return {}
        case 1:
            return {"upper": width()}
        case 2:
            return {"upper": [width() for _ in range(edges)]}
        case 3:
            return dict(zip(("lower", "upper"), interval(), strict=True))
    intervals = [interval() for _ in range(edges)]
    return {"lower": [a for a, _ in intervals], "upper": [b for _, b in intervals]}
