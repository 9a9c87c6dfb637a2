"""Races for the audits, the plots and the losses."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
import relplot
from matplotlib.figure import Figure
from sklearn.calibration import CalibrationDisplay, calibration_curve

from benchmarks.harness import Race
from benchmarks.inputs import predictions
from omnitron import losses, metrics
from omnitron._validation import Floats
from omnitron.plots import GroupDisplay, ReliabilityDisplay

SIZES = {"10³": 10**3, "10⁶": 10**6}
close = partial(np.allclose, rtol=1e-9, atol=0)  # sums of 10⁶ terms, in different orders


def people(n: int) -> pd.DataFrame:
    """Three categorical columns, which with their intersections make 161 groups."""
    random = np.random.default_rng(3)
    levels = {"sex": list("FM"), "race": list("ABCDE"), "region": list("stuvwxyz")}
    return pd.DataFrame({name: random.choice(each, n) for name, each in levels.items()}).astype(
        "category"
    )


def crossings(groups: pd.DataFrame) -> list[list[pd.Series]]:
    columns = [groups[name] for name in groups]
    return [list(each) for size in (1, 2, 3) for each in combinations(columns, size)]


def calibration_races(y: Floats, p: Floats, is_large: bool) -> Iterator[tuple[str, Race]]:
    ours = partial(metrics.bias, y, p)
    yield "`bias`", Race(ours, "numpy, unchecked", lambda: abs(np.mean(p - y)), close)
    ours, peer = partial(metrics.calibration_error, y, p), partial(relplot.metrics.binnedECE, p, y)
    yield "`calibration_error`", Race(ours, "relplot's `binnedECE`", peer, close)

    def is_the_mean_gap(error: float, curve: tuple[Floats, Floats]) -> bool:
        return close(error, np.abs(np.subtract(*curve)).mean())  # ten bins of equal size

    peer = partial(calibration_curve, y, p, n_bins=10, strategy="quantile")
    yield (
        "`calibration_error`, quantile bins",
        Race(partial(ours, 10, "quantile"), "`calibration_curve`", peer, is_the_mean_gap),
    )

    def is_bracketed(error: float, _: float) -> bool:
        # Below, what one allowed test finds; above, the bound by any bins and their width.
        return abs(np.mean((1 - p) * (y - p))) <= error <= ours(100) + 0.01

    smooth = partial(metrics.smooth_calibration_error, y, p)
    peer_name, peer = "relplot's `smECE`", partial(relplot.smECE, p, y)
    yield (
        "`smooth_calibration_error`",
        Race(smooth, peer_name, peer, is_bracketed, 2 if is_large else None),
    )

    def finds_the_fault(test: metrics.CalibrationTest, _: float) -> bool:
        return test.statistic == smooth() and test.rejected == is_large  # it is slight

    test = partial(metrics.calibration_test, y, p)
    yield (
        "`calibration_test`, 999 redraws",
        Race(test, f"one of {peer_name}", peer, finds_the_fault),
    )


def group_races(y: Floats, p: Floats) -> Iterator[tuple[str, Race]]:
    groups, n = people(len(y)), len(y)

    def largest_sum(labels: pd.Series) -> float:
        return pd.Series(p - y).groupby(labels, observed=True).sum().abs().max() / n

    for kind, labels in [("text", groups.region.astype(str)), ("categories", groups.region)]:
        ours = partial(metrics.multiaccuracy_error, y, p, labels)
        peer = partial(largest_sum, labels)
        yield f"`multiaccuracy_error`, {kind}", Race(ours, "pandas' `groupby`", peer, close)

    tests = np.random.default_rng(4).uniform(-1, 1, (n, 20))
    ours = partial(metrics.multiaccuracy_error, y, p, tests)
    yield (
        "`multiaccuracy_error`, 20 real tests",
        Race(ours, "numpy, unchecked", lambda: np.abs((p - y) @ tests).max() / n, close),
    )

    def largest_binned_sum() -> float:
        residuals, bins = pd.Series(p - y), (10 * p).astype(int)
        cells = (residuals.groupby([bins, *by], observed=True).sum() for by in crossings(groups))
        return max(sums.abs().unstack(0).sum(axis=1).max() for sums in cells) / n

    ours = partial(metrics.multicalibration_error, y, p, groups)
    yield (
        "`multicalibration_error`, 161 groups",
        Race(ours, "pandas' `groupby`", largest_binned_sum, close),
    )

    def group_means() -> pd.DataFrame:
        rows = pd.DataFrame({"accuracy": (p > 0.5) == y, "loss": (p - y) ** 2, "bias": p - y})
        return pd.concat([rows.groupby(by, observed=True).mean() for by in crossings(groups)])

    def has_those_means(report: metrics.GroupReport, means: pd.DataFrame) -> bool:
        return np.allclose(report.to_frame()[means.columns], means, rtol=0, atol=1e-9)

    ours = partial(metrics.group_report, y, p, groups)
    yield (
        "`group_report`, 161 groups",
        Race(ours, "pandas' `groupby`, three means only", group_means, has_those_means),
    )


def rendered(draw: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    figure = Figure()
    display = draw(*arguments, ax=figure.add_subplot(), **options)
    figure.savefig(io.BytesIO(), format="raw")
    return display


def plot_races(y: Floats, p: Floats) -> Iterator[tuple[str, Race]]:
    def has_that_curve(ours: ReliabilityDisplay, peer: CalibrationDisplay) -> bool:
        return close(ours.observed, peer.prob_true)

    def has_the_bias(ours: GroupDisplay, _: CalibrationDisplay) -> bool:
        return close(ours.report.bias @ ours.report.size, np.sum(p - y))

    peer = partial(rendered, CalibrationDisplay.from_predictions, y, p, n_bins=10)
    ours = partial(rendered, ReliabilityDisplay.from_predictions, y, p)
    yield "`ReliabilityDisplay`", Race(ours, "`CalibrationDisplay`", peer, has_that_curve)
    ours = partial(rendered, GroupDisplay.from_predictions, y, p, people(len(y)).region)
    yield "`GroupDisplay`", Race(ours, "`CalibrationDisplay`", peer, has_the_bias)


def loss_races(p: Floats) -> Iterator[tuple[str, Race]]:
    costs = np.array([(0, 5), (0.4, 0.4), (1, 0)])
    table = losses.ActionTable(dict(enumerate(costs)))
    yield (
        "`ActionTable.best_action`",
        Race(
            partial(table.best_action, p),
            "numpy's `argmin`",
            lambda: np.argmin(np.column_stack([1 - p, p]) @ costs.T, axis=1),
            np.array_equal,
        ),
    )

    def cubic(y: Floats, action: Floats) -> Floats:
        return abs(y - action) * (y - action) ** 2

    def bisection() -> Floats:
        """To the same 1e-7, on the sign of a difference of expected losses."""
        low = np.zeros(len(p))
        for width in 0.5 ** np.arange(1, 25):
            left, right = (
                p * cubic(1, action) + (1 - p) * cubic(0, action)
                for action in (low + (width - 1e-8), low + (width + 1e-8))
            )
            low += width * (right < left)
        return low

    def is_the_minimum(actions: Floats, _: Floats) -> bool:
        return np.allclose(actions, 1 / (1 + np.sqrt(1 / p - 1)), rtol=0, atol=1e-7)

    ours = partial(losses.Custom(cubic, bounds=(0, 1)).best_action, p)
    yield "`Custom.best_action`", Race(ours, "bisection in numpy", bisection, is_the_minimum)


def races() -> Iterator[tuple[str, str, Race]]:
    for size, n in SIZES.items():
        y, p = predictions(n)
        sections = [calibration_races(y, p, n == 10**6), group_races(y, p), loss_races(p)]
        if n == 10**6:
            sections.append(plot_races(y, p))
        for section in sections:
            for name, race in section:
                yield name, size, race
