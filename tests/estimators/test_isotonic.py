"""`LipschitzIsotonicRegression`, against scikit-learn's estimator and the reference."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.isotonic import IsotonicRegression

from omnitron import LipschitzIsotonicRegression
from omnitron_reference.isotron import fit_link
from tests.strategies import lipschitz_constants, populations

ROUNDING = 1e-12  # the solver's contract, on values of order one
GRID = np.linspace(-1.5, 1.5, 61)


@given(
    populations(n_features=1, max_rows=20),
    st.booleans(),
    st.sampled_from([{}, {"y_min": 0.3}, {"y_min": 0.1, "y_max": 0.6}]),
    st.sampled_from(["clip", "nan"]),
)
def test_without_a_slope_bound_it_is_scikit_learns(population, increasing, box, outside):
    options = {"increasing": increasing, "out_of_bounds": outside, **box}
    data = population.x.round(9), population.y, population.weights  # scikit-learn ties near-equal x
    ours, theirs = (
        kind(**options).fit(*data) for kind in (LipschitzIsotonicRegression, IsotonicRegression)
    )
    assert_allclose(ours.predict(GRID), theirs.predict(GRID), atol=ROUNDING)
    assert (ours.X_min_, ours.X_max_) == (theirs.X_min_, theirs.X_max_)


@pytest.mark.parametrize("sign", [1, -1])
def test_the_attributes_are_scikit_learns(sign):
    random = np.random.default_rng(0)
    x = random.normal(size=300)
    y = sign * x + random.normal(size=300)
    ours, theirs = (
        kind(increasing="auto").fit(x, y)
        for kind in (LipschitzIsotonicRegression, IsotonicRegression)
    )
    assert ours.increasing_ == theirs.increasing_
    assert_array_equal(ours.X_thresholds_, theirs.X_thresholds_)
    assert_allclose(ours.y_thresholds_, theirs.y_thresholds_, atol=ROUNDING)
    assert_allclose(ours.f_(x), theirs.f_(x), atol=ROUNDING)
    assert_allclose(ours.fit_transform(x, y), theirs.transform(x), atol=ROUNDING)


@given(populations(n_features=1, max_rows=20), lipschitz_constants)
def test_with_a_slope_bound_it_is_the_references_link(population, slope):
    model = LipschitzIsotonicRegression(slope).fit(population.x, population.y, population.weights)
    assert_allclose(
        model.predict(GRID), fit_link(population, [1], lipschitz=slope)(GRID), atol=ROUNDING
    )


@pytest.mark.parametrize(
    ("x", "y", "weights", "options", "expected"),
    [
        ([2, 2, 2, 7], [1, 1, 1, 0], None, {}, [0.75] * 4),
        ([3, 3, 5, 8], [0, 1, 1, 1], None, {}, [0.5, 0.5, 1, 1]),
        ([1, 2, 3, 4], [1, 0, 1, 0], [3, 0, 0, 1], {}, [0.75] * 4),
        ([1, 2, 3, 4], [2, -1, 0, 3], None, {"y_min": 0.2, "y_max": 0.8}, [1 / 3] * 3 + [0.8]),
        (np.float32([0.25, 0.5, 0.75]), np.int64([1, 0, 1]), None, {}, [0.5, 0.5, 1]),
        ([1, 1 + 2e-16, 2], [0, 1, 1], None, {}, [0, 1, 1]),
        ([0, 1], [0, 10], None, {"max_slope": 1, "y_max": 1}, [0, 1]),
        ([0, 1, 3], [0, 0, 0], None, {"min_slope": 3, "increasing": False}, [4, 1, -5]),
        ([0, 0.1, 1], [0, 0, 0], None, {"min_slope": 1, "y_min": 0, "y_max": 1}, [0, 0.1, 1]),
        ([5, 6], [0, 0], None, {"min_slope": 1, "y_min": 0, "y_max": 1}, [0, 1]),
        ([0, 1, 2], [3, 0, 9], [1e200, 2e200, 1e200], {"max_slope": 9}, [1, 1, 9]),
    ],
)
@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)])
def test_inputs_that_break_other_tools(x, y, weights, options, expected, order):
    model = LipschitzIsotonicRegression(**options).fit(
        x[order], y[order], weights and weights[order]
    )
    assert_allclose(model.predict(x), expected, atol=ROUNDING)


@pytest.mark.parametrize(
    ("x", "y", "point", "expected"),
    [
        ([0, 4e-310, 1], [0, 1, 1], 2e-310, 0.5),
        ([-1.5e308, 1.5e308], [0, 1], 0.75e308, 0.75),
        ([0, 1], [-1.5e308, 1.5e308], 0.75, 0.75e308),
    ],
)
def test_interpolation_survives_extreme_knots(x, y, point, expected):
    assert LipschitzIsotonicRegression().fit(x, y).predict([point]) == pytest.approx([expected])


@pytest.mark.usefixtures("dirty_memory")
def test_both_slope_bounds_hold_on_many_rows():
    x = np.linspace(0, 1, 20_000)
    model = LipschitzIsotonicRegression(0.75, min_slope=0.25).fit(x, np.sin(20 * x))
    assert_allclose(np.sort(np.diff(model.predict(x)) / np.diff(x))[[0, -1]], [0.25, 0.75])


def test_infinite_y_min_and_y_max_bound_nothing():
    model = LipschitzIsotonicRegression(y_min=-np.inf, y_max=np.inf).fit([0, 1], [-5, 5])
    assert_array_equal(model.predict([0, 1]), [-5, 5])


@pytest.mark.parametrize(
    "use", [lambda model: model.f_, lambda model: model.get_feature_names_out()]
)
def test_an_unfitted_model_says_so(use):
    with pytest.raises(NotFittedError):
        use(LipschitzIsotonicRegression())


def test_a_single_x_gives_a_constant_everywhere_as_in_scikit_learn():
    for kind in (LipschitzIsotonicRegression, IsotonicRegression):
        assert_array_equal(kind(out_of_bounds="nan").fit([2, 2], [0, 1]).predict([1, 2]), 0.5)


def test_a_point_out_of_bounds_can_raise():
    model = LipschitzIsotonicRegression(out_of_bounds="raise").fit([0, 1], [0, 1])
    with pytest.raises(ValueError, match=r"X\[1\] = 2.0, but X must lie in the training range"):
        model.predict([1, 2])


@pytest.mark.parametrize(
    ("options", "weights", "message"),
    [
        ({"max_slope": -1}, None, "max_slope must be at least 0"),
        ({"max_slope": 1, "min_slope": 2}, None, "min_slope must be at most 1"),
        ({"increasing": "up"}, None, "increasing must be one of"),
        ({"out_of_bounds": "wrap"}, None, "out_of_bounds must be one of"),
        ({"y_min": 1, "y_max": 0}, None, "y_max must be at least 1"),
        ({"min_slope": 1, "y_min": 0, "y_max": 1}, None, "climbs further than"),
        ({"max_slope": 1}, [1e30, 1], "too wide a range"),
    ],
)
def test_bad_options_are_named(options, weights, message):
    with pytest.raises(ValueError, match=message):
        LipschitzIsotonicRegression(**options).fit([0, 2], [0, 1], weights)
