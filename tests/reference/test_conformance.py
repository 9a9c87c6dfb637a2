"""The conformance suite passes right functions, fails planted faults, and says why."""

import re
import subprocess
import sys
from math import inf

import numpy as np
import pytest

from omnitron_reference import exact
from omnitron_reference.conformance import (
    ConformanceError,
    check_omnigap,
    check_solver,
    omnigap_cases,
    peers,
)
from omnitron_reference.conformance.__main__ import main
from omnitron_reference.conformance.contract import Terms
from omnitron_reference.conformance.omnigap_contract import OMNIGAP
from omnitron_reference.conformance.runner import check_case, select_cases
from omnitron_reference.conformance.solver_cases import long_families
from omnitron_reference.conformance.solver_contract import SOLVER
from omnitron_reference.omnigap import exact_omnigap, omnigap
from omnitron_reference.population import Population

solve = exact.bounded_isotonic_regression
QUICK = {"cases": 100, "without": ["large"]}


def clips_at_the_end(y, y_min=None, y_max=None, **options):
    solve(y, y_min=y_min, y_max=y_max, **options)  # refuses what it should
    return np.clip(solve(y, **options), y_min, y_max)


def ignores_weights(y, sample_weight=None, **options):
    solve(y, sample_weight=sample_weight, **options)
    return solve(y, **options)


def caps_weights(y, sample_weight=1.0, **options):
    solve(y, sample_weight=sample_weight, **options)
    return solve(y, sample_weight=np.minimum(sample_weight, 1e9), **options)


def flushes_small_values(y, **options):
    v = solve(y, **options)
    return np.where(abs(v) < 1e-100, 0, v)


def is_slightly_off(y, **options):
    return solve(y, **options) * (1 - 1e-11)


def oversteps_by_an_ulp(y, **options):
    return np.nextafter(solve(y, **options), inf)


def leaves_weightless_points_alone(y, sample_weight=1.0, **options):
    v = solve(y, sample_weight=sample_weight, **options)
    return np.where(sample_weight == 0, y, v)


def works_in_place(y, **options):
    y[:] = solve(y, **options)
    return y


def passes_nan_weights(y, sample_weight=1.0, **options):
    return solve(y, sample_weight=np.where(np.isnan(sample_weight), 1, sample_weight), **options)


def refuses_with_another_error(y, **options):
    try:
        return solve(y, **options)
    except ValueError as error:
        raise RuntimeError from error


def refuses_negative_bounds(y, lower=0.0, **options):
    if np.any(np.less(lower, 0)):
        raise ValueError("lower is negative")
    return solve(y, lower, **options)


def test_exact_solver_passes():
    assert check_solver(solve, **QUICK) > 100


@pytest.mark.parametrize(
    ("solver", "fault"),
    [
        (clips_at_the_end, "is inaccurate"),
        (ignores_weights, "is inaccurate"),
        (caps_weights, "is inaccurate"),
        (flushes_small_values, "is inaccurate"),
        (is_slightly_off, "is inaccurate"),
        (leaves_weightless_points_alone, "is inaccurate"),
        (oversteps_by_an_ulp, "breaks y_min, y_max or a tie"),
        (works_in_place, "changed its argument y"),
        (passes_nan_weights, "accepted bad input"),
        (refuses_with_another_error, "raised the wrong error"),
        (refuses_negative_bounds, "raised an error"),
        (lambda y, **options: solve(y, **options)[:, None], "the wrong shape"),
        (lambda y, **options: solve(y, **options) * np.nan, "NaN or infinity"),
        (lambda y, **options: "done", "other than numbers"),
    ],
)
def test_planted_fault_fails(solver, fault):
    with pytest.raises(ConformanceError, match=fault):
        check_solver(solver, **QUICK)


def test_generated_cases_find_a_fault_that_no_fixed_case_does():
    def wrong_on_five_points(y, **options):
        return solve(y, **options)[:: -1 if len(y) == 5 else 1]

    with pytest.raises(ConformanceError, match="generated case"):
        check_solver(wrong_on_five_points, **QUICK)


def test_default_cases_reach_thousands_of_points():
    assert max(len(case["y"]) for _, case in select_cases(SOLVER, Terms(), 0, 0)) >= 2000


def test_long_failure_shrinks_to_two_plain_points():
    def ignores_upper(y, upper=inf):
        return solve(y)

    case = long_families(200)["noisy labels, Lipschitz"]
    with pytest.raises(ConformanceError) as failure:
        check_case(SOLVER, ignores_upper, case, Terms(), "a link fit")
    assert failure.value.case == {"y": [0, 1], "upper": [0]}
    assert "value:     [0.0, 1.0]\n  expected:  [0.5, 0.5]" in str(failure.value)


