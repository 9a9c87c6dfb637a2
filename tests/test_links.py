"""Links, against the reference."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from omnitron._kernels import interpolate
from omnitron.links import Logistic, PiecewiseLinear, Probit, Ramp
from omnitron_reference import links as reference
from tests.strategies import between, piecewise_linear_links

T = np.r_[-40, np.linspace(-6, 6, 49), 40]
V = np.linspace(0, 1, 21)
ROUNDING = {"atol": 1e-11, "rtol": 1e-12}  # a few operations on numbers up to 100


@st.composite
def plain_twins(draw):
    slow = draw(piecewise_linear_links(1.0))
    knots, values = np.asarray(slow.knots), np.asarray(slow.values) * draw(between(0.5, 1.0))
    own = PiecewiseLinear(knots, values), reference.PiecewiseLinear(knots, values)
    named = [
        (Logistic(), reference.Logistic()),
        (Probit(), reference.Probit()),
        (Ramp(), reference.Ramp()),
    ]
    return draw(st.sampled_from([own, own, *named]))


@st.composite
def finite_twins(draw):
    (fast, slow), bound, slope = (
        draw(plain_twins()),
        draw(between(0.5, 3.0)),
        draw(between(1.0, 4.0)),
    )
    if draw(st.booleans()):
        return fast.continued(bound, slope), reference.Continued(slow, bound, slope)
    min_slope = draw(between(0.0, 0.5 / bound))
    smooth = reference.Smoothed(slow, min_slope, bound)
    return fast.smoothed(min_slope, bound, slope), reference.Continued(smooth, bound, slope)


twins = plain_twins() | finite_twins()


@given(twins)
def test_values_equal_the_reference(pair):
    assert_allclose(pair[0](T), pair[1](T), **ROUNDING)


@given(twins)
def test_matching_losses_equal_the_reference(pair):
    assert_allclose(*(link.matching_loss(T[:, None], V) for link in pair), **ROUNDING)


@given(twins)
def test_the_slope_is_at_most_lipschitz(pair):
    assert np.all(np.diff(pair[0](T)) <= pair[0].lipschitz * np.diff(T) + 1e-15)


@given(finite_twins())
def test_a_continued_link_undoes_its_finite_inverse(pair):
    assert_allclose(pair[0](pair[0].inverse(V)), V, **ROUNDING)


@given(finite_twins())
def test_expected_proper_losses_equal_the_reference(pair):
    # With y = v the loss is the same at any point of a flat piece, where the inverses may differ.
    assert_allclose(*(link.proper_loss(V, V) for link in pair), **ROUNDING)


@given(plain_twins())
def test_best_actions_are_finite_and_invert_the_link_where_they_can(pair):
    link = pair[0]
    actions, reached = link.best_action(V), np.isfinite(link.inverse(V))
    assert np.isfinite(actions).all()
    assert_allclose(link(actions[reached]), V[reached], **ROUNDING)


def test_the_logistic_links_proper_loss_is_log_loss():
    losses = Logistic().proper_loss([0, 0, 0.2, 0.2, 1], [0, 1, 0, 1, 1]) + np.log(2)
    assert_allclose(losses, [0, np.inf, -np.log(0.8), -np.log(0.2), 0], atol=1e-15)


@pytest.mark.parametrize("link", [Probit(), Ramp(), Logistic().continued(2, np.inf)])
def test_an_infinite_action_on_the_right_side_has_a_finite_loss(link):
    assert_allclose(
        link.matching_loss([-np.inf, np.inf], [0, 1]), link.matching_loss([-99, 99], [0, 1])
    )


def test_the_inverse_takes_the_innermost_point_at_0_and_1():
    link = PiecewiseLinear([0, 1, 2, 3, 4, 5], [0, 0, 0.5, 0.5, 1, 1])
    assert_array_equal(link.inverse([0, 0.25, 0.5, 1]), [1, 1.5, 2, 4])


def test_the_inverse_takes_the_left_end_of_a_first_flat_piece():
    assert PiecewiseLinear([0, 1, 2], [0.5, 0.5, 1]).inverse(0.5) == 0


def test_far_knots_cost_a_small_action_no_accuracy():
    link = PiecewiseLinear([-1e18, 1e18], [0, 1])
    assert_allclose(link.matching_loss([-0.5, 0.5], 0), [-0.25, 0.25], **ROUNDING)


def test_a_shallow_continuation_goes_all_the_way_to_0_and_1():
    assert_array_equal(Ramp().continued(0, 0.125)([-4, -2, 2, 4]), [0, 0.25, 0.75, 1])


@pytest.mark.parametrize(("end", "far"), [(0, -np.inf), (1, np.inf)])
def test_a_continuation_reaches_its_end_exactly_at_any_slope(end, far):
    link = PiecewiseLinear([0], [1 - end]).continued(1, 49)  # 49 × (1 / 49) < 1 in floats
    assert link(far) == end
    assert link.matching_loss(far, end) == pytest.approx(-1 - 1 / 98)


def test_a_smoothed_link_is_continued_at_the_steeper_of_the_two_slopes():
    assert Logistic().smoothed(0.25, 1, slope=0.125).lipschitz == 0.375
    assert Ramp().smoothed(0.25, 1).lipschitz == 1


def test_a_links_arrays_cannot_be_written_to():
    assert not Ramp().knots.flags.writeable
    assert not Ramp().values.flags.writeable


def test_the_inverse_is_infinite_where_the_link_never_goes():
    assert_array_equal(PiecewiseLinear([0, 1], [0.2, 0.7]).inverse([0.1, 0.8]), [-np.inf, np.inf])


def test_a_vertical_continuation_stops_at_the_bound():
    assert_allclose(Logistic().continued(2, np.inf).inverse([0, 0.5, 1]), [-2, 0, 2], atol=1e-15)


def test_smoothing_runs_from_the_link_itself_to_the_ramp():
    assert_array_equal(Logistic().smoothed(0, 9).inverse(V[1:-1]), Logistic().inverse(V[1:-1]))
    assert_allclose(Logistic().smoothed(1, 0.5).inverse(V), Ramp().inverse(V), **ROUNDING)


def test_a_link_equals_no_other_link_and_nothing_else():
    assert Ramp() not in (PiecewiseLinear([-0.5, 0.6], [0, 1]), Logistic(), "Ramp()")


def test_a_link_takes_its_last_value_exactly():
    for values in np.sort(np.random.default_rng(0).random((99, 2)) ** 3):
        assert_array_equal(PiecewiseLinear([0, 1], values)([1, np.nextafter(1, 2), 2]), values[1])


def test_the_kernel_keeps_order_across_a_jump_between_the_two_zeros():
    """Found by fuzzing. A link refuses equal knots, but the kernel's contract allows them."""
    assert_array_equal(interpolate(np.array([0.0, -0.0]), np.array([0.0, 1]), [-1, 1]), [0, 1])


