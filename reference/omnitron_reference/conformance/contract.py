"""What a contract consists of, and the rules that the solver's and the omnigap's share."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from math import inf, ulp
from random import Random
from typing import Any

import numpy as np

TOLERANCE = 1e-12

Case = dict[str, Any]  # arguments by name: floats, and lists where the function gets arrays


@dataclass(frozen=True)
class Verdict:
    """How a function did on one case."""

    fault: str | None = None  # None if it passed
    value: object = None  # what it returned or raised
    expected: object = None
    error: float = 0.0  # as a share of the case's scale


@dataclass(frozen=True)
class Terms:
    """How strictly a contract is read."""

    tolerance: float = TOLERANCE
    without: Collection[str] = ()


@dataclass(frozen=True)
class Contract:
    """The cases for one kind of function, and the judge of what it returns or raises."""

    positional: tuple[str, ...]  # the other arguments go by keyword, and only if a case has them
    required: tuple[str, ...]
    by_row: tuple[str, ...]  # arguments with one entry to a row
    by_edge: tuple[str, ...]  # and with one entry between each two rows
    features: Mapping[str, Callable[[Case], bool]]  # whether a case needs each feature
    fixed_cases: Callable[[], Iterator[tuple[str, Case]]]
    random_case: Callable[[Random], Case]
    judge: Callable[[Case, Any, Terms], Verdict]

    def verdict(self, function: Callable[..., object], case: Case, terms: Terms) -> Verdict:
        """Call the function on fresh float64 arrays, and judge it."""
        given = {name: np.array(x, float) if isinstance(x, list) else x for name, x in case.items()}
        keywords = {name: x for name, x in given.items() if name not in self.positional}
        try:
            outcome = function(*(given[name] for name in self.positional), **keywords)
        except ImportError:  # a missing dependency says nothing of the function
            raise
        except Exception as error:
            outcome = error
        for name, x in given.items():
            if isinstance(x, np.ndarray) and not np.array_equal(x, case[name], equal_nan=True):
                return Verdict(f"changed its argument {name}", x.tolist(), case[name])
        return self.judge(case, outcome, terms)

    def covers(self, case: Case, terms: Terms) -> bool:
        """Whether the case needs none of the features left out."""
        return not any(self.features[name](case) for name in terms.without)


def judge_refusal(outcome: object, reason: ValueError) -> Verdict:
    """Bad input must raise ValueError."""
    if isinstance(outcome, ValueError):
        return Verdict()
    fault = "raised the wrong error" if isinstance(outcome, Exception) else "accepted bad input"
    return Verdict(fault, outcome, reason)


def judge_form(outcome: object, expected: object, may_refuse: bool) -> Verdict | None:
    """The verdict on anything but finite numbers in the shape expected; None on those."""
    if isinstance(outcome, Exception):
        excused = may_refuse and isinstance(outcome, ValueError)
        return Verdict(None if excused else "raised an error", outcome, expected)
    try:
        values = np.asarray(outcome, dtype=float)
    except (TypeError, ValueError):
        return Verdict("returned something other than numbers", outcome, expected)
    if values.shape != np.asarray(expected).shape:
        return Verdict("returned the wrong shape", outcome, expected)
    if not np.isfinite(values).all():
        return Verdict("returned NaN or infinity", outcome, expected, inf)
    return None


def share_of_scale(error: Fraction, scale: Fraction) -> float:
    """error / scale. No float can be held to less than the spacing of the subnormals."""
    if error <= ulp(0.0):
        return 0.0
    return float(error / scale) if error < scale * 10**300 else inf


def is_extreme(values: Any) -> bool:
    """Whether the largest finite magnitude is outside [1e-9, 1e9], and not zero."""
    sizes = np.abs(values)
    largest = np.max(sizes, where=np.isfinite(sizes), initial=0)
    return bool(largest > 1e9 or 0 < largest < 1e-9)


def is_refused(read: Callable[[Case], object], case: Case) -> bool:
    """Whether the reference takes the case for bad input."""
    try:
        read(case)
    except ValueError:
        return True
    return False