@pytest.mark.parametrize(
    ("solver", "feature"),
    [
        (clips_at_the_end, "value-bounds"),
        (ignores_weights, "weights"),
        (leaves_weightless_points_alone, "zero-weights"),
        (refuses_negative_bounds, "lower"),
        (refuses_with_another_error, "refusals"),
        (oversteps_by_an_ulp, "exact-bounds"),
    ],
)
def test_leaving_out_a_feature_excuses_its_fault(solver, feature):
    assert check_solver(solver, cases=50, without=["large", feature]) > 50


def test_weights_beyond_the_contract_may_be_refused():
    case = {"y": [1.0, 0.0], "sample_weight": [1e19, 1.0]}
    assert SOLVER.judge(case, ValueError(), Terms()).fault is None


@pytest.mark.parametrize(("lower", "is_excused"), [(0.1, True), (0.1001, False)])
def test_bounds_that_contradict_only_by_rounding_may_be_solved(lower, is_excused):
    case = {"y": [0.0] * 11, "lower": lower, "y_min": 0.0, "y_max": 1.0}
    assert (SOLVER.judge(case, np.arange(11) / 10, Terms()).fault is None) == is_excused


def right_omnigap(y, p, X, sample_weight=None, **options):
    return float(exact_omnigap(Population(X, y, sample_weight), p, **options))


def test_exact_omnigap_passes():
    assert check_omnigap(right_omnigap, **QUICK) > 100


def test_omnigap_by_cvxpy_passes_at_its_own_tolerance():
    def by_cvxpy(y, p, X, sample_weight=None, **options):
        return omnigap(Population(X, y, sample_weight), p, **options)

    assert check_omnigap(by_cvxpy, tolerance=1e-8, cases=30, without=["large"]) > 30


@pytest.mark.parametrize(
    "faulty",
    [
        lambda y, p, X, **options: max(0, right_omnigap(y, p, X, **options)),
        lambda y, p, X, **options: right_omnigap(y, p.round(12), X, **options),
        lambda y, p, X, **options: right_omnigap(y, p.reshape(len(p), -1).mean(1), X, **options),
        lambda y, p, X, reach=None, **options: right_omnigap(y, p, X, **options),
    ],
    ids=["never negative", "merges near ties", "averages the heads", "ignores the reach"],
)
def test_planted_fault_in_an_omnigap_fails(faulty):
    with pytest.raises(ConformanceError, match="is inaccurate"):
        check_omnigap(faulty, **QUICK)


@pytest.mark.parametrize("outcome", [ValueError(), 0.0])
def test_omnigap_must_be_right_on_rows_whose_squares_underflow(outcome):
    case = omnigap_cases.TRAPS["the square of a norm underflows"]
    assert OMNIGAP.judge(case, outcome, Terms()).fault is not None


@pytest.mark.parametrize(
    ("function", "options", "status"),
    [
        ("is_slightly_off", [], 1),
        ("is_slightly_off", ["--tolerance", "1e-10", "--without", "exact-bounds"], 0),
        ("right_omnigap", ["--omnigap"], 0),
    ],
)
def test_command_exit_status(function, options, status, capsys):
    assert (
        main([f"{__name__}:{function}", "--cases", "5", "--without", "large", *options]) == status
    )
    assert capsys.readouterr().out.startswith(["passed", "FAILED"][status])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["math:nothing"], "cannot load"),
        (["math"], "not a function"),
        (["math:sin", "--without", "wieghts"], "zero-weights"),
        (["math:sin", "--tolerance", "nan"], "tolerance"),
        (["math:sin", "--omnigap", "--without", "reach", "default-reach"], "leaves no case"),
    ],
)
def test_command_explains_a_mistake_in_its_arguments(arguments, message, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(arguments)
    assert message in capsys.readouterr().err


def test_findings_count_every_case_once():
    found = peers.findings(["Clarabel"], cases=10)
    counted = sum(row.passed + row.slightly_off + row.wrong + row.gave_up for row in found)
    assert counted == len(
        list(select_cases(SOLVER, Terms(without=peers.PEERS["Clarabel"][1]), 10, 0))
    )


@pytest.mark.parametrize("peer", ["SciPy", "scikit-learn"])
def test_code_from_elsewhere_agrees_with_the_exact_solver_on_ordinary_input(peer):
    solver, lacks = peers.PEERS[peer]
    assert check_solver(solver, cases=50, without=[*lacks, "large", "extreme-scales", "refusals"])


WITHOUT_EXTRAS = """
import pkgutil, sys
sys.modules.update(cvxpy=None, hypothesis=None, omnitron=None)
import omnitron_reference
for module in pkgutil.walk_packages(omnitron_reference.__path__, "omnitron_reference."):
    try:
        __import__(module.name)
    except ImportError as error:
        print(module.name, error)
"""


def test_only_two_modules_need_the_extras_and_they_say_what_to_install():
    run = subprocess.run([sys.executable, "-c", WITHOUT_EXTRAS], capture_output=True, check=True)
    advice = re.escape('pip install ".[reference]"')
    assert re.fullmatch(
        rf"\S+\._convex .*cvxpy.*{advice}\s+\S+\.strategies .*hypothesis.*{advice}\s+",
        run.stdout.decode(),
    )
