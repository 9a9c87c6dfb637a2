"""Races for the solver and the one-feature estimators."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

import cvxpy as cp
import numpy as np
from scipy.optimize import isotonic_regression
from sklearn.isotonic import IsotonicRegression

from benchmarks.harness import Race
from benchmarks.inputs import labels, sorted_index
from omnitron import DoubleIndexClassifier, LipschitzIsotonicRegression, bounded_isotonic_regression
from omnitron._validation import Floats

Problem = dict[str, Floats | float]


def noisy(n: int, slope: float = 0.25) -> Problem:
    z = sorted_index(n)
    return {"y": labels(z), "lower": 0.0, "upper": slope * np.diff(z)}


def _variants(n: int) -> dict[str, Callable[[], Problem]]:
    random, z, i = np.random.default_rng(2), sorted_index(n), np.arange(n)
    first, gaps = random.integers(0, 2, n // 2), np.diff(z)
    return {
        "tight bounds": lambda: noisy(n, 0.02),
        "loose bounds": lambda: noisy(n, 10),
        "rare labels": lambda: noisy(n) | {"y": labels(z - 4)},
        "heavy tails": lambda: noisy(n) | {"y": z / 5 + random.standard_cauchy(n)},
        "tied indices": lambda: noisy(n) | {"upper": np.diff(z.round(2)) / 4},
        "weights": lambda: noisy(n) | {"sample_weight": random.exponential(size=n)},
        "two-sided bounds": lambda: {"y": np.sin(3 * z) + labels(z), "lower": -gaps, "upper": gaps},
        "active y_min and y_max": lambda: noisy(n) | {"y_min": 0.1, "y_max": 0.9},
        "hard: matched pairs": lambda: noisy(n, 1e-6) | {"y": np.c_[first, 1.0 - first].ravel()},
        "hard: all tied": lambda: {"y": (i % 3 == 1) * 1.0, "lower": 0.0, "upper": 0.0},
        "hard: seasons": lambda: {"y": i * np.sin(np.pi * i / 6), "lower": 0.0, "upper": 1 / n},
        "hard: zigzag": lambda: noisy(n, 1) | {"y": (-1.0) ** i * i},
    }


def is_optimal(problem: Problem, v: Floats) -> bool:
    """The Karush-Kuhn-Tucker conditions, up to the rounding of a running sum."""
    y, rises = np.asarray(problem["y"]), np.diff(v)
    slack = 1e-12 * max(np.abs(y).max(), np.abs(v).max())
    room_below, room_above = rises - problem["lower"], problem["upper"] - rises
    pulls = np.cumsum(problem.get("sample_weight", 1.0) * (v - y))
    if v[0] == problem.get("y_min"):  # its multiplier makes the pull zero at a free increment
        pulls -= pulls[np.argmax(np.minimum(room_below, room_above))]
    pull, doubt = pulls[:-1], slack * len(v)
    return bool(
        min(room_below.min(), room_above.min()) >= -slack
        and np.all((pull <= doubt) | (room_above <= slack))
        and np.all((pull >= -doubt) | (room_below <= slack))
        and (abs(pulls[-1]) <= doubt or (pulls[-1] < 0 and v[-1] == problem.get("y_max")))
    )


def against_pav(problem: Problem, target: float | None) -> Race:
    pav = partial(isotonic_regression, noisy(np.size(problem["y"]))["y"])
    ours = partial(bounded_isotonic_regression, **problem)
    return Race(ours, "SciPy's PAV", pav, lambda v, _: is_optimal(problem, v), target)


def against_cvxpy(problem: Problem) -> Race:
    def clarabel() -> Floats:
        v = cp.Variable(np.size(problem["y"]))
        bounds = [cp.diff(v) >= 0, cp.diff(v) <= problem["upper"]]
        cp.Problem(cp.Minimize(cp.sum_squares(v - problem["y"])), bounds).solve(cp.CLARABEL)
        return v.value

    def agree(v: Floats, theirs: Floats) -> bool:
        return is_optimal(problem, v) and np.abs(v - theirs).mean() < 1e-3  # Clarabel's accuracy

    return Race(partial(bounded_isotonic_regression, **problem), "cvxpy", clarabel, agree, 1000)


def plain(y: Floats, target: float | None) -> Race:
    return Race(
        partial(bounded_isotonic_regression, y),
        "SciPy's PAV",
        partial(isotonic_regression, y),
        lambda v, theirs: np.allclose(v, theirs.x, rtol=0, atol=1e-11),
        target,
    )


def one_feature(n: int) -> Iterator[tuple[str, Race]]:
    x = np.random.default_rng(0).normal(size=n)
    y, peer = labels(x), "IsotonicRegression"

    def theirs() -> IsotonicRegression:
        return IsotonicRegression(out_of_bounds="clip").fit(x, y)

    def is_best(model: LipschitzIsotonicRegression, _: object) -> bool:
        order = np.argsort(x)
        problem = {"y": y[order], "lower": 0.0, "upper": np.diff(x[order])}
        return is_optimal(problem, model.predict(x[order]))

    fit = partial(LipschitzIsotonicRegression(max_slope=1).fit, x, y)
    yield (
        "`LipschitzIsotonicRegression(1).fit`",
        Race(fit, peer, theirs, is_best, 2 if n >= 10**6 else None),
    )
    predict, expected = partial(LipschitzIsotonicRegression().fit(x, y).predict, x), theirs()
    yield "its `predict`", Race(predict, peer, partial(expected.predict, x), np.allclose)

    def is_isotonic(model: DoubleIndexClassifier, other: IsotonicRegression) -> bool:
        return np.allclose(model.predict_proba(x)[:, 1], other.predict(x))

    double = DoubleIndexClassifier()
    yield "`DoubleIndexClassifier.fit`", Race(partial(double.fit, x, y), peer, theirs, is_isotonic)
    predict = partial(double.fit(x, y).predict_proba, x)
    yield (
        "its `predict_proba`",
        Race(predict, peer, partial(expected.predict, x), lambda p, q: np.allclose(p[:, 1], q)),
    )


def races() -> Iterator[tuple[str, str, Race]]:
    yield "link fit on noisy labels", "10⁵", against_cvxpy(noisy(10**5))
    yield "link fit on noisy labels", "10³", against_pav(noisy(10**3), None)
    yield "link fit on noisy labels", "10⁶", against_pav(noisy(10**6), 1 / 5)
    for name, make in _variants(10**6).items():
        yield name, "10⁶", against_pav(make(), 1 / 100 if name.startswith("hard") else None)
    z = sorted_index(10**6)
    yield "no upper bound", "10", plain(noisy(10)["y"], 1)
    yield "no upper bound", "10⁶", plain(labels(z), 2)
    yield (
        "no upper bound, normal noise",
        "10⁶",
        plain(z + np.random.default_rng(3).normal(size=10**6), 2),
    )
    yield "no upper bound, already sorted", "10⁶", plain(z, None)
    for n, size in [(100, "100"), (10**6, "10⁶")]:
        for name, race in one_feature(n):
            yield name, size, race
