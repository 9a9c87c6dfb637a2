"""The reference's omnigap: the convex program, its exact value, and single links."""

from fractions import Fraction
from math import inf, nextafter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from omnitron_reference.links import Ramp
from omnitron_reference.omnigap import exact_omnigap, omnigap, omnigap_at, square_root
from omnitron_reference.population import Population
from tests import strategies


@given(st.data(), strategies.populations(), strategies.lipschitz_constants | st.just(inf))
def test_convex_program_has_the_exact_value(data, population, lipschitz):
    """The solvers stop at tolerances of 1e-10, and the reach here is up to 120."""
    p = data.draw(strategies.predictions(len(population), n_heads=2))
    options = {
        "lipschitz": lipschitz,
        "radius": data.draw(strategies.radii),
        "head_weights": data.draw(strategies.weights(2)),
    }
    expected = float(exact_omnigap(population, p, **options))
    assert omnigap(population, p, **options).value == pytest.approx(expected, abs=1e-7)


def test_parts_and_maximisers_of_a_worked_example():
    """The residuals are 0.2 and −0.4, so f should be as high at 0.2 and as low at 0.6 as it can."""
    gap = omnigap(Population([1, -1], [0, 1]), [0.2, 0.6], lipschitz=1, radius=2)
    assert (gap.calibration, gap.multiaccuracy) == pytest.approx((0.2, 0.6))
    assert gap.inverse[1:3] == pytest.approx([-2.8, -2.4])
    assert gap.direction == pytest.approx([-2])


def test_omnigap_at_one_link_and_comparator():
    gap = omnigap_at(Population([1, -1], [0, 1]), [0.2, 0.6], Ramp(), [1])
    assert gap == pytest.approx((0.2 * (-0.3 - 1) - 0.4 * (0.1 + 1)) / 2)


@pytest.mark.parametrize(("second", "expected"), [(0.5, 0), (nextafter(0.5, 1), 0.75)])
def test_omnigap_jumps_when_a_tie_breaks(second, expected):
    gap = exact_omnigap(Population([0, 0], [1, 0]), [0.5, second], lipschitz=1, radius=1, reach=2)
    assert float(gap) == pytest.approx(expected)


def test_default_reach_ignores_rows_of_no_mass():
    population = Population([1, 100], [0, 0], [1, 0])
    assert exact_omnigap(population, [1, 1], lipschitz=1, radius=1) == 3


def test_square_root_of_a_square_is_exact():
    assert square_root(Fraction(4, 9)) == Fraction(2, 3)
