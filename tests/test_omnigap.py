"""The closed form of the omnigap, against its definition."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omnitron import omnigap
from omnitron_reference import omnigap as reference
from omnitron_reference.conformance import check_omnigap
from tests.strategies import lipschitz_constants, populations, predictions, radii, weights
from tests.tables import forms_of, logistic_table


@st.composite
def calls(draw):
    population, n_heads = draw(populations()), draw(st.integers(1, 3))
    lipschitz = draw(lipschitz_constants | st.just(np.inf))
    options = {"lipschitz": lipschitz, "radius": draw(radii)}
    options["reach"] = draw(
        st.none() | st.sampled_from([0, 1, 5]).map(lambda k: k + 0.5 / lipschitz)
    )
    options["head_weights"] = draw(st.none() | weights(n_heads))
    return population, draw(predictions(len(population.y), n_heads)), options


def fast_omnigap(population, p, options):
    return omnigap(population.y, p, population.x, sample_weight=population.weights, **options)


def test_the_conformance_suite_passes():
    cases = 4 * settings().max_examples
    assert check_omnigap(omnigap, cases=cases) >= cases


@given(calls())
def test_both_parts_solve_the_defining_program(call):
    fast, slow = fast_omnigap(*call), reference.omnigap(call[0], call[1], **call[2])
    parts = [(gap.value, gap.calibration, gap.multiaccuracy) for gap in (fast, slow)]
    assert parts[0] == pytest.approx(parts[1], abs=1e-5)  # Clarabel's 1e-7, at a reach of 100


@given(calls())
def test_the_worst_link_and_direction_attain_the_value(call):
    population, p, options = call
    gap = fast_omnigap(*call)
    shares = np.ones(p.shape[1]) if options["head_weights"] is None else options["head_weights"]
    terms = (p - population.y[:, None]) * (
        gap.link.inverse(p) - (population.x @ gap.direction)[:, None]
    )
    assert population.mean(terms @ shares / shares.sum()) == pytest.approx(float(gap), abs=1e-11)
    assert np.linalg.norm(gap.direction) <= options["radius"] * (1 + 1e-15)


@pytest.mark.parametrize(("second", "expected"), [(0.5, 0), (np.nextafter(0.5, 1), 0.75)])
def test_one_ulp_that_breaks_a_tie_counts(second, expected):
    gap = omnigap([1, 0], [0.5, second], [[0], [0]], lipschitz=1, radius=1, reach=2)
    assert gap.value == pytest.approx(expected, abs=1e-15)
    assert np.dot([-0.25, 0.25], gap.link.inverse([0.5, second])) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("y", "p", "level"),
    [
        ([1, 1, 0, 0], [0.125, 0.25, 0.75, 0.875], 0.5),
        ([0, 0], [0.25, 0.5], 0),
        ([1, 1], [0.25, 0.5], 1),
        ([1, 0], [0.5 + 2**-53, 0.5 + 2**-52], 0.5 + 2**-53),  # their middle rounds up
    ],
)
def test_the_worst_link_is_flat_midway_between_low_and_high_predictions(y, p, level):
    gap = omnigap(y, p, np.zeros((len(y), 1)), lipschitz=1, radius=1, reach=2)
    assert gap.link(0) == level


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)])
def test_slips_are_refused_in_any_row_order(order):
    chances = np.r_[np.zeros(2000), np.linspace(0, 1, 21)][order]
    X, options = np.ones((2021, 1)), {"lipschitz": 1, "radius": 1}
    with pytest.raises(ValueError, match=r"the order is \(y, p\)"):
        omnigap(chances, chances > 0.5, X, **options)
    with pytest.raises(ValueError, match="two classes' probabilities"):
        omnigap(chances > 0.5, np.c_[1 - chances, chances], X, **options)


@pytest.mark.parametrize(
    ("n_labels", "p"), [(20, [0, 1]), (40, [1, 1]), (40, [0, 0.5])], ids=["few", "constant", "soft"]
)
def test_a_population_with_extreme_predictions_is_no_slip(n_labels, p):
    y, p = np.linspace(0, 1, n_labels), np.resize(p, n_labels)
    gaps = [omnigap(y, each, y[:, None], lipschitz=1, radius=1).value for each in (p, p[:, None])]
    assert gaps[0] == gaps[1]


@pytest.mark.parametrize("form", forms_of)
def test_any_form_of_the_table_gives_the_same_omnigap(form):
    X, y = logistic_table(1100, 5)
    X, p = np.round(4 * X), np.random.default_rng(0).random(1100).round(2)
    gaps = [omnigap(y, p, table, lipschitz=1, radius=1).value for table in (X, forms_of[form](X))]
    assert gaps[0] == pytest.approx(gaps[1], rel=1e-12)  # sums run in another order


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"p": [0.2, 1.2]}, r"p\[1\] = 1.2"),
        ({"p": [0.2, 0.3, 0.4]}, r"p must have shape \(2,\) or \(2, heads\)"),
        ({"y": [-1, 1]}, r"y\[0\] = -1"),
        ({"X": [[1], [np.inf]]}, r"X\[1, 0\] = inf"),
        ({"X": [[np.nan], [1]], "reach": 1, "sample_weight": [0, 1]}, r"X\[0, 0\] = nan"),
        ({"reach": 0.4}, "reach must be at least 0.5"),
        ({"head_weights": [1, 1]}, "head_weights has 2 entries"),
        ({"radius": -1}, "radius must be at least 0"),
    ],
)
def test_bad_input_is_named(change, message):
    call = {"y": [0, 1], "p": [0.2, 0.7], "X": [[1], [2]], "lipschitz": 1, "radius": 1}
    with pytest.raises(ValueError, match=message):
        omnigap(**call | change)
