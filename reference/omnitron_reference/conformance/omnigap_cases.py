"""Inputs for an omnigap function: known traps, bad input, and a generator."""

from collections.abc import Iterator
from math import inf, nan, nextafter
from random import Random

from omnitron_reference.conformance.contract import Case
from omnitron_reference.conformance.solver_cases import random_weights

_TWO_ROWS: Case = {
    "y": [1.0, 0.0],
    "p": [0.25, 0.5],
    "X": [[1.0], [-0.5]],
    "lipschitz": 1.0,
    "radius": 1.0,
}
_TIE: Case = {"X": [[0.0], [0.0]], "p": [0.5, 0.5], "reach": 2.0}
_TWO_HEADS: Case = {"p": [[0.25, 0.75], [0.5, 0.25]]}

_TRAPS: dict[str, Case] = {
    "two rows": {},
    "one row": {"y": [1.0], "p": [0.25], "X": [[3.0, 4.0]]},
    "the ground truth has no omnigap": {"y": [0.3, 0.8], "p": [0.3, 0.8]},
    "the omnigap can be negative": {"p": [0.75, 0.25], "X": [[0.0], [0.0]]},
    "no link can part equal predictions": _TIE,
    "a link can part predictions one ulp apart": _TIE | {"p": [0.5, nextafter(0.5, 1)]},
    "minus zero ties with zero": {"y": [1.0, 0.5], "p": [0.0, -0.0]},
    "certain and wrong": {"p": [0.0, 1.0]},
    "every prediction too high": {"y": [0.0, 0.0]},
    "every prediction too low": {"y": [1.0, 1.0]},
    "the least reach leaves one link": {"reach": 0.5},
    "no bound on the slope": {"lipschitz": inf},
    "heads share one link": _TWO_HEADS,
    "head weights are relative": _TWO_HEADS | {"head_weights": [1.0, 3.0]},
    "a row of no weight does not set the reach": {"X": [[9.0], [1.0]], "sample_weight": [0.0, 1.0]},
    "the square of a norm overflows": {"X": [[1e200], [-5e199]], "radius": 1e-200},
    "the square of a norm underflows": {"X": [[1e-200], [-5e-201]], "radius": 1e200},
}
_BAD_INPUT: dict[str, Case] = {
    "p is above one": {"p": [0.25, 1.5]},
    "p is NaN": {"p": [0.25, nan]},
    "too many predictions": {"p": [0.25, 0.5, 0.5]},
    "y is above one": {"y": [2.5, 0.0]},
    "y is NaN": {"y": [nan, 0.0]},
    "X is NaN": {"X": [[1.0], [nan]]},
    "X is infinite": {"X": [[1.0], [inf]]},
    "too many rows": {"X": [[1.0], [2.0], [3.0]]},
    "a weight is negative": {"sample_weight": [2.0, -1.0]},
    "a weight is NaN": {"sample_weight": [1.0, nan]},
    "every weight is zero": {"sample_weight": [0.0, 0.0]},
    "a head weight is negative": _TWO_HEADS | {"head_weights": [2.0, -1.0]},
    "too many head weights": _TWO_HEADS | {"head_weights": [0.5, 0.25, 0.25]},
    "lipschitz is zero": {"lipschitz": 0.0},
    "lipschitz is NaN": {"lipschitz": nan},
    "radius is negative": {"radius": -1.0},
    "the reach is too short for any link": {"reach": 0.25},
}
TRAPS = {name: _TWO_ROWS | change for name, change in _TRAPS.items()}
BAD_INPUT = {name: _TWO_ROWS | change for name, change in _BAD_INPUT.items()}


def fixed_cases() -> Iterator[tuple[str, Case]]:
    """Every case that has a name."""
    yield from TRAPS.items()
    yield from BAD_INPUT.items()
    rng, n = Random(0), 2000
    x = [[rng.gauss() for _ in range(3)] for _ in range(n)]
    p = [rng.random() for _ in range(n)]
    long = _TWO_ROWS | {"y": [float(rng.random() < value) for value in p], "X": x}
    yield "many distinct predictions", long | {"p": p}
    yield "many tied predictions", long | {"p": [round(value, 1) for value in p]}
    yield "many rows and two heads", long | {"p": [[value, round(value, 2)] for value in p]}


def random_case(rng: Random) -> Case:
    """A small valid case, with any mix of features."""
    n, d, heads = rng.choice((1, 2, 3, 3, 4, 5, 8, 20)), rng.randint(1, 3), rng.choice((1, 1, 2, 3))
    scale = rng.choice((1.0,) * 8 + (1e-3, 1e4, 1e-100, 1e100))

    def probabilities(count: int, steps: int) -> list[float]:
        return [rng.randint(0, steps) / steps for _ in range(count)]

    steps = rng.choice((4, 10, 2**53))  # coarse grids make ties
    p = [probabilities(heads, steps) for _ in range(n)]
    case: Case = {
        "y": probabilities(n, rng.choice((1, steps))),
        "p": p if heads > 1 else [row[0] for row in p],
        "X": [[scale * (2 * u - 1) for u in probabilities(d, steps)] for _ in range(n)],
        "lipschitz": rng.choice((1.0, 0.25, 0.01, 0.7, 50.0, inf)),
        "radius": rng.choice((1.0, 0.1, 4.0)) / scale,
    }
    if rng.randrange(2):
        case["reach"] = 1 / case["lipschitz"] + rng.choice((0.5, 3.0, 1000.0))
    if rng.randrange(2):
        case["sample_weight"] = random_weights(rng, n)
    if heads > 1 and rng.randrange(2):
        case["head_weights"] = [1.0, *probabilities(heads - 1, 4)]
    return case