def test_a_constant_link_acts_as_if_continued_at_slope_one():
    assert_array_equal(PiecewiseLinear([0], [0.5]).best_action([0, 1]), [-0.5, 0.5])


def test_a_link_keeps_its_own_copy_of_the_knots():
    knots = np.array([0.0, 1.0])
    link = PiecewiseLinear(knots, [0, 1])
    knots[1] = 2
    assert link(0.5) == 0.5


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: PiecewiseLinear([0, 0], [0, 1]), r"knots\[1\] = 0.0, but knots must be strictly"),
        (lambda: PiecewiseLinear([0, 2, 1], [0, 0, 1]), r"knots\[2\] = 1.0"),
        (lambda: PiecewiseLinear([0, 1], [1, 0]), r"values\[1\] = 0.0, but values must be non-dec"),
        (lambda: PiecewiseLinear([0, 1, 2], [0, 1, 0.5]), r"values\[2\] = 0.5"),
        (lambda: PiecewiseLinear([0, 1], [0, 2]), r"values\[1\] = 2.0"),
        (lambda: PiecewiseLinear([0], [0, 1]), "knots has 1 entries"),
        (lambda: PiecewiseLinear([], []), "values is empty"),
        (lambda: Ramp()([0, np.nan]), r"t\[1\] = nan"),
        (lambda: Logistic().inverse(1.5), "v = 1.5"),
        (lambda: Logistic().matching_loss(0, -1), "y = -1"),
        (lambda: Logistic().smoothed(1, 1), "min_slope must be at most 0.5"),
        (lambda: Logistic().continued(1, 0), "slope must be above 0"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
