"""Run a contract's cases on a function, and report the first failure."""

import reprlib
from collections.abc import Callable, Collection, Iterator
from math import inf
from random import Random

import numpy as np

from omnitron_reference.conformance.contract import Case, Contract, Terms, Verdict
from omnitron_reference.conformance.shrinking import shrink

CASES = 2000


class ConformanceError(AssertionError):
    """A function broke its contract. `case` holds the shrunk arguments in full."""

    def __init__(self, message: str, case: Case | None = None) -> None:
        super().__init__(message)
        self.case = case


def check(
    contract: Contract,
    function: Callable[..., object],
    *,
    tolerance: float,
    cases: int,
    without: Collection[str],
    seed: int,
) -> int:
    """The number of cases passed, if that is all of them."""
    terms = Terms(tolerance, without)
    passed = 0
    for name, case in select_cases(contract, terms, cases, seed):
        check_case(contract, function, case, terms, name)
        passed += 1
    return passed


def select_cases(
    contract: Contract, terms: Terms, count: int, seed: int
) -> Iterator[tuple[str, Case]]:
    """The fixed cases that the terms cover, then `count` generated ones that they cover."""
    if isinstance(terms.without, str) or not set(terms.without) <= set(contract.features):
        known = ", ".join(contract.features)
        raise ValueError(f"without must list features among {known}; got {terms.without!r}")
    if {"reach", "default-reach"} <= set(terms.without):
        raise ValueError("without names both reach and default-reach, which leaves no case")
    if not (0 <= terms.tolerance < inf and count >= 0):
        raise ValueError("tolerance and cases must be finite and not negative")
    yield from (named for named in contract.fixed_cases() if contract.covers(named[1], terms))
    rng = Random(seed)
    for number in range(1, count + 1):
        while not contract.covers(case := contract.random_case(rng), terms):
            pass
        yield f"generated case {number} of seed {seed}", case


def check_case(
    contract: Contract, function: Callable[..., object], case: Case, terms: Terms, name: str
) -> None:
    """Raise `ConformanceError` if the function fails the case."""
    failures = [contract.verdict(function, case, terms)]
    if not failures[0].fault:
        return

    def still_fails(candidate: Case) -> bool:
        if not contract.covers(candidate, terms):
            return False
        verdict = contract.verdict(function, candidate, terms)
        if verdict.fault == failures[0].fault:
            failures.append(verdict)
        return verdict.fault == failures[0].fault

    case = shrink(contract, case, still_fails)
    needs = [feature for feature, is_needed in contract.features.items() if is_needed(case)]
    raise ConformanceError(_report(name, case, failures[-1], terms, needs), case)


def _report(name: str, case: Case, verdict: Verdict, terms: Terms, needs: list[str]) -> str:
    lines = [
        f"the function {verdict.fault}",
        f"  found by:  {name}",
        f"  input:     {', '.join(f'{key}={_show(value)}' for key, value in case.items())}",
        f"  value:     {_show(verdict.value)}",
        f"  expected:  {_show(verdict.expected)}",
    ]
    if verdict.error:
        lines.append(f"  error:     {verdict.error:.3g} of the scale; allowed {terms.tolerance:g}")
    if needs:
        lines.append(f"  features:  {', '.join(needs)}")
    return "\n".join(lines)


def _show(value: object) -> str:
    short = reprlib.Repr()
    short.maxlist, short.maxother = 50, 300
    return short.repr(value.tolist() if isinstance(value, np.ndarray | np.generic) else value)
