"""The content of the vector files. It uses no arithmetic that could differ between machines."""

import json
from collections.abc import Callable, Iterator
from fractions import Fraction
from math import isfinite
from random import Random
from typing import Any

from omnitron_reference.conformance import omnigap_cases, omnigap_contract, solver_cases
from omnitron_reference.conformance.contract import Case, Contract
from omnitron_reference.conformance.omnigap_contract import OMNIGAP
from omnitron_reference.conformance.solver_contract import SOLVER, exact_answer, may_refuse
from omnitron_reference.omnigap import exact_parts, exact_reach
from omnitron_reference.optimality import is_optimal
from omnitron_reference.vectors.rational_isotron import RUNS, rational_isotron

VERSION = 1

Vector = dict[str, Any]


def render(name: str) -> str:
    """The text of a file: strict JSON, one vector to a line."""
    vectors = {"solver": _solver, "omnigap": _omnigap, "isotron": _isotron}[name]()
    lines = ",\n".join(
        json.dumps({"id": number, **vector}, allow_nan=False)
        for number, vector in enumerate(vectors, start=1)
    )
    return f'{{"function": "{name}", "version": {VERSION}, "vectors": [\n{lines}\n]}}\n'


def _solver() -> Iterator[Vector]:
    named = solver_cases.TRAPS | solver_cases.BAD_INPUT
    for comment, case in _with_generated(named, SOLVER, 150):
        vector = _vector(comment, case, SOLVER)
        if "refusals" not in vector["flags"]:
            problem, v = exact_answer(case)
            if not is_optimal(problem, v):
                raise RuntimeError(f"the reference itself is wrong on {case}")
            pairs = zip(v, problem.weights, strict=True)
            determined = [value if weight else None for value, weight in pairs]
            vector |= {"expected": _each(float, determined), "exact": _each(str, determined)}
            vector["flags"] += ["may-refuse"] * may_refuse(problem)
        yield vector


def _omnigap() -> Iterator[Vector]:
    named = omnigap_cases.TRAPS | omnigap_cases.BAD_INPUT
    for comment, case in _with_generated(named, OMNIGAP, 40):
        vector = _vector(comment, case, OMNIGAP)
        if "refusals" not in vector["flags"]:
            population, lipschitz = omnigap_contract.population_of(case), case["lipschitz"]
            reach = exact_reach(population, lipschitz, case["radius"], case.get("reach"))
            calibration, square = exact_parts(
                population, case["p"], lipschitz, reach, case.get("head_weights")
            )
            vector["flags"] += ["may-refuse"] * omnigap_contract.may_refuse(case)
            vector["expected"] = float(omnigap_contract.exact_answer(case)[0])
            vector["exact"] = {
                "reach": str(reach),
                "calibration": str(calibration),
                "multiaccuracy_squared": str(square * Fraction(case["radius"]) ** 2),
            }
        yield vector


def _isotron() -> Iterator[Vector]:
    for comment, case in RUNS.items():
        run = rational_isotron(**case)
        answers = {"expected": _each(float, run), "exact": _each(str, run)}
        yield _vector(comment, case) | answers


def _with_generated(named: dict[str, Case], contract: Contract, count: int) -> list[Any]:
    rng = Random(0)
    return [*named.items(), *(("generated", contract.random_case(rng)) for _ in range(count))]


def _vector(comment: str, case: Case, contract: Contract | None = None) -> Vector:
    features = contract.features if contract else {}
    return {
        "comment": comment,
        "flags": [name for name, is_needed in features.items() if is_needed(case)],
        "input": _each(lambda x: x if isfinite(x) else str(x), case),
        "expected": None,
        "exact": None,
    }


def _each(convert: Callable[[Any], Any], tree: Any) -> Any:
    """Convert every number in nested lists and dictionaries."""
    if isinstance(tree, dict):
        return {key: _each(convert, value) for key, value in tree.items()}
    if isinstance(tree, list):
        return [_each(convert, entry) for entry in tree]
    return None if tree is None else convert(tree)
