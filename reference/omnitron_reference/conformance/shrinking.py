"""Make a failing case small. It works on the case itself, so the fixed cases shrink too."""

from collections.abc import Callable, Iterator
from typing import Any

from omnitron_reference.conformance.contract import Case, Contract

EFFORT = 30_000  # rows tried in all, which bounds the time spent on a fault that needs many rows


def shrink(contract: Contract, case: Case, still_fails: Callable[[Case], bool]) -> Case:
    """Move to the first simpler case that still fails, until there is none."""
    effort = 0
    while True:
        for candidate in _simpler_cases(contract, case):
            effort += 10 + len(candidate["y"])
            if effort > EFFORT:
                return case
            if still_fails(candidate):
                case = candidate
                break
        else:
            return case


def _simpler_cases(contract: Contract, case: Case) -> Iterator[Case]:
    """With fewer rows, then with fewer arguments, then with one plainer number."""
    n = len(case["y"])
    size = n // 2
    while size:
        for start in range(0, n, size):
            yield _without_rows(contract, case, start, start + size)
        size //= 2
    for name in case:
        if name not in contract.required:
            yield {key: value for key, value in case.items() if key != name}
    for name, value in case.items():
        for plainer in _plainer(value):
            yield case | {name: plainer}


def _without_rows(contract: Contract, case: Case, start: int, stop: int) -> Case:
    smaller = dict(case)
    for name in (*contract.by_row, *contract.by_edge):
        if isinstance(case.get(name), list):
            smaller[name] = case[name][:start] + case[name][stop:]
            if name in contract.by_edge and stop >= len(case["y"]):
                smaller[name] = smaller[name][:-1]
    return smaller


def _plainer(value: Any) -> Iterator[Any]:
    """Copies with one number replaced by 0, by 1, or by itself to fewer digits."""
    if isinstance(value, list):
        for i, entry in enumerate(value):
            for plainer in _plainer(entry):
                yield [*value[:i], plainer, *value[i + 1 :]]
        return
    for number in 0.0, 1.0, float(f"{value:.1g}"), float(f"{value:.3g}"):
        if repr(number) == repr(value):
            return
        yield number
