"""Each call beside itself on a tenth of the rows."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from benchmarks.harness import Race, peak_bytes
from benchmarks.inputs import table
from benchmarks.solver import is_optimal, noisy
from omnitron import OmnitronClassifier, bounded_isotonic_regression


def tenfold(large: partial[object], small: partial[object], is_right: bool) -> Race:
    """Ten times the rows may take 15 times the time, and 11 times the memory."""
    return Race(
        large,
        "a tenth of the rows",
        small,
        lambda *_: is_right and peak_bytes(large) <= 11 * peak_bytes(small),
        1 / 15,
    )


def races() -> Iterator[tuple[str, str, Race]]:
    for n, size in [(10**6, "10⁶"), (10**7, "10⁷")]:
        large, small = (
            partial(bounded_isotonic_regression, **noisy(rows)) for rows in (n, n // 10)
        )
        yield "the solver", size, tenfold(large, small, is_optimal(large.keywords, large()))
    X, y = table(10**7, 20)
    for n, size in [(10**6, "10⁶ × 20"), (10**7, "10⁷ × 20")]:
        large, small = (
            partial(OmnitronClassifier().fit, X[:rows], y[:rows]) for rows in (n, n // 10)
        )
        yield "`OmnitronClassifier.fit`", size, tenfold(large, small, large().omnigap_ <= 1e-4)
